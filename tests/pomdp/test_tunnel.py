from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pomdp_gym import AffectiveTunnel, Factor, PolicyAgent, evaluate, make_baseline, perseus
from pomdp_gym.solving import bound_policy

BASELINES = ("random", "sds-hc1", "sds-hc2", "ads-hc", "ddn-greedy")
# p_oa = p_oe, p_e, the best known value (from SARSOP), then the baselines' values.
REFERENCE = [
    (0, 0, 8.500, -5.106, 8.500, 7.075, 7.787, 8.50),
    (0, 0.1, 7.967, -5.097, 7.967, 6.808, 7.552, 7.96),
    (0, 0.4, 6.532, -5.072, 6.036, 5.373, 6.300, 6.04),
    (0, 0.8, 3.586, -5.045, 2.292, 1.377, 2.959, 3.58),
    (0.1, 0, 7.428, -5.106, 7.428, 6.523, 6.995, 7.43),
    (0.1, 0.1, 6.915, -5.097, 6.915, 6.198, 6.682, 6.92),
    (0.1, 0.4, 5.486, -5.072, 5.093, 4.601, 5.217, 5.09),
    (0.1, 0.8, 2.149, -5.045, 1.695, 0.742, 1.932, 2.13),
    (0.3, 0, 5.225, -5.106, 4.927, 4.631, 4.809, 4.93),
    (0.3, 0.1, 4.858, -5.097, 4.479, 4.175, 4.386, 4.48),
    (0.3, 0.4, 3.287, -5.072, 2.948, 2.306, 2.788, 2.95),
    (0.3, 0.8, 0.324, -5.045, 0.324, -1.113, 0.009, 0.29),
]
chances = st.floats(0, 1)


def test_sizes():
    model = AffectiveTunnel()
    assert (model.n_states, model.n_actions, model.n_observations) == (61, 8, 10)
    assert np.flatnonzero(model.terminal).tolist() == [60]
    assert np.count_nonzero(model.start) == 30


@settings(max_examples=10)
@given(n=st.integers(2, 3), p_gc=chances, p_ec=chances, p_e=chances, p_oa=chances, p_oe=chances)
def test_the_arrays_follow_the_rules_one_by_one(n, p_gc, p_ec, p_e, p_oa, p_oe):
    model = AffectiveTunnel(n, p_gc, p_ec, p_e, p_oa, p_oe)
    states = list(product(range(n), range(n + 2), ("stress", "calm"), (False, True)))
    expected = np.zeros((n + 1, len(states), len(states)))
    for question, (i, (goal, _, affect, stated)), (j, after) in product(
        range(n + 1), enumerate(states), enumerate(states)
    ):
        new_goal, act, new_affect, new_stated = after
        meant = new_goal if question == 0 else n if new_goal == question - 1 else n + 1
        slip = p_e if new_affect == "stress" else 0
        expected[question, i, j] = (
            (1 - p_gc if new_goal == goal else p_gc / (n - 1))
            * (1 - p_ec if new_affect == affect else p_ec)
            * (1 - slip if act == meant else slip / (n + 1))
            * (new_stated == (stated or act < n))
        )
    np.testing.assert_allclose(np.array(model.transitions)[: n + 1, :-1, :-1], expected, atol=1e-12)
    assert (np.array(model.transitions)[n + 1 :, :, -1] == 1).all()
    for i, (goal, act, affect, stated) in enumerate(states):
        seen = [
            (1 - p_oa if heard == act else p_oa / (n + 1)) * (1 - p_oe if look == affect else p_oe)
            for heard, look in product(range(n + 2), ("stress", "calm"))
        ]
        np.testing.assert_allclose(model.observations[0, i], seen, atol=1e-12)
        oks = [10 if place == goal else -10 for place in range(n)]
        assert model.rewards[:, i].tolist() == [-1, *[-1 if stated else -2] * n, *oks, -5]


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"noise {row[0]}, p_e {row[1]}")
def test_perseus_and_the_baselines_reach_the_reference_values(row):
    noise, p_e, best, *values = row
    model = AffectiveTunnel(p_e=p_e, p_oa=noise, p_oe=noise)
    policy = perseus(model, n_beliefs=300, tolerance=0.01)
    assert policy.value() == pytest.approx(best, abs=0.01)
    assert policy.value() <= bound_policy(policy, 50).bound + 1e-9
    agents = [PolicyAgent(policy), *(make_baseline(name, model) for name in BASELINES)]
    for name, agent, value in zip(("perseus", *BASELINES), agents, (best, *values), strict=True):
        result = evaluate(model, agent, episodes=10_000, max_steps=100)
        margin = result.discounted_return_interval[1] - result.mean_discounted_return
        # Twice the 95% margin, as 72 means are compared; ddn-greedy's reference is itself simulated.
        allowed = 2 * margin + (0.02 if name == "ddn-greedy" else 0.001)
        assert result.mean_discounted_return == pytest.approx(value, abs=allowed), name


def test_affect_can_depend_on_the_goal():
    stressed_at_v1 = Factor(("next_goal",), [[0.9, 0.1], [0.2, 0.8], [0.2, 0.8]])
    model = AffectiveTunnel(factors={"next_affect": stressed_at_v1})
    after = (model.start @ model.transitions[0])[:-1].reshape(model.shape).sum((1, 3))
    np.testing.assert_allclose(after[:, 0] / after.sum(1), [0.9, 0.2, 0.2])


def test_perception_can_depend_on_the_action():
    table = np.array([np.full((5, 5), 0.2), np.eye(5), np.eye(5), np.eye(5)])
    model = AffectiveTunnel(p_oe=0, factors={"observed_act": Factor(("action", "next_act"), table)})
    assert model.observations[0, 0, 0] == pytest.approx(0.2)
    assert model.observations[1, 0, 0] == 1


def test_rewards_can_be_replaced():
    assert AffectiveTunnel(rewards={"wrong": -50}).rewards.min() == -50
    table = np.arange(8 * 61).reshape(8, 61)
    assert (AffectiveTunnel(rewards=table).rewards == table).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"p_e": 1.5}, "p_e must be a probability"),
        ({"p_oa": "0,1"}, "p_oa must be a probability"),
        ({"n_locations": 1}, "at least 2"),
        ({"n_locations": 100_000}, "GB of memory"),
        ({"rewards": {"bonus": 1}}, "turn, early_confirm, stop, right, wrong"),
        ({"factors": {"mood": None}}, "choose from next_goal"),
        ({"factors": {"next_goal": Factor(("weather",), np.eye(3))}}, "cannot have the parent 'weather'"),
        ({"factors": {"next_goal": Factor(("next_act",), np.full((5, 3), 1 / 3))}}, "cycle"),
        ({"factors": {"next_goal": Factor(("goal",), np.eye(2))}}, r"shape \(3, 3\)"),
        ({"factors": {"next_goal": Factor(("goal",), np.ones((3, 3)))}}, r"row \[0\] of next_goal sums to 3"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        AffectiveTunnel(**settings)
