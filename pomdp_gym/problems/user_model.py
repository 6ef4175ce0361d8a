"""How the user of the affective dialogue behaves and is perceived, for one question with n possible values.

Acts are answer(v) for each value, yes, no. Questions are ask, then confirm(v) for each value.
"""

import numpy as np

from .factors import Factor

STRESS, NO_STRESS = range(2)
NOT_STATED, STATED = range(2)
ASK = 0


def noisy_copy(size: int, error: float) -> np.ndarray:
    """(size, size): the same value, or with probability `error` any other."""
    return np.where(np.eye(size, dtype=bool), 1 - error, error / (size - 1))


def user_factors(n_values: int, p_gc: float, p_ec: float, p_e: float) -> dict[str, Factor]:
    """The user's next goal, affect, act and grounding."""
    n_acts, goals = n_values + 2, np.arange(n_values)
    yes, no = n_values, n_values + 1
    meant = np.vstack([goals, np.where(goals[:, None] == goals, yes, no)])  # [question, goal]
    said = np.stack([noisy_copy(n_acts, p_e)[meant], np.eye(n_acts)[meant]], axis=2)
    stated = np.array([np.arange(n_acts) < n_values, np.ones(n_acts)], int)  # [grounding, act]
    return {
        "next_goal": Factor(("goal",), noisy_copy(n_values, p_gc)),
        "next_affect": Factor(("affect",), noisy_copy(2, p_ec)),
        "next_act": Factor(("action", "next_goal", "next_affect"), said),
        "next_grounding": Factor(("grounding", "next_act"), np.eye(2)[stated]),
    }


def perception_factors(n_values: int, p_oa: float, p_oe: float) -> dict[str, Factor]:
    """What the system hears and sees of the user."""
    return {
        "observed_act": Factor(("next_act",), noisy_copy(n_values + 2, p_oa)),
        "observed_affect": Factor(("next_affect",), noisy_copy(2, p_oe)),
    }
