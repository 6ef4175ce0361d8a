"""Typed text as words, with numbers in digits."""

import re
import unicodedata
from dataclasses import dataclass

from text_to_num import alpha2digit

Phrase = tuple[str, ...]

MARKS = frozenset(",;.!?")
LONGEST_NUMBER = 10  # in words
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"
_LETTERS = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f])+"
_TOKEN = re.compile(
    rf"""[{_UNSPACED}]
    | \d{{4}}-\d\d?-\d\d?(?!\d) | \d\d?/\d\d?(?:/\d{{2,4}})?(?!\d)
    | \d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?
    | \d+(?:st|nd|rd|th)\b
    | (?:(?<!\S)-)?\d+(?:[.:]\d+)*
    | [ap]\.m\b\.?
    | {_LETTERS}(?:['’`]{_LETTERS})*
    | [,;.!?] | (?P<pause>[\n…—–()]|\s-+\s|:\s)
    | [<>≠~+&\u2600-\u27bf\U0001f300-\U0001faff]""",
    re.VERBOSE | re.IGNORECASE,
)
_SIGNS = {"+": "plus", "&": "and"}
_DIGITS = re.compile(r"\d+(?:\.\d+)?(?:st|nd|rd|th)?")
# After these, "one" is a pronoun.
_POINTERS = re.compile(r"\d+(st|nd|rd|th)|the|that|this|no|which|last|right|wrong|other|next|any|every|good|same")


@dataclass(frozen=True)
class Word:
    """A word or a clause mark, without case or accents, and where it was typed."""

    text: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """Scripts without spaces go character by character, and a number in words becomes one word in digits."""
    typed = [Word("," if match["pause"] else _folded(match[0]), *match.span()) for match in _TOKEN.finditer(text)]
    typed = [word for word in typed if word.text]
    words: list[Word] = []
    place = 0
    while place < len(typed):
        before = words[-1].text if words else ""
        spelling, length = _number(before, [word.text for word in typed[place : place + LONGEST_NUMBER]])
        words.append(Word(spelling, typed[place].start, typed[place + length - 1].end))
        place += length
    return words


def phrase_of(text: str) -> Phrase:
    """The words alone, as names and cues are compared."""
    return tuple(word.text for word in split_words(text) if word.text not in MARKS)


def _folded(token: str) -> str:
    if token in MARKS or token == "≠":
        return token
    if token in _SIGNS:
        return _SIGNS[token]
    token = re.sub("(?i)^we['’]re$", "we", token)  # without its apostrophe it would be "were"
    folded = re.sub("[\u0300-\u036f'’`,]", "", unicodedata.normalize("NFKD", token)).casefold()
    return folded if re.search(r"\d", folded) else folded.replace(".", "")


def _number(before: str, texts: list[str]) -> tuple[str, int]:
    """The longest number that the words begin with and how many it takes, or else the first word."""
    first = texts[0]
    is_pronoun = first == "one" and _POINTERS.fullmatch(before)
    is_moment = first == "second" and before in ("a", "1")
    if is_pronoun or is_moment or not first.isalpha() or alpha2digit(first, "en", 0) == first:
        return first, 1
    for length in range(len(texts), 0, -1):
        if all(text.isalpha() for text in texts[:length]):
            digits = alpha2digit(" ".join(texts[:length]), "en", 0)
            if _DIGITS.fullmatch(digits):
                return digits, length
    return first, 1
