"""Other observations for an agent: the belief, the previous action too, or the hidden state."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from .envs.vector import Info, VectorStep, reset_mask
from .envs.views import BeliefView, PreviousActionView, StateView, View
from .interface import Model


def _check_observations(model: Model, space: gym.Space) -> None:
    if space != model.observation_space():
        raise ValueError("this wrapper needs the environment's own observations; apply it before any that changes them")


class _Single(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    view_class: type[View]

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._model: Model = env.get_wrapper_attr("model")
        _check_observations(self._model, env.observation_space)
        self._view = self.view_class(self._model, 1, env.action_space, self._read_state)
        self.observation_space = self._view.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        return self._view.restart_one(), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._view.advance_one(action, observation, terminated), reward, terminated, truncated, info

    def _read_state(self) -> Any:
        return self._model.encode_states(self.unwrapped.state)  # type: ignore[attr-defined]


class _Vector(VectorWrapper):
    view_class: type[View]

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        base: Any = env.unwrapped
        self._base = base
        # Gymnasium's sync and async vector environments give a value for each copy.
        self._is_native = hasattr(self._base, "model")
        self._model: Model = base.model if self._is_native else base.get_attr("model")[0]
        _check_observations(self._model, env.single_observation_space)
        self._view = self.view_class(self._model, env.num_envs, env.single_action_space, self._read_states)
        self.single_observation_space = self._view.space
        self.observation_space = batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, Info]:
        rows = reset_mask(options, self.num_envs)  # first, as Gymnasium takes it out of `options`
        _, info = self.env.reset(seed=seed, options=options)
        return self._view.restart(rows), info

    def step(self, actions: Any) -> VectorStep:
        return self._view.follow(np.asarray(actions), self.env.step(actions))

    def _read_states(self) -> Any:
        if self._is_native:
            return self._model.encode_states(self._base.state)
        return [self._model.encode_states(state) for state in self._base.get_attr("state")]


class BeliefObservation(_Single):
    """Observe the exact belief, `Box(0, 1, (states,))`; with many slots, the tracker's summary."""

    view_class = BeliefView


class PreviousAction(_Single):
    """Observe one-hot vectors, joined: the observation, and the previous action or, in the last place, none."""

    view_class = PreviousActionView


class FullObservability(_Single):
    """Observe the hidden state: `Discrete(states)`; with many slots, `MultiDiscrete`."""

    view_class = StateView


class VectorBeliefObservation(_Vector):
    """`BeliefObservation` for a vector environment."""

    view_class = BeliefView


class VectorPreviousAction(_Vector):
    """`PreviousAction` for a vector environment."""

    view_class = PreviousActionView


class VectorFullObservability(_Vector):
    """`FullObservability` for a vector environment."""

    view_class = StateView
