"""What taggers share on either runtime, and `tag.onnx` as one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from ..emotions import NON_EMOTION
from .graph import Graph

TOKENS_PER_BATCH = 4096
NO_LIMIT = 1_000_000  # tokens; a tokenizer without a limit states a far larger one


class BatchingTagger(ABC):
    """Scores texts in batches of equal length, and chooses one label from the scores."""

    emotions: list[str]
    threshold: float
    token_limit: int

    @abstractmethod
    def token_ids(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        """Each text's first tokens."""

    @abstractmethod
    def batch_scores(self, input_ids: np.ndarray) -> np.ndarray:
        """The probabilities of texts that need no padding."""

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Probabilities, (texts, emotions)."""
        scores = np.empty((len(texts), len(self.emotions)), np.float32)
        encoded = self.token_ids(texts, self.token_limit)
        lengths = np.array([len(ids) for ids in encoded])
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, min(len(rows), -(-len(rows) * length // TOKENS_PER_BATCH))):
                scores[batch] = self.batch_scores(np.array([encoded[row] for row in batch], np.int64))
        return scores

    def cuts(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text is too long to be read whole. Our own taggers read a million tokens."""
        limit = min(self.token_limit, NO_LIMIT - 1)
        # A token is at least one of a character's four bytes.
        return [4 * len(text) >= limit and len(self.token_ids([text], limit + 1)[0]) > limit for text in texts]

    def labels(self, scores: np.ndarray) -> list[str]:
        """The best emotion of each row, or non-emotion where it is under the threshold."""
        names = [*self.emotions, NON_EMOTION]
        return [names[index] for index in np.where(scores.max(1) >= self.threshold, scores.argmax(1), -1).tolist()]


class GraphTagger(BatchingTagger):
    """An exported `EmotionTagger`, with its tokenizer from `graph_tokenizer`."""

    token_limit = NO_LIMIT

    def __init__(self, graph: Graph, tokenizer: Tokenizer, emotions: list[str], threshold: float) -> None:
        self.graph = graph
        self.tokenizer = tokenizer
        self.emotions = emotions
        self.threshold = threshold

    def token_ids(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        self.tokenizer.enable_truncation(limit)
        return [one.ids for one in self.tokenizer.encode_batch_fast(list(texts))]

    def batch_scores(self, input_ids: np.ndarray) -> np.ndarray:
        return self.graph(input_ids=input_ids)["scores"]
