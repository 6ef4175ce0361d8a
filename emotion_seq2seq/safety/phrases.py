"""Finding blocked phrases in a text, whatever their letter case, accents, punctuation or spacing."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, product
from pathlib import Path

PHRASES_FILE = Path(__file__).with_name("blocked_phrases.txt")
_LOOK_ALIKES = str.maketrans("013457@$!", "oieastasi")
_DISGUISED = re.compile(r"(?<=[a-z])[013457@$!]+(?=[a-z])|(?<!\w)[@$]+(?=[a-z])|(?<=[a-z])\$+")
_PIECE = re.compile(r"(\s?)[^\sa-z]*([a-z]+)")


class BlockedPhrases:
    """A phrase is found where its letters, and no others, fill consecutive runs of letters."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.has_spaces: dict[str, bool] = {}
        for phrase in phrases:
            letters = phrase.replace(" ", "")
            self.has_spaces[letters] = self.has_spaces.get(letters, False) or " " in phrase
        self.beginnings = {beginning for letters in self.has_spaces for beginning in accumulate(letters)}

    def occur_in(self, text: str) -> bool:
        pieces = _PIECE.findall(_plain(text))
        return any(self._starts_at(pieces, start) for start in range(len(pieces)))

    def _starts_at(self, pieces: list[tuple[str, str]], start: int) -> bool:
        letters = ""
        crosses_space = False
        for index in range(start, len(pieces)):
            space, piece = pieces[index]
            crosses_space |= bool(space) and index > start
            letters += piece
            if letters not in self.beginnings:
                return False
            # One word is not found across spaces, as in "pen is", unless it is spelt out letter by letter.
            is_spelt_out = len(letters) == index - start + 1
            if letters in self.has_spaces and (self.has_spaces[letters] or not crosses_space or is_spelt_out):
                return True
        return False


def _plain(text: str) -> str:
    """Lower case, without accents, invisible characters and apostrophes, and with letters for their look-alikes."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))
    # "Who're" must not become one word, and "it's hit" has only two.
    text = re.sub(r"['’](s|re|ll|d|ve)\b", " ", text.casefold())
    text = re.sub("['’]", "", text)
    return _DISGUISED.sub(lambda match: match[0].translate(_LOOK_ALIKES), text)


@cache
def load_blocked_phrases(path: Path = PHRASES_FILE) -> BlockedPhrases:
    """Read a list in the format that the head of `blocked_phrases.txt` describes."""
    lines = path.read_text(encoding="utf-8").splitlines()
    patterns = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    choices = (product(*(slot.split("|") for slot in pattern)) for pattern in patterns)
    return BlockedPhrases(" ".join(words).replace("_", " ") for phrases in choices for words in phrases)
