"""A model in the form that planning wants: equivalent states merged, transition and observation joined."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ..checks import require_memory
from ..model import POMDP

DENSE_SHARE = 0.04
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
        projected = model.outcomes @ np.random.default_rng(0).random((model.n_states, 2))
        signatures = np.hstack([model.rewards.T, *projected.reshape(model.n_actions, model.n_states, 2)])
        _, representatives, self.merged_state = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
        self.representatives, self.n_states = representatives, len(representatives)
        self.rewards = model.rewards[:, representatives]
        self.start = np.bincount(self.merged_state, model.start)
        self.terminal = model.terminal[representatives]
        blocks = [self._block(model, action, representatives) for action in range(model.n_actions)]
        joint = sparse.hstack(blocks, format="csr")
        entries = joint.shape[0] * joint.shape[1]
        self.is_dense = entries <= ALWAYS_DENSE_ENTRIES or joint.nnz > DENSE_SHARE * entries
        self.sparse_by_action = blocks
        self.joint = joint.toarray() if self.is_dense else joint
        self.by_action = [block.toarray() for block in blocks] if self.is_dense else blocks

    def _block(self, model: POMDP, action: int, representatives: np.ndarray) -> sparse.csr_array:
        states, observations = np.nonzero(model.observations[action])
        columns = observations * self.n_states + self.merged_state[states]
        shape = (model.n_states, self.n_observations * self.n_states)
        emission = sparse.csr_array((model.observations[action][states, observations], (states, columns)), shape)
        transition = model.outcomes[action * model.n_states + representatives]
        entries = min(np.diff(emission.indptr)[transition.indices].sum(), self.n_states * shape[1])
        require_memory(24.0 * entries * self.n_actions, "planning in this model")
        return transition @ emission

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
            nodes, block = np.flatnonzero(actions == action), self.sparse_by_action[action].tocoo()
            observations, next_states = np.divmod(block.col, size)
            rows.append((nodes[:, None] * size + block.row).ravel())
            columns.append((continuations[nodes][:, observations] * size + next_states).ravel())
            chances.append(np.tile(block.data, len(nodes)))
        places = (np.concatenate(rows), np.concatenate(columns))
        chain = sparse.csc_array((np.concatenate(chances), places), (len(actions) * size,) * 2)
        return discounted_values(chain, self.rewards[actions].ravel(), self.discount).reshape(-1, size)


def discounted_values(chain: Any, rewards: np.ndarray, discount: float) -> np.ndarray:
    """The exact values of a Markov chain with rewards."""
    return np.atleast_1d(spsolve(sparse.csc_array(sparse.eye_array(len(rewards)) - discount * chain), rewards))


def belief_keys(beliefs: Any) -> np.ndarray:
    """A number per belief, the same for beliefs that differ only by rounding."""
    projected = np.round(beliefs @ np.random.default_rng(0).random((beliefs.shape[1], 2)), 11)
    return projected[:, 0] + 1j * projected[:, 1]
