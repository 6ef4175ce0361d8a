"""Fingerprints of texts, and the splits that follow from them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from datasets import Dataset

from .cleaning import comparison_key

VALIDATION_SHARE = 0.05
TEST_SHARE = 0.02


def fingerprint(*texts: str) -> int:
    """A signed 64-bit number for a prepared text, or for a message and its reply, the same on every machine.

    Texts that count as duplicates share it. Models record these numbers, so the rule must never change.
    """
    return hash_keys(map(comparison_key, texts))


def fingerprints(rows: Dataset) -> np.ndarray:
    """The `fingerprint` of each prepared pair or labelled text, as int64."""
    if not len(rows):
        return np.empty(0, np.int64)
    names = ["message", "reply"] if "reply" in rows.column_names else ["text"]
    batches = rows.select_columns(names).iter(10_000)
    texts = (row for batch in batches for row in zip(*(batch[name] for name in names), strict=True))
    return np.fromiter((fingerprint(*row) for row in texts), np.int64, len(rows))


def hash_keys(keys: Iterable[str]) -> int:
    """The fingerprint of texts whose comparison keys are at hand."""
    digest = blake2b("\n".join(keys).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def draw_split(draw: int, validation: float = VALIDATION_SHARE, test: float = TEST_SHARE) -> str:
    """The split that a fingerprint falls in."""
    place = draw % 2**32 / 2**32
    return "test" if place < test else "validation" if place < test + validation else "train"


def borrow(draws: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which training examples to validate on when nothing else is left for that, as a mask.

    Examples with one draw stay together, unless they are most of the corpus. Their order does not matter otherwise.
    """
    if len(draws) < 2:
        return np.zeros(len(draws), bool)
    shuffled = draws ^ fingerprint(str(seed))
    first = np.argsort(shuffled, kind="stable")[: max(1, round(share * len(draws)))]
    together = shuffled <= shuffled[first[-1]]
    return together if together.mean() <= 0.75 else np.isin(np.arange(len(draws)), first)
