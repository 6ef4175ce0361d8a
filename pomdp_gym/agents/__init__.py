"""Agents, and the interface that they share."""

from typing import Any, Protocol

import numpy as np


class Agent(Protocol):
    """Stable-Baselines3's `predict`, so that its models, recurrent or not, are agents as they are."""

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, Any]:
        """An action for each of a batch of environments, and the memory to be passed back as `state`.

        `state` is None at first, and `episode_start` marks the rows whose memory must start afresh.
        """
        ...
