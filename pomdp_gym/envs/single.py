"""Environments that run one episode at a time."""

import math
import os
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from ..formats.pomdp_reader import read_pomdp
from ..interface import Model, States
from ..problems.rapport import AffectiveRapport
from ..problems.tiger import tiger
from ..problems.tunnel import AffectiveTunnel
from .rendering import Transcript, Turn, turn_lines

UNIFORMS_AT_ONCE = 256
ModelSource = Model | str | os.PathLike[str] | None


def any_model(model: ModelSource = None, discount: float | None = None, horizon: int | None = None) -> Model:
    """A model or a .pomdp file, by default the tiger problem, with any other discount or horizon."""
    if model is not None and not isinstance(model, Model):
        return read_pomdp(model, discount, horizon)
    model = model or tiger()
    return model if discount is None and horizon is None else model.variant(discount, horizon)


def built_model(build: Callable[..., Model], model: ModelSource, settings: dict[str, Any]) -> Model:
    """The model that an environment is given, or else the one that its id builds from the settings."""
    return build(**settings) if model is None else any_model(model, **settings)


class POMDPEnv(gym.Env[Any, Any]):
    """An environment over any model or .pomdp file; by default, the tiger problem.

    Actions: the model's; `Discrete(A)` for a flat one. Observations: `Discrete(O + 1)`, where the last is the start
    symbol that `reset` returns. Rewards are the model's; costs come negated. An episode terminates in a state that no
    action leaves or is rewarded in, and is truncated by `max_episode_steps` or the model's `step_limit`, if sooner.

    `info` is empty, but for `is_success` at termination where the model defines success, and `state` if
    `reveal_state` is set. The hidden state is also `env.unwrapped.state`; restoring it and `np_random` replays.

    Attributes:
        last_reward: By which `evaluate` tells whether a wrapper has changed the rewards.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}  # noqa: RUF012
    build_model: Callable[..., Model] = staticmethod(any_model)

    def __init__(
        self, model: ModelSource = None, reveal_state: bool = False, render_mode: str | None = None, **settings: Any
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose from ansi, human, rgb_array")
        self.model = built_model(self.build_model, model, settings)
        self.reveal_state = reveal_state
        self.render_mode = render_mode
        self.action_space = self.model.action_space()
        self.observation_space = self.model.observation_space()
        self.state: States = None
        self.last_reward = 0.0
        self._simulator = self.model.single_simulator()
        self._steps_left = self._step_limit = self.model.step_limit or math.inf
        self._uniforms: list[float] = []
        self._used = 0
        self._is_shared = False
        self._turns: list[Turn] = []
        self._transcript: Transcript | None = None

    @property
    def np_random(self) -> np.random.Generator:
        """The generator, just past the numbers that the episodes have used."""
        generator = super().np_random
        unused = len(self._uniforms) - self._used
        if unused:
            generator.bit_generator.advance(-unused)  # type: ignore[attr-defined]
        self._forget_uniforms(is_shared=True)
        return generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = -1
        self._forget_uniforms(is_shared=True)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode."""
        if seed is not None:
            super().reset(seed=seed)
            self._forget_uniforms(is_shared=False)
        self.state = self._simulator.start(self._draw)
        self._steps_left = self._step_limit
        if self.render_mode:
            self._turns = []
            self._transcript = None
        return self.model.n_observations, self._revealed() if self.reveal_state else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action."""
        if self.state is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        self.state, observation, reward, terminated, succeeded = self._simulator.step(self.state, action, self._draw)
        self.last_reward = reward
        self._steps_left -= 1
        info = self._revealed() if self.reveal_state else {}
        if terminated and self.model.has_success:
            info["is_success"] = succeeded
        if self.render_mode:
            self._turns.append(
                (action.tolist() if type(action) is np.ndarray else action, observation, reward, terminated)
            )
            if self.render_mode == "human":
                print(*turn_lines(self.model, self._turns[-1]), sep="\n")
        return observation, reward, terminated, self._steps_left <= 0, info

    def render(self) -> Any:
        """What the agent has done and observed, and the belief that follows; never the hidden state."""
        if self.state is None or self.render_mode in (None, "human"):
            return None
        self._transcript = self._transcript or Transcript(self.model)
        draw = self._transcript.text if self.render_mode == "ansi" else self._transcript.picture
        return draw(self._turns)

    def _draw(self, count: int) -> list[float]:
        """The generator's next numbers. It is asked for many at once, unless someone else holds it."""
        first = self._used
        self._used = last = first + count
        if last <= len(self._uniforms):
            return self._uniforms[first:last]
        ahead = 0 if self._is_shared else UNIFORMS_AT_ONCE
        self._uniforms = self._uniforms[first:] + super().np_random.random(count + ahead).tolist()
        self._used = count
        return self._uniforms[:count]

    def _forget_uniforms(self, is_shared: bool) -> None:
        self._uniforms = []
        self._used = 0
        self._is_shared = is_shared

    def _revealed(self) -> dict[str, Any]:
        return {"state": self.model.encode_states(self.state)}


class AffectiveTunnelEnv(POMDPEnv):
    """`POMDPEnv` over an `AffectiveTunnel`, which takes the other keywords: `p_e`, `n_locations`, ..."""

    build_model = AffectiveTunnel


class AffectiveRapportEnv(POMDPEnv):
    """`POMDPEnv` over an `AffectiveRapport`, which takes the other keywords."""

    build_model = AffectiveRapport
