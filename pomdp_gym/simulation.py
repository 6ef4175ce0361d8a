"""Measuring an agent by simulation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import VectorEnv

from .agents import Agent
from .envs.vector import POMDPVectorEnv
from .model import POMDP
from .slots.envs import AffectiveSlotsVectorEnv
from .slots.model import AffectiveSlots
from .wrappers import VectorBeliefObservation, VectorFullObservability, VectorPreviousAction

Z_95 = 1.959964
EPISODES_AT_ONCE = 5000
SLOT_VALUES_AT_ONCE = 5_000_000
NEGLIGIBLE_WEIGHT = 1e-4
LONGEST_DEFAULT_EPISODE = 10_000
VIEWS = {"belief": VectorBeliefObservation, "previous-action": VectorPreviousAction, "state": VectorFullObservability}

Interval = tuple[float, float]
Model = POMDP | AffectiveSlots


@dataclass(frozen=True)
class Result:
    """Means over episodes, with 95% intervals. Returns are rewards: a model's costs come negated.

    Attributes:
        success_rate: None for a model with no notion of success.
        truncated_rate: The share of episodes that were cut off before they ended.
        regret: The best known policy's value less `mean_discounted_return`, whose interval it shares.
    """

    agent: str
    episodes: int
    mean_return: float
    return_interval: Interval
    mean_discounted_return: float
    discounted_return_interval: Interval
    success_rate: float | None
    mean_turns: float
    truncated_rate: float
    regret: float | None = None


def evaluate(
    env: Any,
    agent: Agent,
    *,
    episodes: int = 10_000,
    seed: int = 0,
    max_steps: int | None = None,
    view: str | None = None,
) -> Result:
    """Simulate an agent in a model, or in the model of an environment.

    Args:
        max_steps: By default the environment's limit; for a bare model, where the discount makes the rest negligible.
        view: What the agent observes: `observation`, `belief`, `previous-action` or `state`. By default, the first of
            these that fits its `observation_space`, if it has one.
    """
    model, max_steps = model_and_horizon(env, max_steps)
    check_request(episodes, max_steps)
    room = SLOT_VALUES_AT_ONCE // (model.n_slots * model.n_values) if isinstance(model, AffectiveSlots) else episodes
    batches = math.ceil(episodes / max(1, min(EPISODES_AT_ONCE, room)))
    envs = _environments(model, math.ceil(episodes / batches), max_steps, agent, view)
    outcomes = [_first_episodes(envs, agent, model.discount, None if batch else seed) for batch in range(batches)]
    returns, discounted, turns, successes, cut = np.hstack(outcomes)[:, :episodes]
    return Result(
        type(agent).__name__,
        episodes,
        *_mean_and_interval(returns),
        *_mean_and_interval(discounted),
        success_rate=None if isinstance(model, POMDP) and model.succeeded(0, 0) is None else float(successes.mean()),
        mean_turns=float(turns.mean()),
        truncated_rate=float(cut.mean()),
    )


def check_request(episodes: int, max_steps: int | None) -> None:
    if episodes < 2:
        raise ValueError(f"an interval needs at least 2 episodes, not {episodes}")
    if max_steps is not None and max_steps < 1:
        raise ValueError(f"max_steps must be at least 1, not {max_steps}")


def model_and_horizon(env: Any, max_steps: int | None) -> tuple[Model, int]:
    model = env if isinstance(env, Model) else env.unwrapped.model
    if max_steps is None:
        max_steps = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if max_steps is None and isinstance(model, AffectiveSlots):
        max_steps = model.step_limit
    if max_steps is None:
        max_steps = math.ceil(math.log(NEGLIGIBLE_WEIGHT) / math.log(model.discount)) if model.discount else 1
        max_steps = min(max_steps, LONGEST_DEFAULT_EPISODE)
    return model, max_steps


def _environments(
    model: Model, copies: int, max_steps: int, agent: Agent, view: str | None
) -> VectorEnv[Any, Any, Any]:
    envs: VectorEnv[Any, Any, Any]
    options: dict[str, VectorEnv[Any, Any, Any]]
    if isinstance(model, AffectiveSlots):
        summary_actions = isinstance(getattr(agent, "action_space", None), Discrete)
        envs = AffectiveSlotsVectorEnv(copies, max_steps, summary_actions, model=model)
        if view in (None, "observation") and not isinstance(getattr(agent, "observation_space", None), Box):
            return envs
        options = {
            "observation": envs,
            "belief": AffectiveSlotsVectorEnv(copies, max_steps, summary_actions, True, model=model),
        }
    else:
        envs = POMDPVectorEnv(copies, model, max_steps)
        options = {"observation": envs} | {name: wrapper(envs) for name, wrapper in VIEWS.items()}
    if view is None:
        space = getattr(agent, "observation_space", envs.single_observation_space)
        view = next((name for name, option in options.items() if option.single_observation_space == space), None)
        if view is None:
            raise ValueError(f"the agent's observation space {space} fits no view of this model: {', '.join(options)}")
    if view not in options:
        raise ValueError(f"unknown view {view!r}; choose from {', '.join(options)}")
    return options[view]


def _first_episodes(envs: VectorEnv[Any, Any, Any], agent: Agent, discount: float, seed: int | None) -> np.ndarray:
    """Return, discounted return, turns, success and truncation, (5, copies).

    Only each copy's first episode counts: taking the first to finish would favour short ones.
    """
    observations, _ = envs.reset(seed=seed)
    totals, running = np.zeros((5, envs.num_envs)), np.ones(envs.num_envs, bool)
    starts, ended, state, weight = running.copy(), ~running, None, 1.0
    while running.any():
        actions, state = agent.predict(observations, state=state, episode_start=starts, deterministic=True)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        success = info.get("is_success", np.zeros_like(running))
        totals += running * np.array([rewards, weight * rewards, running, success, truncated & ~terminated])
        # A copy that has just ended shows its start symbol one step later.
        starts, ended = ended, terminated | truncated
        running &= ~ended
        weight *= discount
    return totals


def _mean_and_interval(samples: np.ndarray) -> tuple[float, Interval]:
    mean, margin = float(samples.mean()), float(Z_95 * samples.std(ddof=1) / math.sqrt(len(samples)))
    return mean, (mean - margin, mean + margin)
