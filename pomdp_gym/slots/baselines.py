"""The paper's baselines and QMDP, for many slots. With one slot, each acts as it does in the tunnel."""

from typing import Any

import numpy as np

from ..agents import Agent
from ..agents.handcrafted import CONFIRMS_ON, HandcraftedAgent
from ..agents.policy_agent import PolicyAgent
from ..policy import TIE
from ..problems.user_model import ASK, REWARDS
from .belief import SlotsBelief
from .model import CONFIRM, OK, STOP, AffectiveSlots

NAMES = ["random", *CONFIRMS_ON, "ddn-greedy", "always-stop"]


class FixedOdds:
    """Draws its verb from `odds`, and its slot and values uniformly."""

    def __init__(self, model: AffectiveSlots, odds: list[int], seed: int) -> None:
        self.model, self.chances = model, np.array(odds) / sum(odds)
        self.generator = np.random.default_rng(seed).spawn(1)[0]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        sizes = self.model.action_sizes
        actions = self.generator.integers(sizes, size=(*np.shape(observation), len(sizes)))
        actions[..., 0] = self.generator.choice(len(self.chances), np.shape(observation), p=self.chances)
        return actions, None


class SlotBySlot:
    """Runs a handcrafted strategy on each slot in turn. Its `state` is that strategy's, and its last actions."""

    def __init__(self, model: AffectiveSlots, strategy: HandcraftedAgent) -> None:
        self.model, self.strategy = model, strategy

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        model, observations = self.model, np.atleast_1d(observation)
        previous, actions = state or (None, np.zeros((len(observations), model.n_slots + 2), np.int64))
        actions = actions * (observations != model.n_observations)[:, None]
        chosen, _ = self.strategy.predict(observations, previous)
        accepted, last = chosen > model.n_values, actions[:, 1] == model.n_slots - 1
        actions[np.arange(len(actions)), 2 + actions[:, 1]] = (chosen - 1) % model.n_values
        actions[:, 0] = np.where(accepted, np.where(last, OK, ASK), np.where(chosen == ASK, ASK, CONFIRM))
        actions[:, 1] += accepted & ~last
        return actions.reshape(*np.shape(observation), -1), (np.where(accepted, ASK, chosen), actions)


class OneStepPolicy:
    """Submits when that is worth more than a question and then `future`; else asks about the least certain slot."""

    def __init__(self, model: AffectiveSlots, future: float) -> None:
        self.model, self.asking = model, REWARDS["turn"] + model.discount * future

    def action(self, belief: SlotsBelief) -> np.ndarray:
        right, wrong = self.model.rewards["right"], self.model.rewards["wrong"]
        submit = wrong + (right - wrong) * belief.confidence.prod(1) > self.asking + TIE
        return belief.actions(np.where(submit, OK, ASK), belief.confidence.argmin(1))


def make_slots_baseline(name: str, model: AffectiveSlots, seed: int) -> Agent:
    if name == "random":
        return FixedOdds(model, [1, model.n_values, model.n_values, 1], seed)
    if name == "always-stop":
        return FixedOdds(model, [verb == STOP for verb in range(STOP + 1)], seed)
    if name in CONFIRMS_ON:
        return SlotBySlot(model, HandcraftedAgent(model.n_values, CONFIRMS_ON[name]))
    # QMDP expects to see the state after one more turn, and so to submit the right form.
    return PolicyAgent(OneStepPolicy(model, model.rewards["right"] if name == "qmdp" else 0.0))
