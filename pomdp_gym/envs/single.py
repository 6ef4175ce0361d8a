"""Environments that run one episode at a time."""

import os
from typing import Any

import gymnasium as gym
import numpy as np

from ..checks import indices
from ..formats.pomdp_reader import read_pomdp
from ..model import POMDP
from ..problems.tiger import tiger
from ..problems.tunnel import AffectiveTunnel
from ..sampler import Sampler
from .rendering import Transcript

UNIFORMS_AT_ONCE = 256
ModelSource = POMDP | str | os.PathLike[str] | None


def as_model(source: ModelSource) -> POMDP:
    return tiger() if source is None else source if isinstance(source, POMDP) else read_pomdp(source)


class POMDPEnv(gym.Env[int, int]):
    """An environment over any model or .pomdp file; by default, the tiger problem.

    Actions: `Discrete(A)`. Observations: `Discrete(O + 1)`, where the last is the start symbol that `reset` returns.
    Rewards are the model's; costs come negated. An episode terminates in a state that no action leaves or is
    rewarded in, and is truncated by `max_episode_steps`.

    `info` is empty, but for `is_success` at termination where the model defines success, and `state` if
    `reveal_state` is set. The hidden state is also `env.unwrapped.state`.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, model: ModelSource = None, reveal_state: bool = False, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose from ansi, human, rgb_array")
        self.model, self.reveal_state, self.render_mode = as_model(model), reveal_state, render_mode
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(self.model.n_actions)
        self.observation_space: gym.Space[Any] = gym.spaces.Discrete(self.model.n_observations + 1)
        self.state: int | None = None
        self._sampler = Sampler(self.model)
        self._uniforms: list[float] = []
        self._drawn_from: Any = None
        self._transcript: Transcript | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
        self.state = self._sampler.start(self._two_uniforms()[0])
        self._transcript = Transcript(self.model) if self.render_mode else None
        return self.model.n_observations, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if (before := self.state) is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        if type(action) is not int or not 0 <= action < self.model.n_actions:
            is_valid = type(action) is np.int64 and 0 <= int(action) < self.model.n_actions
            action = int(action) if is_valid else indices("action", action, self.model.n_actions).item()
        moving, emitting = self._two_uniforms()
        self.state, observation, reward, terminated = self._sampler.step(before, action, moving, emitting)
        info = self._info()
        if terminated and (success := self.model.succeeded(before, action)) is not None:
            info["is_success"] = bool(success)
        if self._transcript:
            lines = self._transcript.add(action, None if terminated else observation, reward)
            if self.render_mode == "human":
                print(lines)
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        """What the agent has done and observed, and the belief that follows; never the hidden state."""
        if self._transcript is None or self.render_mode == "human":
            return None
        return self._transcript.text() if self.render_mode == "ansi" else self._transcript.picture()

    def _two_uniforms(self) -> tuple[float, float]:
        """The generator's next numbers. It is asked for many at once, as each call costs more than a step."""
        if not self._uniforms or self._drawn_from is not self._np_random:
            self._uniforms, self._drawn_from = self.np_random.random(UNIFORMS_AT_ONCE)[::-1].tolist(), self.np_random
        return self._uniforms.pop(), self._uniforms.pop()

    def _info(self) -> dict[str, Any]:
        return {"state": self.state} if self.reveal_state else {}


class AffectiveTunnelEnv(POMDPEnv):
    """`POMDPEnv` over an `AffectiveTunnel`, which takes the other keywords: `p_e`, `n_locations`, ..."""

    def __init__(self, reveal_state: bool = False, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(AffectiveTunnel(**settings), reveal_state, render_mode)
