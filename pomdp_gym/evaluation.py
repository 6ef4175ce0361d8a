"""Measuring agents by simulation, beside the best known policy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from .agents import Agent
from .agents.baselines import baseline_names, make_baseline
from .agents.policy_agent import PolicyAgent
from .envs.vector import POMDPVectorEnv
from .model import POMDP
from .policy import Policy
from .solvers.bounds import qmdp
from .solvers.perseus import perseus
from .wrappers import VectorBeliefObservation, VectorFullObservability, VectorPreviousAction

Z_95 = 1.959964
EPISODES_AT_ONCE = 5000
NEGLIGIBLE_WEIGHT = 1e-4
LONGEST_DEFAULT_EPISODE = 10_000
VIEWS = {"belief": VectorBeliefObservation, "previous-action": VectorPreviousAction, "state": VectorFullObservability}

Interval = tuple[float, float]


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


def benchmark(
    env: Any,
    agents: Mapping[str, Agent] | None = None,
    *,
    built_in: Sequence[str] | None = None,
    policy: Policy | None = None,
    episodes: int = 10_000,
    seed: int = 0,
    max_steps: int | None = None,
    view: str | None = None,
) -> list[Result]:
    """Results with regret for Perseus, QMDP and the baselines (or those named in `built_in`), then for `agents`.

    `policy` is the best known; Perseus finds one if it is not given. `view` applies to `agents` only. The other
    arguments are `evaluate`'s.
    """
    model, max_steps = _model_and_horizon(env, max_steps)
    check_request(model, built_in, episodes, max_steps)
    if policy is not None and policy.model != model:
        raise ValueError("the policy was solved for another model")
    best = policy or perseus(model, seed=seed)

    def built(name: str) -> Agent:
        if name in ("perseus", "qmdp"):
            return PolicyAgent(best if name == "perseus" else qmdp(model))
        return make_baseline(name, model, seed)

    entrants: list[tuple[str, Agent, str | None]] = [
        *((name, built(name), None) for name in (agent_names(model) if built_in is None else built_in)),
        *((name, agent, view) for name, agent in (agents or {}).items()),
    ]
    results = []
    for name, agent, seen in entrants:
        result = evaluate(model, agent, episodes=episodes, seed=seed, max_steps=max_steps, view=seen)
        results.append(replace(result, agent=name, regret=float(best.value()) - result.mean_discounted_return))
    return results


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
    model, max_steps = _model_and_horizon(env, max_steps)
    check_request(model, None, episodes, max_steps)
    batches = math.ceil(episodes / EPISODES_AT_ONCE)
    envs = _viewed(POMDPVectorEnv(math.ceil(episodes / batches), model, max_steps), agent, view)
    outcomes = [_first_episodes(envs, agent, model.discount, None if batch else seed) for batch in range(batches)]
    returns, discounted, turns, successes, cut = np.hstack(outcomes)[:, :episodes]
    return Result(
        type(agent).__name__,
        episodes,
        *_mean_and_interval(returns),
        *_mean_and_interval(discounted),
        success_rate=None if model.succeeded(0, 0) is None else float(successes.mean()),
        mean_turns=float(turns.mean()),
        truncated_rate=float(cut.mean()),
    )


def agent_names(model: POMDP) -> list[str]:
    return ["perseus", "qmdp", *baseline_names(model)]


def check_request(model: POMDP, built_in: Sequence[str] | None, episodes: int, max_steps: int | None) -> None:
    """Refuse bad arguments before any time goes into solving."""
    if unknown := [name for name in built_in or () if name not in agent_names(model)]:
        raise ValueError(f"unknown agent {unknown[0]!r}; choose from {', '.join(agent_names(model))}")
    if episodes < 2:
        raise ValueError(f"an interval needs at least 2 episodes, not {episodes}")
    if max_steps is not None and max_steps < 1:
        raise ValueError(f"max_steps must be at least 1, not {max_steps}")


def _model_and_horizon(env: Any, max_steps: int | None) -> tuple[POMDP, int]:
    model = env if isinstance(env, POMDP) else env.unwrapped.model
    if max_steps is None:
        max_steps = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if max_steps is None:
        max_steps = math.ceil(math.log(NEGLIGIBLE_WEIGHT) / math.log(model.discount)) if model.discount else 1
        max_steps = min(max_steps, LONGEST_DEFAULT_EPISODE)
    return model, max_steps


def _viewed(envs: POMDPVectorEnv, agent: Agent, view: str | None) -> VectorEnv[Any, Any, Any]:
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
