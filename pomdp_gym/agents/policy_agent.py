"""An agent that tracks the belief and follows a policy."""

from typing import Any

import numpy as np

from ..belief import track_beliefs
from ..checks import indices
from ..slots.belief import SlotsBelief
from ..slots.model import AffectiveSlots


class PolicyAgent:
    """Takes one observation or a batch. `policy` is anything with a `model` and an `action(beliefs)`."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        step = self._in_slots if isinstance(self.policy.model, AffectiveSlots) else self._in_flat_model
        actions, state = step(np.atleast_1d(observation), state)
        return actions.reshape(np.shape(observation) + actions.shape[1:]), state

    def _in_slots(self, observations: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        belief, previous = state or (SlotsBelief(self.policy.model, len(observations)), None)
        belief.update(previous, observations)
        actions = self.policy.action(belief)
        return actions, (belief, actions)

    def _in_flat_model(self, observations: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        """Episodes with the same history share a belief, which is updated once; `owners` has each episode's."""
        model = self.policy.model
        symbols = model.n_observations + 1
        beliefs, actions, owners = state or (None, None, 0)
        observations = indices("observation", observations, symbols)
        histories = owners * (observations != model.n_observations) * symbols + observations
        histories, owners = (
            np.unique(histories, return_inverse=True) if len(histories) > 1 else (histories, np.zeros(1, int))
        )
        parents, observed = np.divmod(histories, symbols)
        if beliefs is not None and actions is not None:
            beliefs, actions = beliefs[parents], actions[parents]
        beliefs = track_beliefs(model, beliefs, actions, observed)
        actions = self.policy.action(beliefs)
        return actions[owners], (beliefs, actions, owners)
