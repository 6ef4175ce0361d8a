"""The many-slot dialogue as a single and a vector environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..checks import indices
from .belief import SlotsBelief
from .model import OK, AffectiveSlots, SlotsState


class _Interface:
    """The spaces, and the tracker behind the summary ones. `copies` is () for a single environment."""

    def __init__(
        self, model: AffectiveSlots, copies: tuple[int, ...], summary_actions: bool, summary_observations: bool
    ) -> None:
        self.model, self.copies = model, copies
        self.summary_actions, self.summary_observations = summary_actions, summary_observations
        self.belief = SlotsBelief(model, *copies) if summary_actions or summary_observations else None
        self.action_space: gym.Space[Any] = gym.spaces.MultiDiscrete(model.action_sizes)
        self.observation_space: gym.Space[Any] = gym.spaces.Discrete(model.n_observations + 1)
        if summary_actions:
            self.action_space = gym.spaces.Discrete(2 * model.n_slots + 2)
        if summary_observations:
            self.observation_space = gym.spaces.Box(0, 1, (2 * model.n_slots + 1,), np.float32)

    def full_actions(self, actions: Any) -> np.ndarray:
        if not self.summary_actions or self.belief is None:
            return self.model.checked(actions, self.copies)
        n = self.model.n_slots
        actions = indices("action", actions, 2 * n + 2)
        if actions.shape != self.copies:
            raise ValueError(f"expected actions of the shape {self.copies}, not {actions.shape}")
        actions = actions.reshape(-1)
        verbs = np.where(actions < 2 * n, actions // n, actions - 2 * n + OK)
        return self.belief.actions(verbs, actions % n).reshape(*self.copies, -1)

    def observe(self, actions: np.ndarray | None, observations: Any) -> Any:
        if self.belief is not None:
            self.belief.update(None if actions is None else np.atleast_2d(actions), np.atleast_1d(observations))
            if self.summary_observations:
                return self.belief.summary().reshape(*self.copies, -1)
        return observations if self.copies else int(observations)


class AffectiveSlotsEnv(gym.Env[Any, Any]):
    """An environment over `AffectiveSlots`, which takes the other keywords: `n_slots`, `n_values`, `p_e`, ...

    Actions: `MultiDiscrete([4, n, m, ..., m])`: ask, confirm, ok or stop; a slot; and a value for every slot.
    Observations: `Discrete(2 * (m + 2) + 1)`: as in the tunnel, about the slot just named, then the start symbol.
    Rewards: -1 a turn, or -2 to confirm a slot that is not stated; ok gives 10n if every value is right, else -10n;
    stop gives -5n. Either ends the episode, with `is_success` in `info`. It is truncated after 100n turns.

    Args:
        summary_actions: Act in `Discrete(2n + 2)`: ask each slot, confirm each slot's likeliest value, ok with the
            likeliest values, stop.
        summary_observations: Observe `SlotsBelief.summary()`, a `Box`.
    """

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        summary_actions: bool = False,
        summary_observations: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        _refuse_rendering(render_mode)
        self.model = AffectiveSlots(**settings)
        self._interface = _Interface(self.model, (), summary_actions, summary_observations)
        self.action_space, self.observation_space = self._interface.action_space, self._interface.observation_space
        self.state: SlotsState | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self._steps = self.model.start(self.np_random, ()), 0
        return self._interface.observe(None, self.model.n_observations), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        action, uniforms = self._interface.full_actions(action), self.np_random.random(5).tolist()
        observation, reward, ended, succeeded = self.model.step(self.state, action, uniforms)
        self._steps += 1
        # A limit given to gym.make is a wrapper's to keep.
        truncated = self._steps >= self.model.step_limit and not (self.spec and self.spec.max_episode_steps)
        info = {"is_success": bool(succeeded)} if ended else {}
        return self._interface.observe(action, observation), float(reward), bool(ended), truncated, info


class AffectiveSlotsVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `AffectiveSlotsEnv` as arrays. The step after an episode ends resets that copy."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        summary_actions: bool = False,
        summary_observations: bool = False,
        render_mode: str | None = None,
        model: AffectiveSlots | None = None,
        **settings: Any,
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        _refuse_rendering(render_mode)
        self.num_envs, self.model = num_envs, model or AffectiveSlots(**settings)
        self.max_episode_steps = np.inf if max_episode_steps == -1 else max_episode_steps or self.model.step_limit
        self._interface = _Interface(self.model, (num_envs,), summary_actions, summary_observations)
        self.single_action_space = self._interface.action_space
        self.single_observation_space = self._interface.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.state: SlotsState | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise ValueError("copies reset themselves when their episode ends; reset_mask is not supported")
        super().reset(seed=seed)
        self.state = self.model.start(self.np_random, (self.num_envs,))
        self._steps, self._ended = np.zeros(self.num_envs, np.int64), np.zeros(self.num_envs, bool)
        return self._interface.observe(None, np.full(self.num_envs, self.model.n_observations)), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if (state := self.state) is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        actions, uniforms = self._interface.full_actions(actions), self.np_random.random((5, self.num_envs))
        observations, rewards, terminated, succeeded = self.model.step(state, actions, uniforms)
        self._steps += 1
        if len(fresh := np.flatnonzero(self._ended)):
            start = self.model.start(self.np_random, fresh.shape)
            state.goals[fresh], state.stated[fresh], state.affect[fresh] = start.goals, start.stated, start.affect
            observations[fresh] = self.model.n_observations
            rewards[fresh] = terminated[fresh] = self._steps[fresh] = 0
        truncated = self._steps >= self.max_episode_steps
        self._ended = terminated | truncated
        info = {"is_success": succeeded & terminated, "_is_success": terminated.copy()} if terminated.any() else {}
        return self._interface.observe(actions, observations), rewards, terminated, truncated, info


def _refuse_rendering(render_mode: str | None) -> None:
    if render_mode is not None:
        raise ValueError("the many-slot environment does not render")
