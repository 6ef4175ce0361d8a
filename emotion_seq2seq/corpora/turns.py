"""What every reader of dialogues yields."""

from collections.abc import Iterable
from dataclasses import dataclass

USER = "user"
ASSISTANT = "assistant"


@dataclass(slots=True)
class Turn:
    """One message, line or cue, as its file has it.

    Attributes:
        speaker: None if the file does not tell; then each turn is taken to answer the one before.
        order: Its number or time, where the file's own order may not be the spoken one.
        parent: The `id` of the turn that it answers, where the file has such links.
        is_reply: False for a turn that is only context.
        fitting: False for a reply that was written to show an emotion, and is not the natural one.
    """

    text: str
    speaker: str | None = None
    emotion: str | None = None
    order: str | None = None
    id: str | None = None
    parent: str | None = None
    is_reply: bool = True
    fitting: bool = True


@dataclass(slots=True)
class Conversation:
    """Turns that belong together.

    Attributes:
        turns: A list; or, for a text too long to hold, an iterator of turns in their order and without links.
        persona: The system prompt.
        source: The corpus's name, where its format tells it.
        fault: Why its pairs cannot be used, if so.
        dealt_by: The text that settles its split, if that must not depend on its replies.
    """

    turns: Iterable[Turn]
    split: str | None = None
    persona: str = ""
    source: str | None = None
    fault: str | None = None
    dealt_by: str | None = None


def has_links(turns: list[Turn]) -> bool:
    """Whether the turns say which they answer, so that their order means nothing."""
    return any(turn.parent for turn in turns) and any(turn.id for turn in turns)
