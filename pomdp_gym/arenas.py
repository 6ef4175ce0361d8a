"""Whatever `evaluate` is given, as batches of episodes: an id, a model, or any single or vector environment."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from . import wrappers
from .agents import Agent
from .envs.vector import NO_LIMIT, POMDPVectorEnv
from .interface import Model
from .slots.envs import AffectiveSlotsVectorEnv

NEGLIGIBLE_WEIGHT = 1e-4
LONGEST_DEFAULT_EPISODE = 10_000
VIEWS = {
    "belief": (wrappers.BeliefObservation, wrappers.VectorBeliefObservation),
    "previous-action": (wrappers.PreviousAction, wrappers.VectorPreviousAction),
    "state": (wrappers.FullObservability, wrappers.VectorFullObservability),
}
# These change nothing that an agent sees or earns, apart from the step limit.
TRANSPARENT = (
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
)
# An id, a `Model`, a Gymnasium environment, single or vector, or a Stable-Baselines3 `VecEnv`.
Environment = Any


class Outcome(NamedTuple):
    """A step of each copy. `paid` is the reward before any wrapper."""

    observations: Any
    rewards: np.ndarray
    paid: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    succeeded: np.ndarray


class Arena(Protocol):
    """Copies of an environment. If it `lags`, a copy shows its next start one step after its episode ends."""

    size: int
    lags: bool

    def reset(self, seed: int | None) -> Any:
        """Begin an episode in every copy."""

    def step(self, actions: Any) -> Outcome:
        """Take an action in every copy."""


@dataclass(frozen=True)
class Task:
    """What an environment amounts to.

    Attributes:
        layers: Its wrappers, outermost first, then the environment itself; none for a bare model.
        limit: Its own step limit, if it has one.
        is_ours: Whether it is this package's, with at most a view, so that the vector environment can stand in.
    """

    model: Model
    layers: list[Any]
    limit: int | None
    is_ours: bool

    def steps(self, max_steps: int | None) -> int:
        """Where episodes are cut off; by default at the limit, or else where the discount makes the rest negligible."""
        model = self.model
        if max_steps is not None:
            return min(max_steps, (None if self.is_ours else self.limit) or max_steps, model.horizon or max_steps)
        if self.limit:
            return self.limit
        return min(model.steps_to_fade(NEGLIGIBLE_WEIGHT), LONGEST_DEFAULT_EPISODE)

    @contextmanager
    def arena(self, agent: Agent, copies: int, steps: int, view: str | None) -> Iterator[Arena]:
        """Where the agent is to play: `copies` stand-ins, or else the environment as it was given."""
        if view not in (None, "observation", *VIEWS):
            raise ValueError(f"unknown view {view!r}; choose from observation, {', '.join(VIEWS)}")
        if self.is_ours:
            yield _VectorArena(self._stand_in(agent, copies, steps, view))
            return
        env = self.layers[0]
        if view is not None:
            raise ValueError("this environment's wrappers decide what the agent observes; leave view out")
        shown = getattr(env, "single_observation_space", env.observation_space)
        wanted = getattr(agent, "observation_space", shown)
        if (type(wanted), wanted.shape) != (type(shown), shown.shape):
            raise ValueError(f"the agent observes {wanted}, but the environment shows {shown}; wrap it as in training")
        with ExitStack() as stack:
            for layer in chain(self.layers, *_inner_layers(self.layers[-1])):
                stack.enter_context(_frozen(layer))
            if isinstance(env, gym.Env):
                yield _SingleArena(env)
            else:
                yield _VectorArena(env) if isinstance(env, VectorEnv) else _BaselinesArena(env)

    def _stand_in(self, agent: Agent, copies: int, steps: int, view: str | None) -> VectorEnv:
        """With the view that is asked for; else the environment's own; else the first that fits the agent."""
        base = self.layers[-1] if self.layers else None
        own = next(filter(None, map(_view_of, self.layers)), "observation")
        own = "belief" if getattr(base, "summary_observations", False) else own
        summarises = getattr(base, "summary_actions", False)
        if hasattr(agent, "action_space"):
            wants_one_number = isinstance(agent.action_space, gym.spaces.Discrete)
            summarises = wants_one_number and bool(self.model.action_space().shape)
        names = [view] if view else list(dict.fromkeys([own, "observation", *VIEWS]))
        for name in names:
            envs: VectorEnv
            if summarises:
                envs = AffectiveSlotsVectorEnv(
                    copies, True, name == "belief", model=self.model, max_episode_steps=steps
                )
            else:
                envs = POMDPVectorEnv(copies, self.model, steps)
            if name in VIEWS and not (summarises and name == "belief"):
                envs = VIEWS[name][1](envs)
            shown = envs.single_observation_space
            if view or getattr(agent, "observation_space", shown) == shown:
                return envs
        space = getattr(agent, "observation_space", None)
        raise ValueError(f"the agent's observation space {space} fits no view of this model: {', '.join(names)}")


def task_of(env: Environment) -> Task:
    """Look through an environment's wrappers."""
    if isinstance(env, Model):
        return Task(env, [], env.step_limit, True)
    if isinstance(env, str):
        try:
            env = gym.make(env if "/" in env else f"pomdp_gym/{env}")
        except gym.error.Error as error:
            raise ValueError(str(error)) from error
    layers = list(_layers(env))
    base = layers[-1]
    model, *others = _of_each_copy(base, "model")
    if not isinstance(model, Model):
        raise ValueError(f"expected a pomdp_gym model, environment or id, not {env!r}")
    if any(other != model for other in others):
        raise ValueError("the copies of this vector environment have different models; score each model on its own")
    limit = _step_limit(layers, model)
    changing = [layer for layer in layers[:-1] if type(layer) not in TRANSPARENT]
    is_ours = type(base).__module__.startswith("pomdp_gym.") and len(changing) <= 1 and all(map(_view_of, changing))
    return Task(model, layers, None if limit == NO_LIMIT else limit, is_ours)


def _layers(env: Environment) -> Iterator[Any]:
    yield env
    if isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield from _layers(env.env)
    elif "venv" in getattr(env, "__dict__", ()):  # one of Stable-Baselines3's wrappers
        yield from _layers(env.venv)


def _view_of(layer: object) -> str | None:
    return next((name for name, classes in VIEWS.items() if type(layer) in classes), None)


def _of_each_copy(base: Any, name: str) -> Sequence[Any]:
    try:
        return base.get_attr(name) if hasattr(base, "get_attr") else [getattr(base, name)]
    except AttributeError:
        return [None]


def _inner_layers(base: Any) -> list[list[Any]]:
    """The layers of each copy that a vector environment holds in this process."""
    return [list(_layers(env)) for env in vars(base).get("envs", ())]


def _step_limit(layers: list[Any], model: Model) -> int:
    """The most steps that an episode can have, or `NO_LIMIT`."""
    base = layers[-1]
    if isinstance(base, POMDPVectorEnv):
        return base.max_episode_steps
    if isinstance(base, gym.Env):
        limits = [layer._max_episode_steps for layer in layers if isinstance(layer, gym.wrappers.TimeLimit)]
    elif _inner_layers(base):
        return max(_step_limit(inner, model) for inner in _inner_layers(base))
    else:
        limits = [max(getattr(spec, "max_episode_steps", None) or NO_LIMIT for spec in _of_each_copy(base, "spec"))]
    return min([*limits, model.step_limit or NO_LIMIT])


@contextmanager
def _frozen(layer: object) -> Iterator[None]:
    """A wrapper that normalises must not learn from an evaluation, nor `VecNormalize` scale its rewards."""
    settings = vars(layer)
    names = ("training", "norm_reward") if "norm_reward" in settings else ("_update_running_mean",)
    saved = {name: settings[name] for name in names if name in settings}
    settings.update(dict.fromkeys(saved, False))
    try:
        yield
    finally:
        settings.update(saved)


class _SingleArena:
    size = 1
    lags = False

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self, seed: int | None) -> Any:
        return self._batch(self.env.reset(seed=seed)[0])

    def step(self, actions: Any) -> Outcome:
        observation, reward, terminated, truncated, info = self.env.step(actions[0])
        parts = (reward, self.env.unwrapped.last_reward, terminated, truncated, info.get("is_success", False))
        return Outcome(self._batch(observation), *(np.array([part]) for part in parts))

    def _batch(self, observation: Any) -> Any:
        space = self.env.observation_space
        if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            empty: Any = create_empty_array(space, 1)
            return concatenate(space, [observation], empty)
        return np.array([observation])


class _VectorArena:
    def __init__(self, envs: Any) -> None:
        self.envs = envs
        self.size = envs.num_envs
        self.mode = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.lags = self.mode == AutoresetMode.NEXT_STEP

    def reset(self, seed: int | None) -> Any:
        return self.envs.reset(seed=seed)[0]

    def step(self, actions: Any) -> Outcome:
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        base = self.envs.unwrapped
        paid = np.asarray(base.get_attr("last_reward") if hasattr(base, "get_attr") else base.last_reward)
        if isinstance(info, list):  # from DictInfoToList
            succeeded = np.array([one.get("final_info", one).get("is_success", False) for one in info])
        else:
            succeeded = info.get("final_info", info).get("is_success", np.zeros(self.size, bool))
        ended = terminated | truncated
        if self.mode == AutoresetMode.DISABLED and ended.any():
            observations = self.envs.reset(options={"reset_mask": ended})[0]
        return Outcome(observations, rewards, paid, terminated, truncated, succeeded)


class _BaselinesArena:
    lags = False

    def __init__(self, envs: Any) -> None:
        self.envs = envs
        self.size = envs.num_envs

    def reset(self, seed: int | None) -> Any:
        if seed is not None:
            self.envs.seed(seed)
        return self.envs.reset()

    def step(self, actions: Any) -> Outcome:
        observations, rewards, ended, infos = self.envs.step(actions)
        truncated = np.array([info.get("TimeLimit.truncated", False) for info in infos])
        succeeded = np.array([info.get("is_success", False) for info in infos])
        paid = np.array(self.envs.get_attr("last_reward"))
        return Outcome(observations, rewards, paid, ended & ~truncated, truncated, succeeded)
