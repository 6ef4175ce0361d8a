"""Environments that run many episodes as arrays."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..checks import indices
from ..problems.tunnel import AffectiveTunnel
from ..sampler import Sampler
from .single import ModelSource, as_model


class POMDPVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `POMDPEnv`, drawing from one generator.

    The step after an episode ends resets that copy: it ignores the action, and returns the start symbol and a reward
    of 0. With one copy, a seed gives the single environment's episodes.
    """

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        model: ModelSource = None,
        max_episode_steps: int | None = None,
        reveal_state: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        if render_mode is not None:
            raise ValueError('to render, use a single environment or make_vec(..., vectorization_mode="sync")')
        self.num_envs, self.model, self.reveal_state = num_envs, as_model(model), reveal_state
        # As for gym.make, -1 means no limit.
        self.max_episode_steps = 2**31 - 1 if max_episode_steps in (None, -1) else max_episode_steps
        self.single_action_space = gym.spaces.Discrete(self.model.n_actions)
        self.single_observation_space = gym.spaces.Discrete(self.model.n_observations + 1)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.state: np.ndarray | None = None
        self._sampler = Sampler(self.model, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise ValueError("copies reset themselves when their episode ends; reset_mask is not supported")
        super().reset(seed=seed)
        self.state = self._sampler.start(self.np_random.random((2, self.num_envs))[0])
        self._steps, self._ended = np.zeros(self.num_envs, np.int32), np.zeros(self.num_envs, bool)
        return np.full(self.num_envs, self.model.n_observations), self._info(self.state)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if (before := self.state) is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        actions = indices("action", actions, self.model.n_actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"expected {self.num_envs} actions, got the shape {actions.shape}")
        uniforms = self.np_random.random((2, self.num_envs))
        states, observations, rewards, terminated = self._sampler.step(
            before, actions, uniforms[0], uniforms[1], self._ended
        )
        going = ~self._ended
        terminated &= going
        self._steps += 1
        self._steps *= going
        truncated = self._steps >= self.max_episode_steps
        self.state, self._ended = states, terminated | truncated
        info = self._info(states)
        if np.count_nonzero(terminated) and (success := self.model.succeeded(before, actions)) is not None:
            info |= {"is_success": success & terminated, "_is_success": terminated.copy()}
        return observations, rewards, terminated, truncated, info

    def _info(self, states: Any) -> dict[str, Any]:
        return {"state": states.copy(), "_state": np.ones(self.num_envs, bool)} if self.reveal_state else {}


class AffectiveTunnelVectorEnv(POMDPVectorEnv):
    """`POMDPVectorEnv` over an `AffectiveTunnel`, which takes the other keywords."""

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        reveal_state: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(num_envs, AffectiveTunnel(**settings), max_episode_steps, reveal_state, render_mode)
