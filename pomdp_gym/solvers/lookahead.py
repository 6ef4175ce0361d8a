"""A model in the form that planning wants: equivalent states merged, transition and observation joined."""

import copy
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import require_memory
from ..model import POMDP
from ..policy import SCORES_AT_ONCE
from .mdp import discounted_values

DENSE_SHARE = 0.04
# With so few, beliefs are hardly sparse even where the model is.
FEW_STATES = 64
ALWAYS_DENSE_ENTRIES = 50_000
# Beliefs on more than this share of the states multiply faster as dense rows, even by a sparse matrix.
SPREAD_SHARE = 0.2

# A belief a row: a dense array, or CSR, as `Lookahead.as_rows` chooses.
Beliefs = Any


class Lookahead:
    """States with the same rewards and transitions differ only in what they emit on entry, so a plan needs one.

    Below, S counts the merged states. A terminal state is worth nothing, so the chance of entering one is left out.

    Attributes:
        merged_state: For each of the model's states, its index here.
        representatives: For each state here, one of the model's.
        joint: (S, A * O * S): the probability of an observation and a next state; dense or CSR.
        never_ends: Whether nothing is left out.
        by_action: The same as A matrices, (S, O * S).
    """

    def __init__(self, model: POMDP) -> None:
        self.discount = model.discount
        self.n_actions = model.n_actions
        self.n_observations = model.n_observations
        # Equal rows have equal projections to the bit; unequal ones practically never do.
        projected = model.outcomes @ _projection(model.n_states)
        signatures = np.hstack([model.rewards.T, *projected.reshape(model.n_actions, model.n_states, 2)])
        _, representatives, self.merged_state = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
        self.representatives = representatives
        self.n_states = len(representatives)
        self.rewards = model.rewards[:, representatives]
        self.start = np.bincount(self.merged_state, model.start)
        self.terminal = model.terminal[representatives]
        self.never_ends = not self.terminal.any()
        stacked = self._stacked(model)
        entries = stacked.shape[0] * stacked.shape[1]
        share = DENSE_SHARE / 4 if self.n_states <= FEW_STATES else DENSE_SHARE
        self.is_dense = entries <= ALWAYS_DENSE_ENTRIES or stacked.nnz > share * entries
        self._entries = stacked.tocoo()
        self._first_entries = stacked.indptr[:: self.n_states]
        stacked = stacked.toarray() if self.is_dense else stacked
        self.by_action = [stacked[start : start + self.n_states] for start in range(0, stacked.shape[0], self.n_states)]
        self.joint: Any = np.hstack(self.by_action) if self.is_dense else sparse.hstack(self.by_action, format="csr")

    def _stacked(self, model: POMDP) -> sparse.csr_array:
        """(A * S, O * S): every action's transitions times its observations, as one product."""
        tables = (model.observation_tables * ~model.terminal[:, None]).reshape(-1, self.n_observations)
        size = model.n_states
        rows, observations = np.nonzero(tables)
        columns = observations * self.n_states + self.merged_state[rows % size]
        emission = sparse.csr_array(
            (tables[rows, observations], (rows, columns)), (len(tables), self.n_observations * self.n_states)
        )
        moves = model.outcomes[(np.arange(self.n_actions)[:, None] * size + self.representatives).ravel()]
        # With a table for each action, a next state is looked up in that action's.
        offsets = np.repeat(np.arange(self.n_actions) * size, np.diff(moves.indptr[:: self.n_states])) % len(tables)
        moves = sparse.csr_array((moves.data, moves.indices + offsets, moves.indptr), (moves.shape[0], len(tables)))
        entries = min(np.diff(emission.indptr)[moves.indices].sum(), moves.shape[0] * emission.shape[1])
        require_memory(40.0 * entries, "planning in this model")
        return moves @ emission

    def as_rows(self, beliefs: Beliefs) -> Beliefs:
        """Beliefs in the layout that multiplies fastest for this model."""
        if not self.is_dense:
            return sparse.csr_array(beliefs)
        return beliefs.toarray() if sparse.issparse(beliefs) else beliefs

    def stacked(self, groups: list[Beliefs]) -> Beliefs:
        """Groups of beliefs as one, in that layout."""
        groups = [self.as_rows(group) for group in groups]
        return np.vstack(groups) if self.is_dense else sparse.vstack(groups, format="csr")

    def successors(self, beliefs: Beliefs, action: int | None = None) -> tuple[np.ndarray, Beliefs]:
        """The possible branches, and their beliefs scaled by their probability.

        A branch is an index into (beliefs, A, O) or, for one action, into (beliefs, O).
        """
        joint = self.joint if action is None else self.by_action[action]
        if sparse.issparse(beliefs) and beliefs.nnz > SPREAD_SHARE * beliefs.shape[0] * self.n_states:
            beliefs = beliefs.toarray()
        if not sparse.issparse(beliefs):
            reached = (beliefs @ joint).reshape(-1, self.n_states)
            branches = np.flatnonzero(reached.any(1))
            return branches, reached[branches]
        reached = beliefs @ joint
        reached.sort_indices()
        branch, states = np.divmod(reached.indices, self.n_states)
        flat = (
            np.repeat(np.arange(beliefs.shape[0]) * (joint.shape[1] // self.n_states), np.diff(reached.indptr)) + branch
        )
        firsts = np.flatnonzero(np.diff(flat, prepend=-1))
        rows = sparse.csr_array((reached.data, states, np.append(firsts, len(flat))), (len(firsts), self.n_states))
        return flat[firsts], rows

    def following(self, beliefs: Beliefs, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, Beliefs]:
        """For every belief that can follow one of these and its action: that one's row, the chance, and the belief."""
        parents = []
        groups = []
        for action in np.unique(actions):
            rows = np.flatnonzero(actions == action)
            branches, reached = self.successors(beliefs[rows], action)
            parents.append(rows[branches // self.n_observations])
            groups.append(reached)
        chances, reached = normalised(self.stacked(groups))
        return np.concatenate(parents), chances, reached

    def backup(self, beliefs: Beliefs, choices: "Choices") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each belief: the best action, the best vector after each observation, and that plan's value."""
        count = beliefs.shape[0]
        branches, reached = self.successors(beliefs)
        best, scores = choices.best(reached)
        continuations = np.tile(self._fallback(choices), count)
        continuations[branches] = best
        values = self.action_values(beliefs, branches, scores)
        actions = values.argmax(1)
        return actions, continuations.reshape(count, self.n_actions, -1)[np.arange(count), actions], values.max(1)

    def action_values(self, beliefs: Beliefs, branches: np.ndarray, worths: np.ndarray) -> np.ndarray:
        """(beliefs, A), from the worth of each of their branches, which is scaled by its probability."""
        futures = np.bincount(branches // self.n_observations, worths, beliefs.shape[0] * self.n_actions)
        return beliefs @ self.rewards.T + self.discount * futures.reshape(-1, self.n_actions)

    def _fallback(self, choices: "Choices") -> np.ndarray:
        """(A * O,): the vector to go on with after an observation that the backed-up belief rules out."""
        if choices.fallback is None:
            branches, reached = self._from_everywhere
            choices.fallback = np.zeros(self.n_actions * self.n_observations, int)
            choices.fallback[branches] = choices.best(reached)[0]
        return choices.fallback

    @cached_property
    def _from_everywhere(self) -> tuple[np.ndarray, Beliefs]:
        return self.successors(self.as_rows(np.ones((1, self.n_states))))

    def plan_values(self, actions: np.ndarray, continuations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The vectors of plans that take `actions` (n,), then go on as `vectors[continuations[:, observation]]`."""
        values = self.rewards[actions]
        for action in np.unique(actions):
            plans = np.flatnonzero(actions == action)
            futures = vectors[continuations[plans]].reshape(len(plans), -1)
            values[plans] += self.discount * (self.by_action[action] @ futures.T).T
        return values

    def controller_values(self, actions: np.ndarray, continuations: np.ndarray) -> np.ndarray:
        """The exact vectors of a controller whose node i takes `actions[i]`, then moves to `continuations[i, o]`."""
        size = self.n_states
        rows = []
        columns = []
        chances = []
        for action in np.unique(actions):
            nodes = np.flatnonzero(actions == action)
            own = slice(*self._first_entries[action : action + 2])
            observations, next_states = np.divmod(self._entries.col[own], size)
            rows.append((nodes[:, None] * size + self._entries.row[own] % size).ravel())
            columns.append((continuations[nodes][:, observations] * size + next_states).ravel())
            chances.append(np.tile(self._entries.data[own], len(nodes)))
        chain = sparse.coo_array(
            (np.concatenate(chances), (np.concatenate(rows), np.concatenate(columns))), (len(actions) * size,) * 2
        )
        return discounted_values(chain, self.rewards[actions].ravel(), self.discount).reshape(-1, size)


def normalised(rows: Beliefs) -> tuple[np.ndarray, Beliefs]:
    """Each row's sum, and the rows scaled to sum to one."""
    sums = rows @ np.ones(rows.shape[1])
    if not sparse.issparse(rows):
        return sums, rows / sums[:, None]
    return sums, _with_data(rows, rows.data / sums.repeat(np.diff(rows.indptr)))


def _with_data(rows: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    """The same entries with other values, without the checks that make SciPy's constructor slow."""
    rows = copy.copy(rows)
    rows.data = data
    return rows


class Choices:
    """Vectors, laid out for finding the highest at many beliefs."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self.fallback: np.ndarray | None = None
        # Single precision is enough to choose by, once the level that the vectors share is taken out.
        self._level = vectors.max(0)
        self._columns = np.ascontiguousarray((vectors - self._level).T, np.float32)

    def extend(self, vectors: np.ndarray) -> None:
        """Add vectors after those that are there."""
        self.vectors = np.vstack([self.vectors, vectors])
        self._columns = np.hstack([self._columns, np.ascontiguousarray((vectors - self._level).T, np.float32)])

    def best(self, beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray]:
        """For each belief, the highest vector and its value."""
        count = beliefs.shape[0]
        is_sparse = sparse.issparse(beliefs)
        rough = _with_data(beliefs, beliefs.data.astype(np.float32)) if is_sparse else beliefs.astype(np.float32)
        # Slicing a sparse matrix costs more than a miss of the cache.
        size = max(64, SCORES_AT_ONCE * (16 if is_sparse else 1) // len(self.vectors))
        parts = [rough] if count <= size else [rough[start : start + size] for start in range(0, count, size)]
        best = np.concatenate([(part @ self._columns).argmax(1) for part in parts])
        if not is_sparse:
            return best, np.einsum("ns,ns->n", beliefs, self.vectors[best])
        rows = np.repeat(np.arange(count), np.diff(beliefs.indptr))
        return best, np.bincount(rows, beliefs.data * self.vectors[best[rows], beliefs.indices], count)


def belief_keys(beliefs: Beliefs, renamed: np.ndarray | slice = slice(None)) -> np.ndarray:
    """A number per belief, the same for beliefs that differ only by rounding. `renamed` renumbers the states first."""
    projected = np.round(beliefs @ _projection(beliefs.shape[1])[renamed], 11)
    return projected[:, 0] + 1j * projected[:, 1]


@lru_cache(maxsize=8)
def _projection(size: int) -> np.ndarray:
    return np.random.default_rng(0).random((size, 2))
