"""Drawing from a model: the one piece of dynamics behind both environments."""

from bisect import bisect_right
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .model import POMDP

MOST_BUCKETS, MOST_GUIDE_ENTRIES = 512, 2**21


class _Rows:
    """Inverse-CDF draws from the rows of a matrix. `bounds` runs through them all: row r covers r to r + 1."""

    def __init__(self, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix).sorted_indices()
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

    def column(self, row: int, uniform: float) -> int:
        return self.columns[self.entry(row, uniform)]


class _ArrayRows(_Rows):
    """A guide table answers for every bucket of uniform numbers that lies within one entry, and holds -1 elsewhere."""

    def __init__(self, matrix: Any, copies: int) -> None:
        super().__init__(matrix)
        self.buckets = 2 ** max(0, min(copies, MOST_BUCKETS, MOST_GUIDE_ENTRIES // len(self.last)).bit_length() - 1)
        edges = np.arange(self.buckets + 1) / self.buckets
        entries = self.entry(np.arange(len(self.last))[:, None], edges)
        self.guide = np.where(entries[:, :-1] == entries[:, 1:], self.columns[entries[:, :-1]], -1).ravel()

    def column(self, rows: Any, uniforms: np.ndarray) -> np.ndarray:
        places = (uniforms * self.buckets).astype(np.int64)
        places += rows * self.buckets
        columns = self.guide.take(places)
        if len(unsure := (columns < 0).nonzero()[0]):
            columns[unsure] = self.columns[self.entry(places[unsure] // self.buckets, uniforms[unsure])]
        return columns

    def entry(self, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        # Rounding must not carry a draw into the next row.
        return np.minimum(self.bounds.searchsorted(rows + uniforms, "right"), self.last[rows])


class Sampler:
    """For arrays of `copies` or, without, for Python numbers. A reset and a step each use two uniform numbers per copy.

    Each table has a last row for a reset: the start belief, the start symbol, and no reward.
    """

    def __init__(self, model: POMDP, copies: int | None = None) -> None:
        rows: Any = partial(_ArrayRows, copies=copies) if copies else _ScalarRows
        view: Any = np.asarray if copies else memoryview
        self.copies = copies
        self.model, emitted = model, model.observation_tables.reshape(-1, model.n_observations)
        self._transitions = rows(sparse.vstack([model.outcomes, sparse.csr_array(model.start[None])]))
        self._observations = rows(sparse.block_diag([sparse.csr_array(emitted), [[1.0]]]))
        self._reset_row, self._symbol_row = model.outcomes.shape[0], len(emitted)
        self._n_states, self._by_action = model.n_states, len(model.observation_tables) > 1
        self._reward_width = 0 if model.outcome_rewards is None else model.outcome_rewards.shape[1]
        rewards = model.rewards if model.outcome_rewards is None else model.outcome_rewards
        self._rewards = view(np.append(rewards, np.zeros(1 + model.n_states * self._reward_width)))
        self._terminal = view(model.terminal)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self.model, self.copies)  # a memory view cannot be copied

    def start(self, uniforms: Any) -> Any:
        return self._transitions.column(self._reset_row, uniforms)

    def step(self, states: Any, actions: Any, moving: Any, emitting: Any, resets: Any = None) -> tuple[Any, ...]:
        """Next states, observations, rewards and whether the state is terminal, from two uniform numbers.

        `resets` marks the copies of an array that start afresh instead.
        """
        offsets = actions * self._n_states
        rows = offsets + states
        if resets is not None:
            resets = resets.astype(np.int64)
            np.maximum(rows, resets * self._reset_row, out=rows)
        states = self._transitions.column(rows, moving)
        sources = offsets + states if self._by_action else states
        if resets is not None:
            sources = np.maximum(sources, resets * self._symbol_row)
        observations = self._observations.column(sources, emitting)
        if self._reward_width:
            rows = self._transitions.entry(rows, moving) * self._reward_width + observations % self._reward_width
        return states, observations, self._rewards[rows], self._terminal[states]
