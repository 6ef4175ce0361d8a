"""A model in the form that planning wants: equivalent states merged, transition and observation joined."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import require_memory
from ..model import POMDP

DENSE_SHARE = 0.04
LARGEST_DENSE_CHAIN = 250
ALWAYS_DENSE_ENTRIES = 50_000
# Beliefs on more than this share of the states multiply faster as dense rows, even by a sparse matrix.
SPREAD_SHARE = 0.2


class Lookahead:
    """States with the same rewards and transitions differ only in what they emit on entry, so a plan needs one.

    Below, S counts the merged states.

    Attributes:
        merged_state: For each of the model's states, its index here.
        representatives: For each state here, one of the model's.
        joint: (S, A * O * S): the probability of an observation and a next state; dense or CSR.
        by_action: The same as A matrices, (S, O * S).
    """

    def __init__(self, model: POMDP) -> None:
        self.discount, self.n_actions, self.n_observations = model.discount, model.n_actions, model.n_observations
        # Equal rows have equal projections to the bit; unequal ones practically never do.
        projected = model.outcomes @ _projection(model.n_states)
        signatures = np.hstack([model.rewards.T, *projected.reshape(model.n_actions, model.n_states, 2)])
        _, representatives, self.merged_state = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
        self.representatives, self.n_states = representatives, len(representatives)
        self.rewards = model.rewards[:, representatives]
        self.start = np.bincount(self.merged_state, model.start)
        self.terminal = model.terminal[representatives]
        stacked = self._stacked(model)
        entries = stacked.shape[0] * stacked.shape[1]
        self.is_dense = entries <= ALWAYS_DENSE_ENTRIES or stacked.nnz > DENSE_SHARE * entries
        self._entries = stacked.tocoo()
        self._first_entries = stacked.indptr[:: self.n_states]
        stacked = stacked.toarray() if self.is_dense else stacked
        self.by_action = [stacked[start : start + self.n_states] for start in range(0, stacked.shape[0], self.n_states)]
        self.joint: Any = np.hstack(self.by_action) if self.is_dense else sparse.hstack(self.by_action, format="csr")

    def _stacked(self, model: POMDP) -> sparse.csr_array:
        """(A * S, O * S): every action's transitions times its observations, as one product."""
        tables, size = model.observation_tables.reshape(-1, self.n_observations), model.n_states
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

    def as_rows(self, beliefs: np.ndarray) -> Any:
        """Beliefs in the layout that multiplies fastest for this model."""
        return beliefs if self.is_dense else sparse.csr_array(beliefs)

    def successors(self, beliefs: Any) -> tuple[np.ndarray, Any]:
        """The possible branches, as indices into (beliefs, A, O), and their beliefs scaled by their probability."""
        if sparse.issparse(beliefs) and beliefs.nnz > SPREAD_SHARE * beliefs.shape[0] * self.n_states:
            beliefs = beliefs.toarray()
        if not sparse.issparse(beliefs):
            reached = (beliefs @ self.joint).reshape(-1, self.n_states)
            branches = np.flatnonzero(reached.any(1))
            return branches, reached[branches]
        reached = sparse.coo_array(beliefs @ self.joint)
        branch, states = np.divmod(reached.col, self.n_states)
        flat = reached.row.astype(np.int64) * (self.n_actions * self.n_observations) + branch
        branches, rows = np.unique(flat, return_inverse=True)
        return branches, sparse.csr_array((reached.data, (rows, states)), (len(branches), self.n_states))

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
        size, rows, columns, chances = self.n_states, [], [], []
        for action in np.unique(actions):
            nodes, own = np.flatnonzero(actions == action), slice(*self._first_entries[action : action + 2])
            observations, next_states = np.divmod(self._entries.col[own], size)
            rows.append((nodes[:, None] * size + self._entries.row[own] % size).ravel())
            columns.append((continuations[nodes][:, observations] * size + next_states).ravel())
            chances.append(np.tile(self._entries.data[own], len(nodes)))
        chain = sparse.coo_array(
            (np.concatenate(chances), (np.concatenate(rows), np.concatenate(columns))), (len(actions) * size,) * 2
        )
        return discounted_values(chain, self.rewards[actions].ravel(), self.discount).reshape(-1, size)


def discounted_values(chain: Any, rewards: np.ndarray, discount: float) -> np.ndarray:
    """The exact values of a Markov chain with rewards."""
    if len(rewards) <= LARGEST_DENSE_CHAIN:
        return np.linalg.solve(np.eye(len(rewards)) - discount * chain.toarray(), rewards)
    from scipy.sparse.linalg import spsolve  # takes longer to import than a small model takes to solve

    return spsolve(sparse.csc_array(sparse.eye_array(len(rewards)) - discount * chain), rewards)


def belief_keys(beliefs: Any) -> np.ndarray:
    """A number per belief, the same for beliefs that differ only by rounding."""
    projected = np.round(beliefs @ _projection(beliefs.shape[1]), 11)
    return projected[:, 0] + 1j * projected[:, 1]


@lru_cache(maxsize=8)
def _projection(size: int) -> np.ndarray:
    return np.random.default_rng(0).random((size, 2))
