"""The paper's baselines, the strategies that a model brings, and QMDP as an agent."""

from typing import Any

import numpy as np

from ..interface import Model
from . import Agent
from .policy_agent import PolicyAgent


class RandomAgent:
    """Ignores what it observes."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        self.model = model
        # A child stream, as an environment with the same seed would otherwise draw the same numbers.
        self.generator = np.random.default_rng(seed).spawn(1)[0]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """See `Agent`."""
        return self.model.random_actions(np.shape(observation), self.generator), None


def baseline_names(model: Model) -> list[str]:
    """The baselines that apply: the handcrafted ones know only the dialogues."""
    return sorted(["random", *model.strategies(), "ddn-greedy"], key=lambda name: name == "always-stop")


def make_baseline(name: str, model: Model, seed: int = 0) -> Agent:
    """One of `baseline_names(model)`, or `qmdp`."""
    if name not in ("qmdp", *baseline_names(model)):
        raise ValueError(f"no baseline {name!r} for this model; choose from {', '.join(baseline_names(model))}")
    if name in ("qmdp", "ddn-greedy"):
        return PolicyAgent(model.one_step_policy(optimistic=name == "qmdp"))
    agent: Any = RandomAgent(model, seed) if name == "random" else model.strategies()[name]
    # By these, `evaluate` knows not to give it a belief or a state as if that were an observation.
    agent.observation_space = model.observation_space()
    agent.action_space = model.action_space()
    return agent
