"""What a caller gives to be answered: one message, or chat messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MAX_CHARACTERS = 20_000
ROLES = ("system", "user", "assistant")


@dataclass(frozen=True)
class Conversation:
    """A message, the turns before it (oldest first, speakers alternating), and who the replier is meant to be."""

    message: str
    history: tuple[str, ...] = ()
    persona: str = ""

    def __post_init__(self) -> None:
        if len(self.message) > MAX_CHARACTERS:
            raise ValueError(
                f"a message may have {MAX_CHARACTERS:,} characters, and this one has {len(self.message):,}; split it"
            )

    @classmethod
    def of_pair(cls, pair: Mapping[str, Any]) -> "Conversation":
        """What a prepared pair's reply answers."""
        return cls(pair["message"], tuple(pair["history"]), pair["persona"])

    def last_turns(self, earlier: int) -> tuple[str, ...]:
        """The message, after at most `earlier` turns of the history."""
        return (*self.history[max(0, len(self.history) - earlier) :], self.message)


def is_chat(given: Any) -> bool:
    """Whether this is one conversation's chat messages, rather than a batch."""
    return isinstance(given, list | tuple) and bool(given) and isinstance(given[0], Mapping)


def as_conversation(given: Any) -> Conversation:
    """From a string, or from `{"role": ..., "content": ...}` messages that end with the user's."""
    if isinstance(given, str):
        return Conversation(given.strip())
    if not is_chat(given):
        raise TypeError(f"a message must be a string or a list of chat messages, not {type(given).__name__}")
    personas: list[str] = []
    turns: list[list[str]] = []
    last_role = None
    for entry in given:
        role, content = _role_and_content(entry)
        if role == "system":
            personas.append(content)
        elif role == last_role:
            turns[-1].append(content)
        else:
            turns.append([content])
            last_role = role
    if last_role != "user":
        raise ValueError("a conversation must end with the user's message")
    *history, message = ("\n".join(parts).strip() for parts in turns)
    return Conversation(message, tuple(turn[-MAX_CHARACTERS:] for turn in history), "\n".join(personas))


def _role_and_content(entry: Any) -> tuple[str, str]:
    if not isinstance(entry, Mapping) or entry.get("role") not in ROLES:
        raise ValueError(f"each chat message needs a role, one of {', '.join(ROLES)}, and a content")
    content = entry.get("content")
    if isinstance(content, str):
        return entry["role"], content
    if isinstance(content, Sequence) and all(_is_text_part(part) for part in content):
        return entry["role"], "\n".join(part["text"] for part in content)
    raise ValueError("a chat message's content must be text")


def _is_text_part(part: Any) -> bool:
    return isinstance(part, Mapping) and isinstance(part.get("text"), str)
