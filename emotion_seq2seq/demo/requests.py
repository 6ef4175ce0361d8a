"""What the page sends and gets back. A request holds a whole dialogue, so that a restarted server can go on with it."""

from collections.abc import Mapping
from typing import NamedTuple, NotRequired, Protocol, TypedDict

LONGEST_TEXT = 1000
MOST_TURNS = 100


class Said(NamedTuple):
    """A visitor's turn, and the tab's setting when it was sent."""

    text: str
    option: str


class View(TypedDict):
    """
    Attributes:
        panels: HTML, by the id of the element that shows it.
        ended_after: How many of the visitor's turns a dialogue took, once it has ended.
    """

    panels: dict[str, str]
    ended_after: NotRequired[int]


class Tab(Protocol):
    """A tab's fixed HTML, and its answers to the page."""

    name: str

    def page(self) -> str:
        """The HTML, with empty panels."""

    def answer(self, request: object) -> View:
        """Raises a ValueError that the visitor is shown."""


def field_of(request: object, name: str) -> object:
    """That part of the request, or None."""
    return request.get(name) if isinstance(request, Mapping) else None


def turns_of(request: object, longest: int = LONGEST_TEXT) -> tuple[Said, ...]:
    """The visitor's turns so far."""
    given = field_of(request, "said")
    if not isinstance(given, list) or len(given) > MOST_TURNS:
        raise ValueError(f"A dialogue may have {MOST_TURNS} turns. Please start again.")
    turns = []
    for entry in given:
        text = field_of(entry, "text")
        if not isinstance(text, str) or not text.strip() or len(text) > longest:
            raise ValueError(f"A message needs from 1 to {longest:,} characters.")
        turns.append(Said(text.strip().encode(errors="replace").decode(), str(field_of(entry, "option") or "")))
    return tuple(turns)
