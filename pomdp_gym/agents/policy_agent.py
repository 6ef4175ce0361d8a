"""An agent that tracks the belief and follows a policy."""

from typing import Any

import numpy as np

from ..belief import track_beliefs
from ..policy import Policy


class PolicyAgent:
    """Takes one observation or a batch. Its `state` is the beliefs and the actions just chosen."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        beliefs, previous = state or (None, None)
        beliefs = track_beliefs(self.policy.model, beliefs, previous, np.atleast_1d(observation))
        actions = self.policy.action(beliefs)
        return actions.reshape(np.shape(observation)), (beliefs, actions)
