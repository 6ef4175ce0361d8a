"""Drawing from a flat model: one set of tables, read a number at a time or as arrays."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .checks import index, indices
from .interface import Draw, Step

if TYPE_CHECKING:
    from .model import POMDP

MOST_BUCKETS = 512
MOST_GUIDE_ENTRIES = 2**21


class _Rows:
    """Inverse-CDF draws from the rows of a CSR matrix.

    The rows lie along one line, `buckets` long each, so that a draw is the point `origin + buckets * uniform`. A gap
    after each row keeps rounding from carrying a draw into the next.
    """

    def __init__(self, matrix: sparse.csr_array, buckets: int) -> None:
        self.buckets = buckets
        self.columns = matrix.indices.astype(np.int64)
        self.edges = matrix.indptr.astype(np.int64)
        self.rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        self.origins = np.arange(matrix.shape[0]) * (buckets + 1.0)
        running = np.cumsum(matrix.data)
        before = np.append(0, running[self.edges[1:-1] - 1])
        self.bounds = self.origins[self.rows] + buckets * np.minimum(running - before[self.rows], 1)
        self.bounds[self.edges[1:] - 1] = self.origins + buckets + 1


class _Guide:
    """Answers at once for every bucket that lies within one entry, and searches for the rest."""

    def __init__(self, rows: _Rows, answers: np.ndarray) -> None:
        self.bounds = rows.bounds
        self.answers = answers
        starts = np.arange(rows.bounds[-1])
        first = rows.bounds.searchsorted(starts, "right")
        self.table = np.where(rows.bounds[first] >= starts + 1, answers[first], -1)

    def look_up(self, points: np.ndarray) -> np.ndarray:
        found = self.table.take(points.astype(np.int64), mode="clip")
        unsure = (found < 0).nonzero()[0]
        found[unsure] = self.answers[self.bounds.searchsorted(points[unsure], "right")]
        return found


class _Tables:
    """A model's distinct transition rows, then one for a reset, and all that follows from each of their entries.

    Attributes:
        row_of: For `action * S + state`, its row.
        sources: For each entry, the row of `emissions` that gives its observation.
        rewards: For each entry; or for each entry and observation, if `width` is above 1.
    """

    def __init__(self, model: "POMDP", copies: int) -> None:
        outcomes = model.outcomes
        counts = np.diff(outcomes.indptr)
        actions, states = np.divmod(np.arange(len(counts)), model.n_states)
        wins = model.succeeded(states, actions)
        rewards = model.outcome_rewards
        if rewards is None:
            rewards = np.repeat(model.rewards.ravel(), counts)[:, None]
        table_of = actions % len(model.observation_tables)
        kept, self.row_of = _distinct_rows(outcomes, rewards, 2 * table_of + wins)
        numbered = sparse.csr_array((np.arange(outcomes.nnz), outcomes.indices, outcomes.indptr), outcomes.shape)
        entries = numbered[kept].data
        moves = sparse.vstack([outcomes[kept], sparse.csr_array(model.start[None])], format="csr")
        emitted = sparse.csr_array(model.observation_tables.reshape(-1, model.n_observations))
        distinct, source_of = _distinct_rows(emitted, np.zeros((emitted.nnz, 1)), np.zeros(emitted.shape[0]))
        emitted = emitted[distinct]
        emissions = sparse.csr_array(sparse.block_diag([emitted, sparse.csr_array([[1.0]])], format="csr"))

        room = MOST_GUIDE_ENTRIES // max(moves.shape[0], emissions.shape[0])
        buckets = 2 ** max(0, min(copies, MOST_BUCKETS, room).bit_length() - 1)
        self.moves = _Rows(moves, buckets)
        self.emissions = _Rows(emissions, buckets)
        resets = int(np.count_nonzero(model.start))
        origins = kept[self.moves.rows[:-resets]]
        reached = self.moves.columns[:-resets]
        self.sources = np.append(
            source_of[table_of[origins] * model.n_states + reached], np.full(resets, len(distinct))
        )
        self.terminated = np.pad(model.terminal[reached], (0, resets))
        self.succeeded = np.pad(wins[origins], (0, resets)) & self.terminated
        self.width = 1 if rewards.shape[1] == 1 else model.n_observations + 1
        self.rewards = np.pad(rewards[entries], ((0, resets), (0, self.width - rewards.shape[1]))).ravel()


def _distinct_rows(outcomes: sparse.csr_array, rewards: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each sort, and each row's place among those. Fewer rows keep the guide in the processor's cache."""
    generator = np.random.default_rng(0)
    # Equal rows have equal projections to the bit; unequal ones practically never do.
    weights = generator.random(outcomes.shape[1])
    paid = (rewards * generator.random(rewards.shape[1])).sum(1) * weights[outcomes.indices]
    signatures = np.column_stack([outcomes @ weights, np.add.reduceat(paid, outcomes.indptr[:-1]), kinds])
    _, kept, places = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
    return kept, places


class SingleSampler:
    """A `SingleSimulator`. A reset and a step each use two uniform numbers."""

    def __init__(self, model: "POMDP") -> None:
        self.model = model
        tables = _Tables(model, 1)
        # Memory views give Python numbers.
        self._row_of = tables.row_of.data
        self._moves = (tables.moves.bounds.data, tables.moves.edges.data, tables.moves.columns.data)
        self._emissions = (tables.emissions.bounds.data, tables.emissions.edges.data, tables.emissions.columns.data)
        self._sources = tables.sources.data
        self._rewards = tables.rewards.data
        self._terminated: Sequence[bool] = tables.terminated.tolist()
        self._succeeded: Sequence[bool] = tables.succeeded.tolist()
        self._width = tables.width
        self._reset_row = len(tables.moves.origins) - 1
        self._n_states = model.n_states
        self._n_actions = model.n_actions

    def __reduce__(self) -> tuple[type, tuple["POMDP"]]:
        return SingleSampler, (self.model,)  # a memory view cannot be copied

    def start(self, draw: Draw) -> int:
        """A state from the start belief."""
        bounds, edges, columns = self._moves
        row = self._reset_row
        return columns[bisect_right(bounds, 2 * row + draw(2)[0], edges[row])]

    def step(self, state: int, action: int, draw: Draw) -> tuple[int, int, float, bool, bool]:
        """The next state, observation, reward, termination and success."""
        if type(action) is not int or not 0 <= action < self._n_actions:
            action = index("action", action, self._n_actions)
        moving, emitting = draw(2)
        bounds, edges, states = self._moves
        row = self._row_of[action * self._n_states + state]
        entry = bisect_right(bounds, 2 * row + moving, edges[row], edges[row + 1])
        bounds, edges, observations = self._emissions
        row = self._sources[entry]
        observation = observations[bisect_right(bounds, 2 * row + emitting, edges[row], edges[row + 1])]
        reward = self._rewards[entry * self._width + observation % self._width]
        return states[entry], observation, reward, self._terminated[entry], self._succeeded[entry]


class BatchSampler:
    """A `BatchSimulator`. A reset and a step each use two uniform numbers a copy."""

    def __init__(self, model: "POMDP", copies: int) -> None:
        self.model = model
        self._tables = tables = _Tables(model, copies)
        self._entries = _Guide(tables.moves, np.arange(len(tables.sources)))
        self._observations = _Guide(tables.emissions, tables.emissions.columns)
        self._move_origins = tables.moves.origins[tables.row_of]
        self._emission_origins = tables.emissions.origins[tables.sources]
        self._reset_origin = tables.moves.origins[-1]
        self._endings = tables.terminated.astype(np.uint8) + tables.succeeded

    def start(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """States from the start belief."""
        moves = self._tables.moves
        return moves.columns[
            self._entries.look_up(self._reset_origin + moves.buckets * generator.random((2, count))[0])
        ]

    def step(
        self, states: np.ndarray, actions: ArrayLike, generator: np.random.Generator, fresh: np.ndarray | None = None
    ) -> Step:
        """See `BatchSimulator`. The indices below are valid, so `take` is spared from checking them."""
        tables = self._tables
        actions = indices("action", actions, self.model.n_actions)
        if actions.shape != states.shape:
            raise ValueError(f"expected {len(states)} actions, got the shape {actions.shape}")
        points = generator.random((2, len(states)))
        points *= tables.moves.buckets
        rows = actions * self.model.n_states
        rows += states
        origins = self._move_origins.take(rows, mode="clip")
        if fresh is not None:
            np.maximum(origins, fresh * self._reset_origin, out=origins)
        origins += points[0]
        entries = self._entries.look_up(origins)
        origins = self._emission_origins.take(entries, mode="clip")
        origins += points[1]
        observations = self._observations.look_up(origins)
        paid = entries if tables.width == 1 else entries * tables.width + observations
        endings = self._endings.take(entries, mode="clip")
        reached = tables.moves.columns.take(entries, mode="clip")
        return Step(reached, observations, tables.rewards.take(paid, mode="clip"), endings > 0, endings > 1)

    def restart(self, states: np.ndarray, rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """The states, with new ones in the marked rows."""
        states = states.copy()
        states[rows] = self.start(int(rows.sum()), generator)
        return states

    def has_ended(self, states: np.ndarray) -> np.ndarray:
        """Which of the states are terminal."""
        return self.model.terminal[states]
