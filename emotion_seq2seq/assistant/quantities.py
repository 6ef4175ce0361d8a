"""Finding the numbers, dates and times in a turn, whichever slots the task has."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from .dates import DATE_PATTERNS
from .times import TIME_PATTERNS

NUMBER, DATE, TIME = "number", "date", "time"
COUNTING_PHRASES = {
    "just me": "1",
    "only me": "1",
    "just the one": "1",
    "myself": "1",
    "a couple": "2",
    "a pair": "2",
    "a dozen": "12",
}
SCALES = {"dozen": 12, "k": 1000}
_FIGURE = r"-?[0-9]{1,15}(?:\.[0-9]{1,9})?"


@dataclass(frozen=True)
class Quantity:
    """The words from `start` to before `end`, and the values that they can mean: none for 30 February."""

    kind: str
    start: int
    end: int
    values: tuple[str, ...]
    is_literal: bool = True


def find_quantities(words: Sequence[str], today: date, breaks: Collection[int] = ()) -> list[Quantity]:
    """Longer ones win, so "7 pm" holds no number. A bare "7" is both a number and a time.

    Args:
        breaks: The places of words that no quantity joins to the word before, as the 11 of "10-11".
    """
    found = []
    for pattern, read_date in DATE_PATTERNS.items():
        for start, end, match in _matches(pattern, words):
            days = dict.fromkeys(day.isoformat() for day in read_date(match, today))
            found.append(Quantity(DATE, start, end, tuple(days)))
    for pattern, read_time in TIME_PATTERNS.items():
        for start, end, match in _matches(pattern, words):
            may_be_range = re.match(r"\d+ (to|till) ", match[0]) is not None
            found.append(Quantity(TIME, start, end, tuple(read_time(match)), is_literal=not may_be_range))
    for start, end, match in _matches(_FIGURE, words):
        found.append(Quantity(NUMBER, start, end, (f"{Decimal(match[0]).normalize() + 0:f}",)))
    for start, end, match in _matches("|".join(COUNTING_PHRASES), words):
        found.append(Quantity(NUMBER, start, end, (COUNTING_PHRASES[match[0]],), is_literal=False))
    for start, end, match in _matches(rf"(\d{{1,9}}(?:\.\d{{1,9}})?|half a) ({'|'.join(SCALES)}|and a half)", words):
        count = Decimal("0.5" if match[1] == "half a" else match[1])
        count = count * SCALES[match[2]] if match[2] in SCALES else count + Decimal("0.5")
        found.append(Quantity(NUMBER, start, end, (f"{count.normalize():f}",), is_literal=False))
    found = [one for one in found if not any(one.start < place < one.end for place in breaks)]
    kept: list[Quantity] = []
    for one in sorted(found, key=lambda one: (not one.values and one.kind == TIME, one.start - one.end)):
        rivals = [other for other in kept if other.start < one.end and one.start < other.end]
        if all((other.start, other.end) == (one.start, one.end) and other.kind != one.kind for other in rivals):
            kept.append(one)
    return sorted(kept, key=lambda one: one.start)


def _matches(pattern: str, words: Sequence[str]) -> Iterator[tuple[int, int, re.Match[str]]]:
    """The pattern's matches of whole words, from every word on, and their places."""
    line = " ".join(words) + " "
    compiled = re.compile(f"(?:{pattern})(?= )", re.ASCII)
    offset = 0
    for start, word in enumerate(words):
        match = compiled.match(line, offset)
        if match:
            yield start, start + match[0].count(" ") + 1, match
        offset += len(word) + 1
