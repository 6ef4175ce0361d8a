"""The paper's three handcrafted strategies."""

from typing import Any

import numpy as np

from ..problems.user_model import ASK, NO_STRESS, STRESS

# The affects that make each strategy confirm an answer.
CONFIRMS_ON = {"sds-hc1": (), "sds-hc2": (STRESS, NO_STRESS), "ads-hc": (STRESS,)}


class HandcraftedAgent:
    """Asks until it hears an answer, then accepts it or, by the affect seen, confirms it.

    A confirmation is accepted on yes; anything else starts again. Its `state` is its last actions, which are the
    tunnel's: ask, confirm for each value, ok for each.
    """

    def __init__(self, n_values: int, confirms_on: tuple[int, ...]) -> None:
        self.n_values, self.confirms_on = n_values, confirms_on

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        yes = n = self.n_values
        previous = ASK if state is None else state
        act, affect = np.divmod(observation, 2)  # the start symbol is neither an answer nor yes
        on_answer = np.where(np.isin(affect, self.confirms_on), 1 + act, 1 + n + act)
        confirming = (previous != ASK) & (previous <= n)
        actions = np.select([(previous == ASK) & (act < n), confirming & (act == yes)], [on_answer, previous + n], ASK)
        return actions, actions
