"""A form's slot: which values it takes, and how they are spelt."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property

from .lexicon import PHRASES, POINTERS
from .quantities import DATE, NUMBER, TIME, find_quantities
from .words import Phrase, phrase_of

LISTED, TEXT = "listed", "text"
TYPES = (NUMBER, DATE, TIME, TEXT)
MOST_OFFERED = 10
_COMMON = {word for phrases in PHRASES.values() for phrase in phrases for word in phrase} | {"many", "your"}


@dataclass(frozen=True)
class Slot:
    """
    Attributes:
        kind: `listed`, or one of `TYPES`.
        phrases: For a listed slot, each way of naming one of its `values`.
        low, high: The range, spelt as values are. For a date, a whole number counts days from today.
        decimals: How many decimal places a number may have.
    """

    name: str
    ask: str
    confirm: str
    kind: str = LISTED
    values: tuple[str, ...] = ()
    phrases: Mapping[Phrase, str] = field(default_factory=dict)
    low: str | int | None = None
    high: str | int | None = None
    decimals: int = 0

    @property
    def label(self) -> str:
        """The name as it is said."""
        return self.name.replace("_", " ")

    @cached_property
    def wording(self) -> frozenset[str]:
        """The words of its name and its question, which an answer may echo."""
        counting = {"there", "theres", "are", "us"} if "people" in self.pointers else set()
        return frozenset(phrase_of(f"{self.label} {self.ask}")) | self.pointers | counting

    @property
    def is_name(self) -> bool:
        """Whether it is a text that its name or question shows to be a name."""
        return self.kind == TEXT and not {"name", "surname", "who"}.isdisjoint(self.wording)

    @property
    def is_state(self) -> bool:
        """Whether its question asks how things are with the user, and not what they choose or plan."""
        return bool(re.search(r"(?i)\b(where|how \w+) are you\b(?! \w+(ing|ed)\b)", self.ask))

    @cached_property
    def pointers(self) -> frozenset[str]:
        """The words by which a user shows that this slot is meant."""
        own = set(phrase_of(f"{self.label} {self.ask}")) - {word for phrase in self.phrases for word in phrase}
        related = [words for kind, words in POINTERS.items() if kind == self.kind or own & words]
        own = (own - _COMMON - {"from"}).union(*related, set(phrase_of(self.label)) - {"of", "the"})
        stems = {word.removesuffix("s") for word in own if len(word) > 2}
        return frozenset(own | stems | {f"{stem}s" for stem in stems})

    @cached_property
    def meanings(self) -> dict[str, dict[str, str]]:
        """By kind, the listed values that are numbers or times, so that "half past 7" finds "7:30 pm"."""
        found: dict[str, dict[str, str]] = {}
        for phrase, value in self.phrases.items():
            whole = [one for one in find_quantities(phrase, date(2000, 1, 1)) if one.end - one.start == len(phrase)]
            for one in sorted(whole, key=lambda one: one.kind != NUMBER)[:1]:
                meant = found.setdefault(one.kind, {})
                if one.kind != DATE and one.values and one.is_literal:
                    meant.setdefault(one.values[0], value)
        return found

    def offered(self, kind: str, values: Iterable[str], today: date) -> tuple[str, ...]:
        """Those of a quantity's values that the slot takes, as it spells them."""
        if self.kind == LISTED:
            return tuple(self.meanings[kind][value] for value in values if value in self.meanings[kind])
        return tuple(value for value in values if self._is_in_range(value, today))

    def said(self, value: str) -> str:
        """The value for a person to check. A date has its weekday, and its month in words."""
        if self.kind != DATE:
            return value
        day = date.fromisoformat(value)
        return f"{day:%A} {day.day} {day:%B} {day.year}"

    def offer(self, today: date) -> str:
        """What the slot takes, in words."""
        if self.kind == LISTED:
            shown = self.values[:MOST_OFFERED]
            more = len(self.values) - len(shown)
            return in_words([*shown, f"one of {more} more"] if more else shown, "or")
        low, high = (bound and self.said(bound) for bound in self._range(today))
        noun = "whole number" if self.kind == NUMBER and not self.decimals else self.kind
        return f"a {noun}" + (f" from {low}" if low else "") + (f" up to {high}" if high else "")

    def _range(self, today: date) -> list[str | None]:
        bounds = (self.low, self.high)
        return [(today + timedelta(bound)).isoformat() if isinstance(bound, int) else bound for bound in bounds]

    def _is_in_range(self, value: str, today: date) -> bool:
        low, high = self._range(today)
        if self.kind == NUMBER:
            is_coarse = len(value.partition(".")[2]) <= self.decimals
            return is_coarse and Decimal(low or value) <= Decimal(value) <= Decimal(high or value)
        if low and high and low > high:  # hours that run past midnight
            return value >= low or value <= high
        return (low or value) <= value <= (high or value)


def in_words(items: Iterable[str], joiner: str) -> str:
    """Such as "a, b or c"."""
    *others, last = items
    return f"{', '.join(others)} {joiner} {last}" if others else last
