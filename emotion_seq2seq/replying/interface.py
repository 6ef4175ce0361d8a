"""All that replying needs of a model. It speaks in texts and NumPy arrays, so a model need not be torch's."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .conversation import Conversation


class Drafts(Protocol):
    """Replies that are being written, a token at a time."""

    def next_log_probabilities(self) -> np.ndarray:
        """A new array, (drafts, vocabulary), with minus infinity for a token that may not come next."""

    def extend(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        """Replace the drafts: the new draft i is the old draft `parents[i]`, followed by `tokens[i]`."""


class ReplyModel(Protocol):
    """A model that continues a conversation with a given emotion."""

    emotions: Sequence[str]
    end_token: int

    def begin(self, conversations: Sequence[Conversation], emotions: Sequence[str]) -> Drafts:
        """An empty draft for each conversation, in the emotion at the same place."""

    def texts(self, replies: Sequence[Sequence[int]]) -> list[str]:
        """The replies' tokens as text."""

    def fitting_chances(self, conversations: Sequence[Conversation]) -> list[dict[str, float]]:
        """For each conversation, how likely each emotion is to suit the reply."""

    def felt_emotions(self, conversations: Sequence[Conversation]) -> list[str]:
        """The emotion of each conversation's message."""

    def cuts(self, conversations: Sequence[Conversation]) -> list[bool]:
        """Whether each conversation's message is too long to be read whole."""
