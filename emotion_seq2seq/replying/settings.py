"""The settings of the default decoding, and the arrays that carry them to either runtime."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from .conversation import Conversation

LIMITS = {
    "intensity": (Real, 0, 2),
    "candidates": (Integral, 1, 256),
    "seed": (Integral, 0, 2**64),
    "max_new_tokens": (Integral, 1, 1024),
}
SEED_SPREAD = 0.6  # of the liking that a seed gives each token
UNMAPPED = -1


@dataclass(frozen=True)
class SearchSettings:
    """
    Args:
        intensity: From 0, a reply without emotion, to 2, as much emotion as the model can give.
        candidates: The beam's width.
        seed: 0 gives the likeliest reply, and each other seed another likely one.
    """

    intensity: float = 1.0
    candidates: int = 4
    seed: int = 0
    max_new_tokens: int = 64

    def __post_init__(self) -> None:
        for name, (kind, least, most) in LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
                whole = "whole " if kind is Integral else ""
                raise ValueError(f"{name} must be a {whole}number from {least} to {most:g}, not {value!r}")

    def likings(self, conversations: Sequence[Conversation], vocab_size: int) -> np.ndarray:
        """How much more or less each reply likes each token, by the seed and its message. Seed 0 gives no rows."""
        if not self.seed:
            return np.zeros((0, vocab_size), np.float32)
        generators = (np.random.default_rng([self.seed, zlib.crc32(one.message.encode())]) for one in conversations)
        return SEED_SPREAD * np.stack([generator.standard_normal(vocab_size, np.float32) for generator in generators])


def emotion_table(emotion_map: Mapping[str, str], emotions: Sequence[str]) -> np.ndarray:
    """For each of `emotions`, the index of the map's answer to it, or `UNMAPPED`."""
    answers = [emotions.index(emotion_map[name]) if name in emotion_map else UNMAPPED for name in emotions]
    return np.array(answers, np.int64)
