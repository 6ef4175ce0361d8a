"""Drawing from a model: the one piece of dynamics behind both environments."""

from bisect import bisect_right
from typing import Any

import numpy as np
from scipy import sparse

from .model import POMDP

MOST_BUCKETS, MOST_GUIDE_ENTRIES = 512, 2**21


class _Rows:
    """Inverse-CDF draws from the rows of a matrix. `bounds` runs through them all: row r covers r to r + 1."""

    def __init__(self, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix)
        self.columns: Any = matrix.indices.astype(np.int64)
        self.last: Any = matrix.indptr[1:].astype(np.int64) - 1
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        running = np.cumsum(matrix.data)
        before = np.concatenate([[0], running[self.last[:-1]]])
        self.bounds: Any = rows + np.minimum(running - before[rows], 1)


class _ScalarRows(_Rows):
    """Memory views give Python numbers, which are several times faster than NumPy's one at a time."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        self.first = np.append(0, self.last[:-1] + 1).data
        self.columns, self.last, self.bounds = self.columns.data, self.last.data, self.bounds.data

    def entry(self, row: int, uniform: float) -> int:
        return bisect_right(self.bounds, row + uniform, self.first[row], self.last[row])


class _ArrayRows(_Rows):
    """A guide table answers for every bucket of uniform numbers that lies within one entry, and holds -1 elsewhere."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        self.buckets = 2 ** max(0, min(MOST_BUCKETS, MOST_GUIDE_ENTRIES // len(self.last)).bit_length() - 1)
        edges = np.arange(self.buckets + 1) / self.buckets
        entries = self._search(np.arange(len(self.last))[:, None], edges)
        self.guide = np.where(entries[:, :-1] == entries[:, 1:], entries[:, :-1], -1).ravel()

    def entry(self, rows: Any, uniforms: np.ndarray) -> np.ndarray:
        places = (uniforms * self.buckets).astype(np.int64)
        places += rows * self.buckets
        entries = self.guide.take(places)
        if len(unsure := (entries < 0).nonzero()[0]):
            entries[unsure] = self._search(places[unsure] // self.buckets, uniforms[unsure])
        return entries

    def _search(self, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        # Rounding must not carry a draw into the next row.
        return np.minimum(self.bounds.searchsorted(rows + uniforms, "right"), self.last[rows])


class Sampler:
    """For arrays or, if `scalar`, for Python numbers. A reset and a step each use two uniform numbers per copy."""

    def __init__(self, model: POMDP, scalar: bool = False) -> None:
        rows: Any = _ScalarRows if scalar else _ArrayRows
        view: Any = memoryview if scalar else np.asarray
        self.model = model
        self._start, self._transitions = rows(model.start[None]), rows(model.outcomes)
        self._observations = rows(model.observation_tables.reshape(-1, model.n_observations))
        self._n_states, self._by_action = model.n_states, len(model.observation_tables) > 1
        self._reward_width = 0 if model.outcome_rewards is None else model.outcome_rewards.shape[1]
        self._rewards = view((model.rewards if model.outcome_rewards is None else model.outcome_rewards).ravel())
        self._terminal = view(model.terminal)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self.model, isinstance(self._rewards, memoryview))  # a memory view cannot be copied

    def start(self, uniforms: Any) -> Any:
        return self._start.columns[self._start.entry(0, uniforms)]

    def step(self, states: Any, actions: Any, moving: Any, emitting: Any) -> tuple[Any, Any, Any, Any]:
        """Next states, observations, rewards and whether the episode ends, from two uniform numbers."""
        offsets = actions * self._n_states
        rows = offsets + states
        entries = self._transitions.entry(rows, moving)
        states = self._transitions.columns[entries]
        emitted = self._observations.entry(offsets + states if self._by_action else states, emitting)
        observations = self._observations.columns[emitted]
        if self._reward_width:
            rows = entries * self._reward_width + observations % self._reward_width
        return states, observations, self._rewards[rows], self._terminal[states]
