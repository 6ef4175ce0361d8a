"""Renamings that leave a model as it is, so that what is known of one belief holds for several."""

import numpy as np
from scipy import sparse

from ..model import POMDP, Symmetry
from .lookahead import Lookahead

LARGEST_GROUP = 120


def symmetry_group(model: POMDP, lookahead: Lookahead) -> tuple[np.ndarray, np.ndarray]:
    """The new number of each merged state and each action, a row for each renaming; the first changes nothing."""
    size = lookahead.n_states
    group = [tuple(range(size + model.n_actions))]
    generators: list[np.ndarray] = []
    for symmetry in model.symmetries():
        if _holds(model, symmetry):
            states = lookahead.merged_state[symmetry.states[lookahead.representatives]]
            candidate = np.append(states, size + symmetry.actions)
            larger = _generated([*generators, candidate])
            if larger:
                group = larger
                generators.append(candidate)
    table = np.array(group)
    return table[:, :size], table[:, size:] - size


def _holds(model: POMDP, symmetry: Symmetry) -> bool:
    states, actions, observations = symmetry
    moves = sparse.csr_array(model.outcomes[np.add.outer(actions * model.n_states, states).ravel()][:, states])
    tables = model.observation_tables
    emitted = tables[np.ix_(actions[: len(tables)] % len(tables), states, observations)]
    differences = (moves - model.outcomes, emitted - tables, model.rewards[np.ix_(actions, states)] - model.rewards)
    return all(abs(difference).max() < 1e-12 for difference in differences)


def _generated(generators: list[np.ndarray]) -> list[tuple[int, ...]]:
    """Every product of the permutations; nothing if there are too many."""
    group = [tuple(range(len(generators[0])))]
    seen = set(group)
    for member in group:
        products = {tuple(generator[list(member)].tolist()) for generator in generators}
        group += sorted(products - seen)
        seen |= products
        if len(group) > LARGEST_GROUP:
            return []
    return group
