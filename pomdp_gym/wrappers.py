"""Other observations for an agent: the belief, the previous action too, or the hidden state.

Each view is written once, over a batch, and has a wrapper for single and for vector environments.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from .belief import track_beliefs
from .model import POMDP


class _View:
    space: gym.Space[Any]

    def __init__(self, model: POMDP) -> None:
        self.model = model

    def observe(self, actions: Any, observations: np.ndarray, env: Any) -> np.ndarray:
        """`actions` is None after a reset. The start symbol marks the rows that begin an episode."""
        raise NotImplementedError


class _Belief(_View):
    def __init__(self, model: POMDP) -> None:
        super().__init__(model)
        self.space = gym.spaces.Box(0, 1, (model.n_states,), np.float32)
        self.beliefs: np.ndarray | None = None

    def observe(self, actions: Any, observations: np.ndarray, env: Any) -> np.ndarray:
        self.beliefs = track_beliefs(self.model, self.beliefs, actions, observations)
        return self.beliefs.astype(np.float32)


class _PreviousAction(_View):
    def __init__(self, model: POMDP) -> None:
        super().__init__(model)
        # Not MultiDiscrete, on which sb3-contrib's recurrent policies fail.
        self.size = model.n_observations + model.n_actions + 2
        self.space = gym.spaces.Box(0, 1, (self.size,), np.float32)

    def observe(self, actions: Any, observations: np.ndarray, env: Any) -> np.ndarray:
        none = self.model.n_actions
        previous = np.where(observations == self.model.n_observations, none, none if actions is None else actions)
        places = np.column_stack([observations, self.model.n_observations + 1 + previous])
        vectors = np.zeros((len(places), self.size), np.float32)
        np.put_along_axis(vectors, places, 1, 1)
        return vectors


class _State(_View):
    def __init__(self, model: POMDP) -> None:
        super().__init__(model)
        self.space = gym.spaces.Discrete(model.n_states)

    def observe(self, actions: Any, observations: np.ndarray, env: Any) -> np.ndarray:
        return np.array(_attribute(env, "state"), np.int64, ndmin=1)


def _attribute(env: Any, name: str) -> Any:
    """Gymnasium's sync and async vector environments give a value for each copy."""
    env = env.unwrapped
    return getattr(env, name) if hasattr(env, name) else env.get_attr(name)


def _model_of(env: Any, observation_space: gym.Space[Any]) -> POMDP:
    model = _attribute(env, "model")
    model = model if isinstance(model, POMDP) else model[0]
    if observation_space != gym.spaces.Discrete(model.n_observations + 1):
        raise ValueError("this wrapper needs the environment's own observations; apply it before any that changes them")
    return model


class _Single(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    view_class: type[_View]

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._view = self.view_class(_model_of(env, env.observation_space))
        self.observation_space = self._view.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._view.observe(None, np.array([observation]), self.env)[0], info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self._view.observe(np.reshape(action, 1), np.array([observation]), self.env)[0], *rest


class _Vector(VectorWrapper):
    view_class: type[_View]

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        if env.metadata.get("autoreset_mode") != AutoresetMode.NEXT_STEP:
            raise ValueError("this wrapper needs next-step autoreset; otherwise wrap each single environment")
        self._view = self.view_class(_model_of(env, env.single_observation_space))
        self.single_observation_space = self._view.space
        self.observation_space = batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._view.observe(None, observations, self.env), info

    def step(self, actions: Any) -> Any:
        observations, *rest = self.env.step(actions)
        return self._view.observe(np.asarray(actions), observations, self.env), *rest


class BeliefObservation(_Single):
    """Observe the exact belief: `Box(0, 1, (states,))`."""

    view_class = _Belief


class PreviousAction(_Single):
    """Observe two one-hot vectors, joined: the observation, and the previous action or, in the last place, none."""

    view_class = _PreviousAction


class FullObservability(_Single):
    """Observe the hidden state: `Discrete(states)`."""

    view_class = _State


class VectorBeliefObservation(_Vector):
    """`BeliefObservation` for a vector environment."""

    view_class = _Belief


class VectorPreviousAction(_Vector):
    """`PreviousAction` for a vector environment."""

    view_class = _PreviousAction


class VectorFullObservability(_Vector):
    """`FullObservability` for a vector environment."""

    view_class = _State
