"""Measuring an agent by simulation."""

import math
from dataclasses import dataclass, field, fields

import numpy as np

from .agents import Agent
from .arenas import Arena, Environment, task_of
from .checks import whole_number

Z_95 = 1.959964
EPISODES_AT_ONCE = 5000
BELIEF_NUMBERS_AT_ONCE = 10_000_000

Interval = tuple[float, float]


@dataclass(frozen=True)
class Result:
    """Means over episodes, with 95% intervals. Returns are rewards: a model's costs come negated.

    Attributes:
        success_rate: None for a model with no notion of success.
        truncated_rate: The share of episodes that were cut off before they ended.
        regret: From `benchmark`: the best known value of such episodes, less `mean_discounted_return`.
        regret_interval: Holds the true regret: it allows for both bounds on the best value, and for sampling.
        changed_rewards: Whether a wrapper changed the rewards, so that there is no regret to give.
        cut_early: Whether a wrapper cut an episode off before the step limit; then there is no regret either.
        returns, discounted_returns: Each episode's.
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
    regret_interval: Interval | None = None
    changed_rewards: bool = False
    cut_early: bool = False
    returns: tuple[float, ...] = field(default=(), repr=False)
    discounted_returns: tuple[float, ...] = field(default=(), repr=False)

    def summary(self) -> dict[str, object]:
        """Every field but the episodes' own returns."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.repr}


def evaluate(
    env: Environment,
    agent: Agent,
    *,
    episodes: int = 10_000,
    seed: int = 0,
    max_steps: int | None = None,
    view: str | None = None,
    deterministic: bool = True,
) -> Result:
    """Simulate an agent in an environment, with all its wrappers, or in a model.

    Args:
        env: An id, a model, a Gymnasium environment, single or vector, or a Stable-Baselines3 `VecEnv`.
        max_steps: By default the environment's limit; for a bare model, where the discount makes the rest negligible.
        view: What the agent observes: `observation`, `belief`, `previous-action` or `state`. By default, what the
            environment shows or, if that does not fit the agent's `observation_space`, the first of these that does.
        deterministic: Passed to the agent's `predict`.
    """
    check_request(episodes, max_steps)
    task = task_of(env)
    model = task.model
    steps = task.steps(max_steps)
    room = max(1, min(EPISODES_AT_ONCE, BELIEF_NUMBERS_AT_ONCE // model.belief_size))
    with task.arena(agent, math.ceil(episodes / math.ceil(episodes / room)), steps, view) as arena:
        seeds = [seed, *[None] * (math.ceil(episodes / arena.size) - 1)]
        outcomes = [_first_episodes(arena, agent, model.discount, steps, one, deterministic) for one in seeds]
    returns, discounted, turns, successes, cut, changed, early = np.hstack(outcomes)[:, :episodes]
    return Result(
        type(agent).__name__,
        episodes,
        *_mean_and_interval(returns),
        *_mean_and_interval(discounted),
        success_rate=float(successes.mean()) if model.has_success else None,
        mean_turns=float(turns.mean()),
        truncated_rate=float(cut.mean()),
        changed_rewards=bool(changed.any()),
        cut_early=bool(early.any()),
        returns=tuple(returns.tolist()),
        discounted_returns=tuple(discounted.tolist()),
    )


def check_request(episodes: int, max_steps: int | None) -> None:
    """Refuse a simulation that could give no interval."""
    if whole_number("episodes", episodes, 0) < 2:
        raise ValueError(f"an interval needs at least 2 episodes, not {episodes}")
    if max_steps is not None:
        whole_number("max_steps", max_steps, 1)


def _first_episodes(
    arena: Arena, agent: Agent, discount: float, steps: int, seed: int | None, deterministic: bool
) -> np.ndarray:
    """Return, discounted return, turns, success, truncation, changed rewards and early truncation, (7, copies).

    Only each copy's first episode counts: taking the first to finish would favour short ones.
    """
    observations = arena.reset(seed)
    totals = np.zeros((7, arena.size))
    running = np.ones(arena.size, bool)
    starts = running.copy()
    ended = ~running
    state = None
    for turn in range(steps):
        actions, state = agent.predict(observations, state=state, episode_start=starts, deterministic=deterministic)
        observations, rewards, paid, terminated, truncated, succeeded = arena.step(actions)
        is_cut = (truncated | (turn == steps - 1)) & ~terminated
        is_changed = abs(rewards - paid) > 1e-6 * abs(paid)  # single precision is no change
        is_early = is_cut & (turn < steps - 1)
        parts = [rewards, discount**turn * rewards, running, succeeded, is_cut, is_changed, is_early]
        totals += running * np.array(parts)
        starts = ended if arena.lags else terminated | truncated
        ended = terminated | truncated
        running &= ~ended
        if not running.any():
            break
    return totals


def _mean_and_interval(samples: np.ndarray) -> tuple[float, Interval]:
    mean = float(samples.mean())
    margin = float(Z_95 * samples.std(ddof=1) / math.sqrt(len(samples)))
    return mean, (mean - margin, mean + margin)
