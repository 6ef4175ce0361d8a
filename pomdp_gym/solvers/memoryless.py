"""The best map from the last observation to an action, by local search on exact values."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np

from ..checks import require_memory
from ..interface import Model
from .lookahead import Lookahead


@dataclass(frozen=True, eq=False)
class MemorylessAgent:
    """`actions` has one for each observation, then one for the start symbol. `value` is its exact discounted reward."""

    actions: np.ndarray
    value: float

    @property
    def observation_space(self) -> gym.Space:
        """The model's own observations."""
        return gym.spaces.Discrete(len(self.actions))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """See `Agent`."""
        return self.actions[observation], None


def best_memoryless(model: Model, restarts: int = 20, seed: int = 0) -> MemorylessAgent:
    """Climbs from each constant map and from `restarts` random ones, changing one observation's action at a time."""
    model = model.flat("the memoryless search")
    if model.horizon:
        raise ValueError("the memoryless search needs an infinite horizon")
    lookahead = Lookahead(model)
    symbols = model.n_observations + 1
    require_memory(8.0 * model.n_actions * symbols * lookahead.n_states**2, "the memoryless search")
    generator = np.random.default_rng(seed)
    starts = [np.full(symbols, action) for action in range(model.n_actions)]
    starts += list(generator.integers(model.n_actions, size=(restarts, symbols)))
    return max((_climb(lookahead, actions) for actions in starts), key=lambda agent: agent.value)


def _climb(lookahead: Lookahead, actions: np.ndarray) -> MemorylessAgent:
    best = _valued(lookahead, actions)
    while True:
        before = best
        for symbol, action in product(range(len(actions)), range(lookahead.n_actions)):
            changed = best.actions.copy()
            changed[symbol] = action
            other = _valued(lookahead, changed)
            if other.value > best.value + 1e-9:
                best = other
        if best is before:
            return best


def _valued(lookahead: Lookahead, actions: np.ndarray) -> MemorylessAgent:
    """The map is a controller with a node for each action that it uses."""
    used, nodes = np.unique(actions, return_inverse=True)
    vectors = lookahead.controller_values(used, np.tile(nodes[:-1], (len(used), 1)))
    return MemorylessAgent(actions, float(vectors[nodes[-1]] @ lookahead.start))
