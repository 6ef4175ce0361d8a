"""What every reader of dialogues yields."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

LONGEST_PIECE = 1000


@dataclass(slots=True)
class Conversation:
    """
    Attributes:
        emotions: One for each turn, or None, where the corpus has labels.
        group: Pieces of a file with the same group belong to one conversation, and go to one split.
        source: The corpus's name, where its format tells it.
        fault: Why its pairs cannot be used, if so.
        persona: The system prompt.
        first_reply: Turns before this one are only context.
    """

    turns: list[str]
    split: str | None = None
    emotions: Sequence[str | None] | None = None
    group: str | None = None
    source: str | None = None
    fault: str | None = None
    persona: str = ""
    fitting: bool = True
    first_reply: int = 1


def in_pieces(turns: Iterable[str]) -> Iterator[Conversation]:
    """A conversation of any length, in pieces that share their edge turns, so that no pair is lost."""
    turns = iter(turns)
    piece = list(islice(turns, 1 + LONGEST_PIECE))
    yield Conversation(piece)
    while more := list(islice(turns, LONGEST_PIECE)):
        yield Conversation(piece := [piece[-1], *more])
