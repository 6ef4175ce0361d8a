"""The paper's five baselines, and QMDP as an agent."""

from typing import Any

import numpy as np

from ..model import POMDP
from ..policy import Policy
from ..problems.tunnel import AffectiveTunnel
from ..slots import baselines as slots
from ..slots.model import AffectiveSlots
from ..solvers.bounds import qmdp
from . import Agent
from .handcrafted import CONFIRMS_ON, HandcraftedAgent
from .policy_agent import PolicyAgent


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


def baseline_names(model: POMDP | AffectiveSlots) -> list[str]:
    """The baselines that apply: the handcrafted ones know only the dialogues."""
    if isinstance(model, AffectiveSlots):
        return list(slots.NAMES)
    return ["random", *(CONFIRMS_ON if isinstance(model, AffectiveTunnel) else ()), "ddn-greedy"]


def make_baseline(name: str, model: POMDP | AffectiveSlots, seed: int = 0) -> Agent:
    if name not in ("qmdp", *baseline_names(model)):
        raise ValueError(f"no baseline {name!r} for this model; choose from {', '.join(baseline_names(model))}")
    if isinstance(model, AffectiveSlots):
        return slots.make_slots_baseline(name, model, seed)
    if name == "random":
        return RandomAgent(model, seed)
    if name in CONFIRMS_ON and isinstance(model, AffectiveTunnel):
        return HandcraftedAgent(model.n_locations, CONFIRMS_ON[name])
    greedy = Policy(model, model.rewards, np.arange(model.n_actions), {"solver": name})
    return PolicyAgent(qmdp(model) if name == "qmdp" else greedy)
