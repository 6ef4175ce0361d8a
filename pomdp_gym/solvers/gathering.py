"""Collecting the beliefs that an agent can reach."""

import math

import numpy as np

from .lookahead import Beliefs, Choices, Lookahead, belief_keys, normalised

LONGEST_WALK = 100
EXPLORATION = 0.35
# Steps tried for each belief wanted, as a small model may have few distinct beliefs.
EFFORT = 4
DIVERS = 24
# A dive goes on until the discount has fallen to about a fifth.
DIVE_HORIZONS = 1.6
# In a diver's action values, as a share of the gap between the bounds at the start belief.
DIVE_NOISE = 0.03


def gather_beliefs(
    lookahead: Lookahead,
    count: int,
    generator: np.random.Generator,
    guide: tuple[np.ndarray, np.ndarray] | None = None,
    least_walkers: int = 1,
) -> Beliefs:
    """About `count` distinct beliefs from random walks, or from ones that mostly follow `guide`: vectors, actions.

    More walkers are quicker, but stay nearer the start.
    """
    # A walk ends as the discount suggests, so that beliefs are met about as often as they matter.
    restart_chance = max((1 - lookahead.discount) / 2, 1 / LONGEST_WALK)
    walkers = max(least_walkers, math.ceil(count * restart_chance))
    beliefs: np.ndarray = np.tile(lookahead.start, (walkers, 1))
    found: dict[complex, np.ndarray] = {}
    for _ in range(EFFORT * math.ceil(count / walkers)):
        actions = generator.integers(lookahead.n_actions, size=walkers)
        if guide is not None:
            guided = guide[1][(beliefs @ guide[0].T).argmax(1)]
            actions = np.where(generator.random(walkers) < EXPLORATION, actions, guided)
        for action in np.unique(actions):
            rows = np.flatnonzero(actions == action)
            reached = (beliefs[rows] @ lookahead.by_action[action]).reshape(len(rows), -1, lookahead.n_states)
            running = reached.sum(2).cumsum(1)
            observations = (running > generator.random((len(rows), 1)) * running[:, -1:]).argmax(1)
            beliefs[rows] = reached[np.arange(len(rows)), observations]
        beliefs[~beliefs.any(1)] = lookahead.start  # the episode has ended
        beliefs /= beliefs.sum(1, keepdims=True)
        found.update(zip(belief_keys(beliefs).tolist(), beliefs.copy(), strict=True))
        if len(found) >= count:
            break
        beliefs[generator.random(walkers) < restart_chance] = lookahead.start
    return lookahead.as_rows(np.array(list(found.values())))


def dive(lookahead: Lookahead, lower: Choices, upper: Choices, generator: np.random.Generator) -> list[Beliefs]:
    """The beliefs at each step of a few long walks, each of which looks a step ahead with its own degree of optimism.

    They head for rewards so far off that neither chance nor the policy so far would find them.
    """
    beliefs = lookahead.as_rows(np.tile(lookahead.start, (DIVERS, 1)))
    gap = upper.best(beliefs)[1][0] - lower.best(beliefs)[1][0]
    optimism = generator.random((DIVERS, 1))
    levels = []
    for _ in range(min(LONGEST_WALK, math.ceil(DIVE_HORIZONS / (1 - lookahead.discount)))):
        levels.append(beliefs)
        count = beliefs.shape[0]
        branches, reached = lookahead.successors(beliefs)
        low, high = (lookahead.action_values(beliefs, branches, side.best(reached)[1]) for side in (lower, upper))
        actions = (low + optimism * (high - low) + DIVE_NOISE * gap * generator.gumbel(size=low.shape)).argmax(1)
        chances = np.bincount(branches, reached @ np.ones(lookahead.n_states), low.size * lookahead.n_observations)
        choices = np.arange(count) * lookahead.n_actions + actions
        running = chances.reshape(low.size, -1)[choices].cumsum(1)
        observations = (running > generator.random((count, 1)) * running[:, -1:]).argmax(1)
        going = running[:, -1] > 0
        if not going.any():
            break
        rows = branches.searchsorted(choices * lookahead.n_observations + observations)[going]
        beliefs = normalised(reached[rows])[1]
        optimism = optimism[going]
    return levels
