"""Values when the state is visible: QMDP, and Markov chains."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..checks import require_memory
from ..interface import Model
from ..policy import Policy

if TYPE_CHECKING:
    from ..model import POMDP

LARGEST_DENSE_CHAIN = 250


def qmdp(model: Model) -> Policy:
    """Act as if the state would be visible from the next step on. Its value is an upper bound, not what it earns."""
    model = model.flat("solving by QMDP")
    if model.horizon:
        return _qmdp_by_step(model, model.horizon)
    states = np.arange(model.n_states)
    actions = model.rewards.argmax(0)
    while True:  # policy iteration, which is exact at any discount
        chain = model.outcomes[actions * model.n_states + states]
        values = discounted_values(chain, model.rewards[actions, states], model.discount)
        vectors = _backed_up(model, values)
        better = vectors.max(0) > vectors[actions, states] + 1e-11 * abs(values).max()
        if not better.any():
            return Policy(model, vectors, np.arange(model.n_actions), {"solver": "qmdp"})
        actions = np.where(better, vectors.argmax(0), actions)


def _qmdp_by_step(model: "POMDP", horizon: int) -> Policy:
    require_memory(16.0 * horizon * model.rewards.size, f"a horizon of {horizon:,}")
    layers = [model.rewards]
    for _ in range(horizon - 1):
        layers.append(_backed_up(model, layers[-1].max(0)))
    steps, actions = np.divmod(np.arange(horizon * model.n_actions), model.n_actions)
    return Policy(model, np.vstack(layers[::-1]), actions, {"solver": "qmdp"}, steps)


def _backed_up(model: "POMDP", values: np.ndarray) -> np.ndarray:
    return model.rewards + model.discount * (model.outcomes @ values).reshape(model.rewards.shape)


def discounted_values(chain: sparse.sparray, rewards: np.ndarray, discount: float) -> np.ndarray:
    """The exact values of a Markov chain with rewards."""
    if len(rewards) <= LARGEST_DENSE_CHAIN:
        return np.linalg.solve(np.eye(len(rewards)) - discount * chain.toarray(), rewards)
    from scipy.sparse.linalg import spsolve  # takes longer to import than a small model takes to solve

    return spsolve(sparse.csc_array(sparse.eye_array(len(rewards)) - discount * chain), rewards)
