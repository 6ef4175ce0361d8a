"""An agent that tracks the belief and follows a policy."""

import copy
from typing import Any

import numpy as np

from ..interface import Tracker
from ..policy import BeliefPolicy


class PolicyAgent:
    """Takes one observation or a batch. Its `state` is the model's tracker and its actions."""

    def __init__(self, policy: BeliefPolicy) -> None:
        self.policy = policy
        self.action_space = policy.model.action_space()
        self.observation_space = policy.model.observation_space()

    def predict(
        self,
        observation: Any,
        state: tuple[Tracker, np.ndarray] | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, tuple[Tracker, np.ndarray]]:
        """See `Agent`."""
        observations = np.atleast_1d(observation)
        tracker, previous = state or (self.policy.model.tracker(len(observations)), None)
        tracker = copy.copy(tracker)  # so that a flat model's earlier state can be used again
        tracker.update(previous, observations)
        actions = tracker.choose(self.policy)
        return actions.reshape(np.shape(observation) + actions.shape[1:]), (tracker, actions)
