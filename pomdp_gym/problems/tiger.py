"""The tiger problem of Kaelbling, Littman and Cassandra."""

import numpy as np

from ..model import POMDP


def tiger() -> POMDP:
    """Listen for a tiger behind one of two doors, then open the other."""
    guess = np.full((2, 2), 0.5)
    return POMDP(
        transitions=[np.eye(2), guess, guess],
        observations=np.array([[[0.85, 0.15], [0.15, 0.85]], guess, guess]),
        rewards=[[-1, -1], [-100, 10], [10, -100]],
        discount=0.95,
        state_names=["tiger-left", "tiger-right"],
        action_names=["listen", "open-left", "open-right"],
        observation_names=["hear-left", "hear-right"],
    )
