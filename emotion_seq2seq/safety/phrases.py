"""Finding blocked phrases in a text, whatever their letter case, accents, punctuation or spacing.

The finder is a stock tokenizer, so that it holds wherever that runs. It drops all of a text but a few marks.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

from tokenizers import Tokenizer

from .text import Step, closing_with, replacing

PHRASES_FILE = Path(__file__).with_name("blocked_phrases.txt")
HALF_CHARACTER = "\ufffd"  # byte-level tokens can stop in the middle of a character
END_MARK, BLOCKED_MARK, BROKEN_MARK = range(3)
# Capitals, which a text no longer has by the time that they are put in.
_MARKS = {"E": END_MARK, "X": BLOCKED_MARK, "H": BROKEN_MARK}
_LOOK_ALIKES = dict(zip("013457@$!", "oieastasi", strict=True))
_LONGEST_DISGUISE = 6  # a look-behind must have a fixed length
_GAP = "[^a-z]*"


class BlockedPhrases:
    """A phrase is found where its letters, and no others, fill consecutive runs of letters.

    Args:
        patterns: Lines in the format that the head of `blocked_phrases.txt` describes.

    Attributes:
        tokenizer: Gives `BLOCKED_MARK` for a phrase, `BROKEN_MARK` for half a character, and then `END_MARK`.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        steps = [*_plain(), replacing(_finding(patterns), "X"), replacing("[^XH]+", "")]
        words = {"type": "WordPiece", "unk_token": "X", "continuing_subword_prefix": "", "vocab": _MARKS}
        parts = {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Sequence", "normalizers": steps},
            "pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[XH]"}, "behavior": "Isolated", "invert": False},
            "model": words | {"max_input_chars_per_word": 1},
            "post_processor": closing_with("E", END_MARK),
        }
        self.tokenizer = Tokenizer.from_str(json.dumps(parts))

    def occur_in(self, text: str) -> bool:
        return BLOCKED_MARK in self.tokenizer.encode(text).ids


def _plain() -> Iterator[Step]:
    """Lower case, without accents, invisible characters and apostrophes, and with letters for their look-alikes."""
    yield {"type": "NFKD"}
    yield {"type": "Lowercase"}
    yield replacing(r"[\p{Mn}\p{Cf}]", "")
    yield replacing("ß", "ss")
    yield replacing(HALF_CHARACTER, "H")
    # "Who're" must not become one word, and "it's hit" has only two.
    yield replacing(r"['’](?:s|re|ll|d|ve)\b", " ")
    yield replacing("['’]", "")
    for sign in "@$":
        yield replacing(rf"(?<![\w@$])[{sign}](?=[@$]*[a-z])", _LOOK_ALIKES[sign])
    disguise = f"[{''.join(_LOOK_ALIKES)}]"
    for sign, letter in _LOOK_ALIKES.items():
        yield replacing(f"[{sign}]{_in_word(disguise)}(?={disguise}*[a-z])", letter)
    yield replacing(f"[$]{_in_word('[$]')}", _LOOK_ALIKES["$"])


def _in_word(signs: str) -> str:
    """Matches after a letter and some of those signs."""
    return _either(f"(?<=[a-z]{signs}{{{length}}})" for length in range(1, _LONGEST_DISGUISE + 1))


def _finding(patterns: Iterable[str]) -> str:
    """One regular expression for all the patterns."""
    words: list[str] = []
    phrases: list[str] = []
    for pattern in patterns:
        first, *others = [slot.split("|") for slot in pattern.split()]
        if others:
            phrases.append(_GAP.join(_any_of(slot, _GAP) for slot in (first, *others)))
        else:
            words += [choice for choice in first if "_" not in choice]
            phrases += [_any_of([choice], _GAP) for choice in first if "_" in choice]
    # One word is not found across spaces, as in "pen is", unless it is spelt out letter by letter.
    spellings = [_any_of(words, gap) for gap in (r"[^\sa-z]*", "[^a-z]+")] if words else []
    return f"(?<![a-z])(?=[a-z]){_either([*spellings, *phrases])}(?![a-z])"


def _any_of(choices: Iterable[str], gap: str) -> str:
    """Matches a choice's letters with `gap` between them. Choices share their beginnings, for speed."""
    branches = []
    for letter, group in groupby(sorted({choice.replace("_", "") for choice in choices}), lambda choice: choice[0]):
        endings = [choice[1:] for choice in group]
        longer = [ending for ending in endings if ending]
        rest = gap + _any_of(longer, gap) if longer else ""
        branches.append(f"{letter}(?:{rest})?" if longer and "" in endings else letter + rest)
    return _either(branches)


def _either(expressions: Iterable[str]) -> str:
    choices = list(expressions)
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"


@cache
def load_blocked_phrases(path: Path = PHRASES_FILE) -> BlockedPhrases:
    """Read a list in the format that the head of `blocked_phrases.txt` describes."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return BlockedPhrases(line for line in lines if line.strip() and not line.startswith("#"))
