"""The paper's five baselines."""

from typing import Any

import numpy as np

from ..model import POMDP
from ..policy import Policy
from ..problems.tunnel import AffectiveTunnel
from ..problems.user_model import ASK, NO_STRESS, STRESS
from . import Agent
from .policy_agent import PolicyAgent

# The affects that make each handcrafted strategy confirm an answer.
_CONFIRMS_ON = {"sds-hc1": (), "sds-hc2": (STRESS, NO_STRESS), "ads-hc": (STRESS,)}


class RandomAgent:
    """Uniform over the actions."""

    def __init__(self, model: POMDP, seed: int = 0) -> None:
        self.n_actions = model.n_actions
        # A child stream, as an environment with the same seed would otherwise draw the same numbers.
        self.generator = np.random.default_rng(seed).spawn(1)[0]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        return self.generator.integers(self.n_actions, size=np.shape(observation)), None


class HandcraftedAgent:
    """Asks until it hears an answer, then accepts it or, by the affect seen, confirms it.

    A confirmation is accepted on yes; anything else starts again. Its `state` is its last actions.
    """

    def __init__(self, model: AffectiveTunnel, confirms_on: tuple[int, ...]) -> None:
        self.model, self.confirms_on = model, confirms_on

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        model, yes = self.model, self.model.n_locations
        previous = ASK if state is None else state
        act, affect = np.divmod(observation, 2)  # the start symbol is neither an answer nor yes
        on_answer = np.where(np.isin(affect, self.confirms_on), model.confirm(act), model.ok(act))
        confirmed = previous - model.confirm(0)
        actions = np.select(
            [(previous == ASK) & (act < yes), (confirmed >= 0) & (confirmed < yes) & (act == yes)],
            [on_answer, model.ok(confirmed)],
            ASK,
        )
        return actions, actions


def baseline_names(model: POMDP) -> list[str]:
    """The baselines that apply: the handcrafted ones know only the tunnel."""
    return ["random", *(_CONFIRMS_ON if isinstance(model, AffectiveTunnel) else ()), "ddn-greedy"]


def make_baseline(name: str, model: POMDP, seed: int = 0) -> Agent:
    if name == "random":
        return RandomAgent(model, seed)
    if name == "ddn-greedy":
        return PolicyAgent(Policy(model, model.rewards, np.arange(model.n_actions), {"solver": name}))
    if name in _CONFIRMS_ON and isinstance(model, AffectiveTunnel):
        return HandcraftedAgent(model, _CONFIRMS_ON[name])
    raise ValueError(f"no baseline {name!r} for this model; choose from {', '.join(baseline_names(model))}")
