"""Environments that run many episodes as arrays."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..checks import whole_number
from ..interface import Model, States
from ..problems.rapport import AffectiveRapport
from ..problems.tunnel import AffectiveTunnel
from .single import ModelSource, any_model, built_model

NO_LIMIT = 2**32 - 1
Info = dict[str, Any]
# Observations, rewards, terminations, truncations and info.
VectorStep = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]


class POMDPVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `POMDPEnv`, drawing from one generator. With one copy, a seed gives that one's episodes.

    Args:
        autoreset_mode: With `NextStep`, the step after an episode ends resets that copy: it ignores the action, and
            returns the start symbol and a reward of 0. With `SameStep`, the last step already returns the start
            symbol, and `info` has `final_obs` and `final_info`. With `Disabled`, reset with `reset_mask`.
    """

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    build_model: Callable[..., Model] = staticmethod(any_model)

    def __init__(
        self,
        num_envs: int = 1,
        model: ModelSource = None,
        max_episode_steps: int | None = None,
        reveal_state: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        if render_mode is not None:
            raise ValueError('to render, use a single environment or make_vec(..., vectorization_mode="sync")')
        modes = [mode.value for mode in AutoresetMode]
        if autoreset_mode not in (*AutoresetMode, *modes):
            raise ValueError(f"unknown autoreset_mode {autoreset_mode!r}; choose from {', '.join(modes)}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.model = built_model(self.build_model, model, settings)
        self.reveal_state = reveal_state
        # As for gym.make, -1 means no limit.
        limit = NO_LIMIT if max_episode_steps == -1 else max_episode_steps
        if limit is None:
            limit = self.model.step_limit or NO_LIMIT
        self.max_episode_steps = min(whole_number("max_episode_steps", limit, 1), self.model.horizon or NO_LIMIT)
        self.single_action_space = self.model.action_space()
        self.single_observation_space = self.model.observation_space()
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._simulator = self.model.batch_simulator(num_envs)
        self._states: States = None
        self._observations = np.full(num_envs, self.model.n_observations)
        # The narrowest integers are the quickest to count in.
        self._steps = np.zeros(num_envs, np.min_scalar_type(self.max_episode_steps))
        self._ended = np.zeros(num_envs, bool)
        self.last_reward = np.zeros(num_envs)

    @property
    def state(self) -> States:
        """Every copy's hidden state. Restoring it and `np_random` replays, but for the count towards truncation."""
        return self._states

    @state.setter
    def state(self, states: States) -> None:
        self._states = self.model.checked_states(states)
        self._ended = self._simulator.has_ended(self._states)
        self._steps[self._steps >= self.max_episode_steps] = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, Info]:
        """Begin an episode in every copy, or in those that `options["reset_mask"]` marks."""
        rows = reset_mask(options, self.num_envs)
        if rows is not None and self._states is None:
            raise gym.error.ResetNeeded("reset every copy before using reset_mask")
        super().reset(seed=seed)
        self._restart(rows)
        return self._observations.copy(), self._revealed()

    def step(self, actions: Any) -> VectorStep:
        """Take an action in every copy."""
        if self._states is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        fresh = self._ended if self.autoreset_mode is AutoresetMode.NEXT_STEP else None
        if fresh is None and self._ended.any():
            raise gym.error.ResetNeeded('an episode has ended; call reset(options={"reset_mask": ...}) first')
        step = self._simulator.step(self._states, actions, self.np_random, fresh)
        self._states = step.states
        self._observations = step.observations
        self.last_reward = step.rewards.copy()  # some wrappers change rewards in place
        self._steps += 1
        self._steps *= (~self._ended).view(np.uint8)
        truncated = self._steps >= self.max_episode_steps
        self._ended = ended = step.terminated | truncated
        info = self._revealed()
        if self.model.has_success and np.count_nonzero(step.terminated):
            info |= {"is_success": step.succeeded, "_is_success": step.terminated.copy()}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = {
                "final_obs": step.observations,
                "_final_obs": ended,
                "final_info": info,
                "_final_info": ended.copy(),
            }
            self._restart(ended)
            info = self._revealed() | final
        # A copy, as some wrappers work in place, and a masked reset shows these again.
        return self._observations.copy(), step.rewards, step.terminated, truncated, info

    def _restart(self, rows: np.ndarray | None) -> None:
        if rows is None:
            self._states = self._simulator.start(self.num_envs, self.np_random)
            rows = np.ones(self.num_envs, bool)
        else:
            self._states = self._simulator.restart(self._states, rows, self.np_random)
        self._observations = np.where(rows, self.model.n_observations, self._observations)
        self._steps *= ~rows
        self._ended = self._ended & ~rows

    def _revealed(self) -> Info:
        if not self.reveal_state:
            return {}
        return {"state": self.model.encode_states(self._states), "_state": np.ones(self.num_envs, bool)}


def reset_mask(options: dict[str, Any] | None, copies: int) -> np.ndarray | None:
    """The copies that `options` ask to reset; None for all."""
    if not options or "reset_mask" not in options:
        return None
    rows = np.asarray(options["reset_mask"])
    if rows.shape != (copies,) or rows.dtype != bool:
        raise ValueError(f"reset_mask must be an array of {copies} booleans")
    return rows


class AffectiveTunnelVectorEnv(POMDPVectorEnv):
    """`POMDPVectorEnv` over an `AffectiveTunnel`, which takes the other keywords."""

    build_model = AffectiveTunnel


class AffectiveRapportVectorEnv(POMDPVectorEnv):
    """`POMDPVectorEnv` over an `AffectiveRapport`, which takes the other keywords."""

    build_model = AffectiveRapport
