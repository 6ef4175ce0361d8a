"""Other observations for an agent. Each follows one environment or a batch, and `wrappers` put it around either."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from ..interface import Model
from .vector import Info, VectorStep


class View(ABC):
    """What each of `size` copies shows.

    Args:
        actions: One copy's space.
        read_states: Gives the copies' encoded hidden states.
    """

    space: gym.Space

    def __init__(self, model: Model, size: int, actions: gym.Space, read_states: Callable[[], Any]) -> None:
        self.model = model
        self.size = size
        self.read_states = read_states
        self._prepare(actions)

    @abstractmethod
    def _prepare(self, actions: gym.Space) -> None:
        """Set `space`, and any memory."""

    @abstractmethod
    def restart(self, rows: np.ndarray | None) -> np.ndarray:
        """What the batch shows once those rows, or all, have been reset."""

    @abstractmethod
    def advance(
        self, actions: np.ndarray, observations: np.ndarray, ended: np.ndarray, info: Info | None
    ) -> np.ndarray:
        """What it shows after a step. The start symbol marks a new episode. `info` is given if copies have moved on."""

    @abstractmethod
    def restart_one(self) -> Any:
        """`restart` for a single environment."""

    @abstractmethod
    def advance_one(self, action: Any, observation: int, ended: bool) -> Any:
        """`advance` for a single environment."""

    def follow(self, actions: np.ndarray, step: VectorStep) -> VectorStep:
        """A vector environment's step with this view's observations, in any autoreset mode."""
        observations, rewards, terminated, truncated, info = step
        if "final_obs" not in info:
            return self.advance(actions, observations, terminated, None), rewards, terminated, truncated, info
        rows = info["_final_obs"]
        observations = observations.copy()
        observations[rows] = info["final_obs"][rows]
        final = self.advance(actions, observations, terminated, info["final_info"])
        return self.restart(rows), rewards, terminated, truncated, info | {"final_obs": final}


class BeliefView(View):
    """The model's tracker, which also learns from whether the episode has ended."""

    def _prepare(self, actions: gym.Space) -> None:
        if actions != self.model.action_space():
            raise ValueError("the belief needs the environment's own actions; use summary_observations=True")
        self.tracker = self.model.tracker(self.size)
        self._start = self.model.tracker().summary()[0]
        self.space = gym.spaces.Box(0, 1, self._start.shape, np.float32)

    def restart(self, rows: np.ndarray | None) -> np.ndarray:
        """See `View`."""
        self.tracker.reset(slice(None) if rows is None else rows)
        return self.tracker.summary()

    def advance(
        self, actions: np.ndarray, observations: np.ndarray, ended: np.ndarray, info: Info | None
    ) -> np.ndarray:
        """See `View`."""
        self.tracker.update(actions, observations, ended)
        return self.tracker.summary()

    def restart_one(self) -> np.ndarray:
        """See `View`."""
        self.tracker.reset(slice(None))
        return self._start.copy()

    def advance_one(self, action: Any, observation: int, ended: bool) -> np.ndarray:
        """See `View`."""
        return self.tracker.update_one(action, observation, ended)


class PreviousActionView(View):
    """One-hot: the observation, each part of the previous action, and a last place for no action yet."""

    def _prepare(self, actions: gym.Space) -> None:
        self._is_discrete = isinstance(actions, gym.spaces.Discrete)
        sizes = np.atleast_1d(actions.n if isinstance(actions, gym.spaces.Discrete) else actions.nvec)  # type: ignore[attr-defined]
        self._first = self.model.n_observations + 1
        self._offsets = self._first + sizes.cumsum() - sizes
        self._start = np.zeros(self._first + sizes.sum() + 1, np.float32)
        self._start[[self.model.n_observations, -1]] = 1
        self._places = np.empty((self.size, 1 + len(sizes)), int)
        self._start_places = np.append(self.model.n_observations, np.full(len(sizes), len(self._start) - 1))
        # Not MultiDiscrete, on which sb3-contrib's recurrent policies fail.
        self.space = gym.spaces.Box(0, 1, self._start.shape, np.float32)

    def restart(self, rows: np.ndarray | None) -> np.ndarray:
        """See `View`."""
        self._places[slice(None) if rows is None else rows] = self._start_places
        shown = np.zeros((self.size, len(self._start)), np.float32)
        np.put_along_axis(shown, self._places, 1, 1)
        return shown

    def advance(
        self, actions: np.ndarray, observations: np.ndarray, ended: np.ndarray, info: Info | None
    ) -> np.ndarray:
        """See `View`."""
        self._places[:, 0] = observations
        self._places[:, 1:] = self._offsets + actions.reshape(self.size, -1)
        return self.restart(np.flatnonzero(observations == self.model.n_observations))

    def restart_one(self) -> np.ndarray:
        """See `View`."""
        return self._start.copy()

    def advance_one(self, action: Any, observation: int, ended: bool) -> np.ndarray:
        """See `View`."""
        shown = np.zeros(len(self._start), np.float32)
        shown[observation] = 1
        shown[(self._first if self._is_discrete else self._offsets) + action] = 1
        return shown


class StateView(View):
    """The hidden state."""

    def _prepare(self, actions: gym.Space) -> None:
        self.space = self.model.state_space()

    def restart(self, rows: np.ndarray | None) -> np.ndarray:
        """See `View`."""
        return np.asarray(self.read_states(), np.int64)

    def advance(
        self, actions: np.ndarray, observations: np.ndarray, ended: np.ndarray, info: Info | None
    ) -> np.ndarray:
        """See `View`."""
        if info is not None and "state" not in info:
            raise ValueError("with same-step autoreset, showing an episode's last state needs reveal_state=True")
        return self.restart(None) if info is None else info["state"]

    def restart_one(self) -> Any:
        """See `View`."""
        return self.restart(None)[()]

    def advance_one(self, action: Any, observation: int, ended: bool) -> Any:
        """See `View`."""
        return self.restart_one()
