"""Collecting the beliefs that an agent can reach."""

import math
from typing import Any

import numpy as np

from .lookahead import Lookahead, belief_keys

LONGEST_WALK = 100
EXPLORATION = 0.35
# Steps tried for each belief wanted, as a small model may have few distinct beliefs.
EFFORT = 4


def gather_beliefs(
    lookahead: Lookahead,
    count: int,
    generator: np.random.Generator,
    guide: tuple[np.ndarray, np.ndarray] | None = None,
    least_walkers: int = 1,
) -> Any:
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
        beliefs /= beliefs.sum(1, keepdims=True)
        found.update(zip(belief_keys(beliefs).tolist(), beliefs.copy(), strict=True))
        if len(found) >= count:
            break
        ended = ~beliefs[:, ~lookahead.terminal].any(1)
        beliefs[ended | (generator.random(walkers) < restart_chance)] = lookahead.start
    return lookahead.as_rows(np.array(list(found.values())))
