"""The exact Bayes filter."""

import numpy as np
from numpy.typing import ArrayLike

from .checks import indices
from .model import POMDP


class ImpossibleObservation(ValueError):
    """The belief gives the observation no probability."""


def update_belief(model: POMDP, belief: ArrayLike, action: ArrayLike, observation: ArrayLike) -> np.ndarray:
    """The belief after an action and an observation: (states,) with two integers, or (n, states) with two arrays."""
    beliefs = np.asarray(belief, float)
    if beliefs.ndim not in (1, 2) or beliefs.shape[-1] != model.n_states:
        raise ValueError(f"a belief must have {model.n_states} entries, not the shape {beliefs.shape}")
    if not (beliefs >= 0).all():
        raise ValueError("a belief has a probability outside 0 to 1")
    batch = beliefs.reshape(-1, model.n_states)
    actions = np.broadcast_to(indices("action", action, model.n_actions), len(batch))
    observations = np.broadcast_to(indices("observation", observation, model.n_observations), len(batch))
    updated = model.observations[actions, :, observations]
    for taken in np.unique(actions):
        rows = actions == taken
        updated[rows] *= batch[rows] @ model.transitions[taken]
    likelihoods = updated.sum(1, keepdims=True)
    if not likelihoods.all():
        row = int(likelihoods.argmin())
        raise ImpossibleObservation(
            f"the observation {model.observation_names[observations[row]]} is impossible after the action "
            f"{model.action_names[actions[row]]} from this belief" + f" (row {row})" * (beliefs.ndim == 2)
        )
    updated /= likelihoods
    return updated.reshape(beliefs.shape)


def track_beliefs(
    model: POMDP, beliefs: np.ndarray | None, actions: np.ndarray | None, observations: np.ndarray
) -> np.ndarray:
    """Follow a batch of environments: a row whose observation is the start symbol returns to the start belief."""
    tracked = np.tile(model.start, (len(observations), 1))
    if (going := observations != model.n_observations).any():
        if beliefs is None or actions is None:
            raise ValueError(f"an episode must begin with the start symbol, {model.n_observations}")
        tracked[going] = update_belief(model, beliefs[going], actions[going], observations[going])
    return tracked
