"""All that replying needs of a model. An `Author` need not be torch's; a `ReplyModel` is searched by torch code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from .conversation import Conversation
from .settings import SearchSettings

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Written:
    """A model's texts for one conversation in one emotion, which is never `auto`.

    Attributes:
        is_cut: The message is too long to be read whole.
    """

    emotion: str
    texts: list[str]
    is_cut: bool = False


class Author(Protocol):
    """Writes whole replies."""

    def candidates(
        self,
        conversations: Sequence[Conversation],
        emotions: Sequence[str],
        emotion_map: Mapping[str, str],
        settings: SearchSettings,
    ) -> list[Written]:
        """For each conversation and the emotion at the same place, `settings.candidates` texts, best first."""


class Drafts(Protocol):
    """Replies that are being written, a token at a time. One that has ended, or fallen behind, is no longer a draft.

    All tensors are on the CPU.
    """

    def next_log_probabilities(self) -> "Tensor":
        """(drafts, vocabulary), in float32, with minus infinity for a token that may not come next."""

    def extend(self, parents: "Tensor", tokens: "Tensor") -> None:
        """Replace the drafts: the new draft i is the old draft `parents[i]`, followed by `tokens[i]`."""


class ReplyModel(Protocol):
    """A model that continues a conversation with a given emotion, step by step."""

    emotions: Sequence[str]
    end_token: int
    vocab_size: int

    def begin(self, conversations: Sequence[Conversation], emotions: Sequence[str]) -> Drafts:
        """An empty draft for each conversation, in the emotion at the same place."""

    def texts(self, replies: Sequence[Sequence[int]]) -> list[str]:
        """The replies' tokens as text, without any end tokens."""

    def fitting_chances(self, conversations: Sequence[Conversation]) -> list[dict[str, float]]:
        """For each conversation, how likely each emotion is to suit the reply."""

    def felt_emotions(self, conversations: Sequence[Conversation]) -> list[str]:
        """The emotion of each conversation's message."""

    def cuts(self, conversations: Sequence[Conversation]) -> list[bool]:
        """Whether each conversation's message is too long to be read whole."""
