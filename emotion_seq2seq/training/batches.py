"""Token ids in compact storage, and the seeded order in which examples form batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from ..encoding import token_ids


class TokenizedTexts:
    """The ids of many texts, end to end in one array."""

    def __init__(self, rows: Iterable[list[int]], tokenizer: PreTrainedTokenizerBase) -> None:
        self.pad_token_id = tokenizer.pad_token_id
        kind = np.uint16 if len(tokenizer) <= 2**16 else np.int32
        ids, lengths = [np.empty(0, kind)], [np.empty(0, np.int32)]
        for chunk in _chunks(rows):
            ids.append(np.fromiter(chain.from_iterable(chunk), kind))
            lengths.append(np.fromiter(map(len, chunk), np.int32))
        self.ids = np.concatenate(ids)
        self.lengths = np.concatenate(lengths)
        self.starts = np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    @classmethod
    def of_texts(cls, texts: Iterable[str], tokenizer: PreTrainedTokenizerBase, max_length: int) -> "TokenizedTexts":
        return cls((ids for chunk in _chunks(texts) for ids in token_ids(tokenizer, chunk, max_length)), tokenizer)

    def __getitem__(self, row: int) -> list[int]:
        return self.ids[self.starts[row] : self.starts[row] + self.lengths[row]].tolist()

    def token_counts(self, vocab_size: int) -> np.ndarray:
        # In parts, as bincount copies its input to 64 bits.
        return sum(np.bincount(part, minlength=vocab_size) for part in np.array_split(self.ids, 64))  # type: ignore[return-value]

    def padded(self, rows: np.ndarray, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and attention mask, (rows, longest)."""
        places = np.arange(self.lengths[rows].max())
        mask = places < self.lengths[rows, None]
        ids = np.where(mask, self.ids.take(self.starts[rows, None] + places, mode="clip"), self.pad_token_id)
        return torch.from_numpy(ids.astype(np.int64)).to(device), torch.from_numpy(mask).long().to(device)


def _chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    items = iter(items)
    return iter(lambda: list(islice(items, 10_000)), [])


def batches_by_length(rows: np.ndarray, lengths: np.ndarray, sizes: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """Cut `rows`, ordered by `lengths`, into batches whose `sizes` add up to about `batch_size`."""
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    before = np.cumsum(sizes[rows], dtype=np.int64) - sizes[rows]
    return np.split(rows, np.flatnonzero(np.diff(before // batch_size)) + 1) if len(rows) else []


def training_batches(
    lengths: np.ndarray, sizes: np.ndarray, repeats: np.ndarray, batch_size: int, seed: int
) -> Iterator[np.ndarray]:
    """Batches without end. In each epoch, example i occurs `repeats[i]` times on average.

    The order depends on the arguments alone, so every process, and a resumed run, derives the same one.
    """
    for epoch in count():
        generator = np.random.default_rng([seed, epoch])
        copies = (repeats + generator.random(len(repeats))).astype(np.int64)
        rows = generator.permutation(np.repeat(np.arange(len(repeats)), copies))
        batches = batches_by_length(rows, lengths, sizes, batch_size)
        yield from (batches[index] for index in generator.permutation(len(batches)))
