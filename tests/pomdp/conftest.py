import numpy as np
import pytest

from pomdp_gym import POMDP, AffectiveTunnel


def _random_model(seed, states=4, actions=3, observations=3, reward_axes=2, discount=0.9, costs=False):
    generator = np.random.default_rng(seed)

    def rows(*shape):
        table = generator.random(shape) * (generator.random(shape) < 0.7)
        table[..., generator.integers(shape[-1])] += 0.1
        return table / table.sum(-1, keepdims=True)

    rewards = generator.normal(size=(actions, states, states, observations)[:reward_axes])
    transitions, emitted = rows(actions, states, states), rows(actions, states, observations)
    return POMDP(transitions, emitted, rewards, discount, rows(states), costs=costs)


def _searched_value(model, belief, depth):
    """Exhaustive expectimax, on beliefs scaled by their probability."""
    if depth == 0:
        return 0.0
    return max(
        belief @ model.rewards[action]
        + model.discount
        * sum(_searched_value(model, belief @ matrix * seen, depth - 1) for seen in model.observations[action].T)
        for action, matrix in enumerate(model.transitions)
    )


@pytest.fixture(scope="session")
def searched_value():
    return _searched_value


@pytest.fixture(scope="session")
def random_model():
    return _random_model


@pytest.fixture(scope="session")
def tunnel():
    return AffectiveTunnel(p_e=0.4)
