"""Fingerprints of what a model was trained on, so that `evaluate` can leave that out. They are never published."""

import logging
from pathlib import Path

import numpy as np
from datasets import Dataset

from ..corpora.splits import fingerprints
from .records import find_model_file

logger = logging.getLogger(__name__)

SEEN = "seen.npy"


def read_seen(model: str | None) -> np.ndarray:
    """None are known for a model of format 1, or one from the Hub."""
    path = find_model_file(model, SEEN) if model else None
    try:
        return np.load(path, allow_pickle=False) if path else np.empty(0, np.int64)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is damaged; delete it to go on without it") from error


def write_seen(folder: Path, *groups: np.ndarray) -> None:
    """Store the fingerprints of all the groups."""
    np.save(folder / SEEN, np.unique(np.concatenate(groups)))


def unseen(rows: Dataset, seen: np.ndarray) -> Dataset:
    """The test pairs or texts that the model has not been trained on."""
    is_seen = np.isin(fingerprints(rows), seen)
    if not is_seen.any():
        return rows
    if is_seen.all():
        raise ValueError("the model was trained on all of these test examples; give others")
    logger.warning(f"Left out {is_seen.sum():,} of {len(rows):,} test examples, as the model was trained on them.")
    return rows.select(np.flatnonzero(~is_seen), keep_in_memory=True)
