"""The default decoding: a beam search that returns every finished reply, best first."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..emotions import NON_EMOTION
from .conversation import Conversation
from .interface import Drafts, ReplyModel

LIMITS = {
    "intensity": (Real, 0, 2),
    "candidates": (Integral, 1, 256),
    "seed": (Integral, 0, 2**64),
    "max_new_tokens": (Integral, 1, 1024),
}
MARGIN = 5.0  # a token whose log-probability is this far under the best is never tried
REPEAT_PENALTY = 3.0  # on completing three tokens that the reply already has
SEED_SPREAD = 0.6  # of the liking that a seed gives each token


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


def search(
    model: ReplyModel, conversations: Sequence[Conversation], emotions: Sequence[str], settings: SearchSettings
) -> list[list[str]]:
    """For each conversation and its emotion, at most `settings.candidates` replies. No row affects another."""
    drafts = model.begin(conversations, emotions)
    if settings.intensity != 1 and NON_EMOTION in model.emotions:
        calm = model.begin(conversations, [NON_EMOTION] * len(emotions))
        drafts = _Intensified(drafts, calm, settings.intensity)
    if settings.seed:
        drafts = _Seeded(drafts, [[settings.seed, zlib.crc32(one.message.encode())] for one in conversations])
    rows = []
    for replies in _beam_search(drafts, len(conversations), model.end_token, settings):
        texts = model.texts(replies)
        # Byte-level tokens can stop in the middle of a character.
        whole = [text for text in texts if "\ufffd" not in text]
        rows.append(whole or [text.replace("\ufffd", "") for text in texts])
    return rows


def _beam_search(drafts: Drafts, rows: int, end_token: int, settings: SearchSettings) -> list[list[list[int]]]:
    """A row's beam narrows by one with each reply that ends."""
    finished: list[list[tuple[bool, float, list[int]]]] = [[] for _ in range(rows)]
    room = np.full(rows, settings.candidates)
    owners = np.arange(rows)
    scores = np.zeros(rows)
    written = np.zeros((rows, 0), np.int64)
    for length in range(1, settings.max_new_tokens + 1):
        chances = drafts.next_log_probabilities()
        _discourage_repeats(chances, written)
        is_tried = chances >= chances.max(1, keepdims=True) - MARGIN
        parents, tokens = np.divmod(np.flatnonzero(is_tried), chances.shape[1])
        totals = scores[parents] + chances[parents, tokens]
        kept = _best_of_each(owners[parents], totals, room)
        parents, tokens, scores = parents[kept], tokens[kept], totals[kept]
        owners = owners[parents]
        written = np.column_stack([written[parents], tokens])

        ended = tokens == end_token
        stops = ended | (length == settings.max_new_tokens)
        for draft in np.flatnonzero(stops):
            finished[owners[draft]].append((bool(ended[draft]), scores[draft], written[draft].tolist()))
            room[owners[draft]] -= 1
        if stops.all():
            break
        owners, scores, written = owners[~stops], scores[~stops], written[~stops]
        drafts.extend(parents[~stops], tokens[~stops])
    return [[reply for *_, reply in sorted(row, reverse=True)] for row in finished]


def _best_of_each(owners: np.ndarray, scores: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The indices of each owner's best scores, as many as it has room for."""
    order = np.lexsort((-scores, owners))
    ordered = owners[order]
    ranks = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return order[ranks < room[ordered]]


def _discourage_repeats(chances: np.ndarray, written: np.ndarray) -> None:
    if written.shape[1] >= 3:
        as_last_two = (written[:, :-2] == written[:, -2:-1]) & (written[:, 1:-1] == written[:, -1:])
        drafts, places = np.nonzero(as_last_two)
        chances[drafts, written[drafts, places + 2]] -= REPEAT_PENALTY


class _Intensified:
    """Drafts whose distribution lies on the line from a calm reply's through an emotional one's."""

    def __init__(self, emotional: Drafts, calm: Drafts, intensity: float) -> None:
        self.emotional = emotional
        self.calm = calm
        self.intensity = intensity

    def next_log_probabilities(self) -> np.ndarray:
        emotional = self.emotional.next_log_probabilities()
        calm = self.calm.next_log_probabilities()
        allowed = np.isfinite(calm)
        if self.intensity > 1:
            # Extrapolation would favour any word that is merely less absurd with the emotion than without.
            allowed = emotional >= emotional.max(1, keepdims=True) - MARGIN / 2
        with np.errstate(invalid="ignore"):
            mixed = np.where(allowed, calm + self.intensity * (emotional - calm), -np.inf)
        mixed -= mixed.max(1, keepdims=True)
        return mixed - np.log(np.exp(mixed).sum(1, keepdims=True))

    def extend(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        self.emotional.extend(parents, tokens)
        self.calm.extend(parents, tokens)


class _Seeded:
    """Drafts in which each row likes each token a little more or less, by a seed of its own."""

    def __init__(self, drafts: Drafts, seeds: list[list[int]]) -> None:
        self.drafts = drafts
        self.seeds = seeds
        self.owners = np.arange(len(seeds))
        self.likings: np.ndarray | None = None

    def next_log_probabilities(self) -> np.ndarray:
        chances = self.drafts.next_log_probabilities()
        if self.likings is None:
            draws = [np.random.default_rng(seed).standard_normal(chances.shape[1], np.float32) for seed in self.seeds]
            self.likings = SEED_SPREAD * np.stack(draws)
        return chances + self.likings[self.owners]

    def extend(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        self.drafts.extend(parents, tokens)
        self.owners = self.owners[parents]
