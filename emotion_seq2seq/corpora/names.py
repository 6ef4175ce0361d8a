"""What names tell: a file's split and corpus, and the emotion that a label stands for."""

import re
import unicodedata
from functools import lru_cache
from pathlib import PurePosixPath

from hub_cards.credits import KNOWN

from ..emotions import SYNONYMS, normalise_label
from .cleaning import clean

SPLITS = ("train", "validation", "test")
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
UNNAMED_SOURCE = "corpus"
# How spreadsheets, pandas, R and databases write an empty cell.
MISSING = frozenset(("", "-", "?", "na", "n/a", "nan", "null", "<na>", "\\n", "#n/a", "#value!", "#ref!", "#name?"))

_SPLIT_WORD = re.compile(rf"({'|'.join(SPLIT_WORDS)})(?:set|data)?")
_SPLIT_ALONE = re.compile(rf"(?:dialogues_|[st]_given_[st]_\w*?)?{_SPLIT_WORD.pattern}(?:-\d+-of-\d+.*)?|0\d\d\d+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


def split_name(value: object, place: str) -> str | None:
    """`train`, `validation` or `test`; None for an empty cell."""
    name = str(value or "").strip().lower()
    if name and name not in SPLIT_WORDS:
        raise ValueError(f"{place}: unknown split {value!r}; choose from {', '.join(SPLITS)}")
    return SPLIT_WORDS.get(name)


def split_in_name(name: str) -> str | None:
    """The split that is a word of a name, as in `test_turns` or `chatsDev2`, unless it is `train` and another."""
    matches = [_SPLIT_WORD.fullmatch(word.lower()) for word in _WORD.findall(name)]
    splits = {SPLIT_WORDS[match[1]] for match in matches if match}
    if "train" in splits:
        return "train" if len(splits) == 1 else None
    return min(splits, default=None)  # `test` before `validation`


def source_name(path: PurePosixPath) -> str:
    """A file's name without its ending, or for one like `train.csv` a name that all its splits share.

    Sources get published and a folder may bear a person's name, so only a public corpus's is ever taken.
    """
    if not _SPLIT_ALONE.fullmatch(path.stem.lower()):
        return path.stem
    folders = (re.sub("[^a-z]", "", folder.lower()) for folder in reversed(path.parent.parts[-3:]))
    return next((name for name in folders if name in KNOWN), UNNAMED_SOURCE)


@lru_cache(1024)
def plain_label(label: str) -> str:
    """One spelling for a label, however it was typed."""
    return normalise_label(unicodedata.normalize("NFKC", clean(label, english=False)).removesuffix("."))


def emotion_name(label: str) -> str | None:
    """A label's canonical name, such as `joy` for ` Happy`; None for a missing one."""
    name = plain_label(label)
    return None if name in MISSING else SYNONYMS.get(name, name)
