"""Drawing from a model: the one piece of dynamics behind both environments."""

from typing import Any

import numpy as np
from scipy import sparse

from .model import POMDP


class _Rows:
    """Inverse-CDF draws from the rows of a matrix, by one binary search over all of them."""

    def __init__(self, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix)
        self.columns, self.last = matrix.indices.astype(np.int64), matrix.indptr[1:].astype(np.int64) - 1
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        running = np.cumsum(matrix.data)
        before = np.concatenate([[0], running[self.last[:-1]]])
        self.bounds = rows + np.minimum(running - before[rows], 1)

    def entry(self, row: Any, uniform: Any) -> Any:
        # Rounding must not carry a draw into the next row.
        return np.minimum(self.bounds.searchsorted(row + uniform, "right"), self.last[row])


class Sampler:
    """Takes scalars or arrays alike. A reset and a step each use two uniform numbers per environment."""

    def __init__(self, model: POMDP) -> None:
        self.model = model
        self._start, self._transitions = _Rows(model.start[None]), _Rows(model.outcomes)
        self._observations = _Rows(model.observation_tables.reshape(-1, model.n_observations))
        self._observation_stride = model.n_states if len(model.observation_tables) > 1 else 0

    def start(self, uniforms: Any) -> Any:
        return self._start.columns[self._start.entry(0, uniforms[0])]

    def step(self, states: Any, actions: Any, uniforms: Any) -> tuple[Any, Any, Any]:
        """Next states, observations and rewards."""
        model = self.model
        entries = self._transitions.entry(actions * model.n_states + states, uniforms[0])
        next_states = self._transitions.columns[entries]
        emitted = self._observations.entry(actions * self._observation_stride + next_states, uniforms[1])
        observations = self._observations.columns[emitted]
        if model.outcome_rewards is None:
            return next_states, observations, model.rewards[actions, states]
        return next_states, observations, model.outcome_rewards[entries, observations % model.outcome_rewards.shape[1]]
