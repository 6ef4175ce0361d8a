"""The many-slot dialogues as single and vector environments."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from ..checks import indices
from ..envs.single import POMDPEnv
from ..envs.vector import Info, POMDPVectorEnv, VectorStep, reset_mask
from ..envs.views import BeliefView
from ..interface import Model
from ..problems.user_model import ASK
from .actions import CONFIRM, NEXT_TONE, OK, STOP
from .belief import SlotsBelief
from .model import AffectiveRapportSlots, AffectiveSlots


class _Summary(BeliefView):
    """The tracker behind the summary actions and observations."""

    tracker: SlotsBelief

    def __init__(self, model: Model, size: int) -> None:
        super().__init__(model, size, model.action_space(), list)
        form = self.tracker.model
        verbs = np.add.outer(NEXT_TONE * np.arange(form.user.n_tones), [ASK, CONFIRM]).ravel()
        self._verbs = np.append(verbs.repeat(form.n_slots), [OK, STOP])
        self.action_space = gym.spaces.Discrete(len(self._verbs))

    def full_actions(self, actions: Any, copies: tuple[int, ...]) -> np.ndarray:
        actions = indices("action", actions, len(self._verbs))
        if actions.shape != copies:
            raise ValueError(f"expected actions of the shape {copies}, not {actions.shape}")
        actions = actions.reshape(-1)
        return self.tracker.actions(self._verbs[actions], actions % self.tracker.model.n_slots).reshape(*copies, -1)


class AffectiveSlotsEnv(POMDPEnv):
    """`POMDPEnv` over `AffectiveSlots`, which takes the other keywords: `n_slots`, `n_values`, `p_e`, ...

    Actions: `MultiDiscrete([4, n, m, ..., m])`: ask, confirm, ok or stop; a slot; and a value for every slot.
    Observations: `Discrete(2 * (m + 2) + 1)`: as in the tunnel, about the slot just named, then the start symbol.
    Rewards: -1 a turn, or -2 to confirm a slot that is not stated; ok gives 10n if every value is right, else -10n;
    stop gives -5n. Either ends the episode, with `is_success` in `info`. It is truncated after 100n turns.

    Args:
        summary_actions: Act in `Discrete(2n + 2)`: ask each slot, confirm each slot's likeliest value, ok with the
            likeliest values, stop.
        summary_observations: Observe `SlotsBelief.summary()`, a `Box`.
    """

    build_model = AffectiveSlots

    def __init__(self, summary_actions: bool = False, summary_observations: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        self.summary_actions = summary_actions
        self.summary_observations = summary_observations
        self._summary = _Summary(self.model, 1) if summary_actions or summary_observations else None
        if self._summary and summary_actions:
            self.action_space = self._summary.action_space
        if self._summary and summary_observations:
            self.observation_space = self._summary.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """Begin a dialogue."""
        observation, info = super().reset(seed=seed)
        summary = self._summary.restart_one() if self._summary else None
        return summary if self.summary_observations else observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Take a turn."""
        if self._summary is None:
            return super().step(action)
        action = self._summary.full_actions(action, ()) if self.summary_actions else action
        observation, reward, terminated, truncated, info = super().step(action)
        summary = self._summary.advance_one(action, observation, terminated)
        return summary if self.summary_observations else observation, reward, terminated, truncated, info


class AffectiveSlotsVectorEnv(POMDPVectorEnv):
    """`num_envs` copies of `AffectiveSlotsEnv` as arrays."""

    build_model = AffectiveSlots

    def __init__(
        self, num_envs: int = 1, summary_actions: bool = False, summary_observations: bool = False, **settings: Any
    ) -> None:
        super().__init__(num_envs, **settings)
        self.summary_actions = summary_actions
        self.summary_observations = summary_observations
        self._summary = _Summary(self.model, num_envs) if summary_actions or summary_observations else None
        if self._summary and summary_actions:
            self.single_action_space = self._summary.action_space
            self.action_space = batch_space(self.single_action_space, num_envs)
        if self._summary and summary_observations:
            self.single_observation_space = self._summary.space
            self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, Info]:
        """Begin a dialogue in every copy, or in those that `options["reset_mask"]` marks."""
        observations, info = super().reset(seed=seed, options=options)
        summaries = self._summary.restart(reset_mask(options, self.num_envs)) if self._summary else observations
        return summaries if self.summary_observations else observations, info

    def step(self, actions: Any) -> VectorStep:
        """Take a turn in every copy."""
        if self._summary is None:
            return super().step(actions)
        actions = self._summary.full_actions(actions, (self.num_envs,)) if self.summary_actions else actions
        step = super().step(actions)
        summarised = self._summary.follow(np.asarray(actions), step)
        return summarised if self.summary_observations else step


class AffectiveRapportSlotsEnv(AffectiveSlotsEnv):
    """`AffectiveSlotsEnv` over `AffectiveRapportSlots`, with its rewards.

    Verbs 4 and 5 ask and confirm in a warm tone. Summary actions have 2n such questions after the plain ones, and
    summary observations end in the chance that the user is tender.
    """

    build_model = AffectiveRapportSlots  # type: ignore[assignment]


class AffectiveRapportSlotsVectorEnv(AffectiveSlotsVectorEnv):
    """`num_envs` copies of `AffectiveRapportSlotsEnv` as arrays."""

    build_model = AffectiveRapportSlots  # type: ignore[assignment]
