"""The baselines and QMDP, for many slots. With one slot, each acts as it does in the flat dialogue."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.handcrafted import Strategy
from ..agents.policy_agent import PolicyAgent
from ..policy import TIE
from ..problems.user_model import ASK
from .actions import OK, STOP, verbs_and_values
from .belief import SlotsBelief

if TYPE_CHECKING:
    from .model import Form


class AlwaysStop:
    """Hands over at once."""

    def __init__(self, model: "Form") -> None:
        self.action = np.array([STOP, 0, *[0] * model.n_slots])

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """See `Agent`."""
        return np.tile(self.action, (*np.shape(observation), 1)), None


class SlotBySlot:
    """Runs a handcrafted strategy on each slot in turn. Its `state` is that strategy's, and its last actions."""

    def __init__(self, model: "Form", strategy: Strategy) -> None:
        self.model = model
        self.strategy = strategy

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """See `Agent`."""
        model = self.model
        sizes = (model.n_values, model.user.n_tones)
        observations = np.atleast_1d(observation)
        memory, actions = state or (None, np.zeros((len(observations), model.n_slots + 2), np.int64))
        actions = actions * (observations != model.n_observations)[:, None]
        chosen, memory = self.strategy.predict(observations, memory)
        verbs, values = verbs_and_values(chosen, *sizes)
        actions[np.arange(len(actions)), 2 + actions[:, 1]] = values
        moves_on = (verbs == OK) & (actions[:, 1] < model.n_slots - 1)
        questions, memory = self.strategy.move_on(memory, moves_on)  # type: ignore[arg-type]
        actions[:, 0] = np.where(moves_on, verbs_and_values(questions, *sizes)[0], verbs)
        actions[:, 1] += moves_on
        return actions.reshape(*np.shape(observation), -1), (memory, actions)


class ForgetfulAgent(PolicyAgent):
    """Follows a policy, but takes the temperament as unknown at each new slot. What it loses is the worth of memory."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """See `Agent`."""
        if state is not None:
            belief, actions = state
            moved = actions[:, 1] != belief.active
            joint = belief.joint.reshape(len(moved), *belief.model.user.mood_shape[:2], -1)
            joint[moved] = joint[moved].mean(2, keepdims=True)
        return super().predict(observation, state)


class OneStepPolicy:
    """Submits when that is worth more than a question and then `future`; else asks about the least certain slot."""

    def __init__(self, model: "Form", future: float) -> None:
        self.model = model
        self.asking = model.rewards["turn"] + model.discount * future

    def action(self, belief: SlotsBelief) -> np.ndarray:
        """An action for each of the belief's dialogues."""
        rewards = self.model.rewards
        submitting = rewards["wrong"] + (rewards["right"] - rewards["wrong"]) * belief.confidence.prod(1)
        return belief.actions(np.where(submitting > self.asking + TIE, OK, ASK), belief.confidence.argmin(1))
