import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pomdp_gym import POMDP, AffectiveTunnel, update_belief
from pomdp_gym.belief import ImpossibleObservation

VALID = {"transitions": [np.eye(2)], "observations": np.eye(2), "rewards": [[0, 1]], "discount": 0.9}


def test_no_part_of_the_package_imports_torch():
    code = "import sys, pomdp_gym.cli.commands; from pomdp_gym import *; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1}, "discount must be at least 0 and below 1"),
        ({"transitions": [[[1, 0], [-0.5, 1.5]]]}, "transition row for action 0 and state 1 has the probability -0.5"),
        ({"transitions": [[[1, 0], [0.5, 0.502]]]}, "transition row for action 0 and state 1 sums to 1.002"),
        ({"transitions": [[[1, 0], [np.nan, 1]]]}, "probability nan"),
        ({"transitions": [[[1, 0]]]}, "square matrix"),
        ({"observations": [[0.2, 0.2], [0, 1]]}, "observation row for action 0 and state 0 sums to 0.4"),
        ({"observations": np.eye(3)}, "observations must have the shape"),
        ({"rewards": [[0, np.inf]]}, "finite"),
        ({"rewards": [0, 1]}, "rewards must have"),
        ({"start": [0.5, 0.6]}, "start belief sums to 1.1"),
        ({"state_names": ["a", "a"]}, "distinct state names"),
    ],
)
def test_an_invalid_model_is_refused_with_the_cause(change, message):
    with pytest.raises(ValueError, match=message):
        POMDP(**VALID | change)


def test_rows_near_one_are_renormalised_without_touching_the_callers_array():
    transitions = np.array([[[0.333, 0.666], [0, 1]]])
    model = POMDP(**VALID | {"transitions": transitions})
    np.testing.assert_allclose(model.transitions[0][0], [1 / 3, 2 / 3])
    assert transitions[0, 0, 0] == 0.333


def test_small_models_are_dense_and_large_ones_sparse(tunnel):
    assert isinstance(tunnel.transitions[0], np.ndarray)
    assert sparse.issparse(AffectiveTunnel(n_locations=8).transitions[0])


def test_rewards_of_outcomes_are_averaged():
    rewards = np.zeros((1, 2, 2, 2))
    rewards[0, 0, 1, 1] = 8
    model = POMDP([[[0.5, 0.5], [0, 1]]], [[1, 0], [0.75, 0.25]], rewards, 0.9)
    assert model.rewards.tolist() == [[1, 0]]
    assert model.terminal.tolist() == [False, True]


@given(seed=st.integers(0, 10_000), states=st.sampled_from([1, 2, 5]))
def test_the_batched_update_is_bayes_rule(random_model, seed, states):
    model, generator = random_model(seed, states), np.random.default_rng(seed)
    beliefs, actions = generator.dirichlet(np.ones(states), 6), generator.integers(3, size=6)
    joint = [
        [
            [
                sum(b[s] * model.transitions[a][s, t] * model.observations[a, t, o] for s in range(states))
                for t in range(states)
            ]
            for o in range(3)
        ]
        for b, a in zip(beliefs, actions, strict=True)
    ]
    observations = np.sum(joint, 2).argmax(1)
    expected = np.array(joint)[np.arange(6), observations]
    updated = update_belief(model, beliefs, actions, observations)
    np.testing.assert_allclose(updated, expected / expected.sum(1, keepdims=True))
    np.testing.assert_allclose(update_belief(model, beliefs[0], actions[0], observations[0]), updated[0])


def test_a_sparse_model_updates_by_the_same_rule():
    model = AffectiveTunnel(n_locations=8)
    expected = model.start @ model.transitions[0].toarray() * model.observations[0, :, 3]
    np.testing.assert_allclose(update_belief(model, model.start, 0, 3), expected / expected.sum())


def test_bad_updates_name_the_cause():
    model = AffectiveTunnel(p_e=0, p_oa=0)
    with pytest.raises(ImpossibleObservation, match="yes_stress is impossible after the action ask"):
        update_belief(model, model.start, 0, 6)
    with pytest.raises(ValueError, match="invalid action -1"):
        update_belief(model, model.start, -1, 0)
    with pytest.raises(ValueError, match="invalid observation 10"):
        update_belief(model, model.start, 0, 10)
    with pytest.raises(ValueError, match="61 entries"):
        update_belief(model, [1.0], 0, 0)
