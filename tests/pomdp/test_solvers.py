import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pomdp_gym import POMDP, AffectiveTunnel, PolicyAgent, evaluate, perseus, qmdp, solve, upper_bound
from pomdp_gym.problems.tiger import tiger
from pomdp_gym.solvers import lookahead
from pomdp_gym.solvers.perseus import PAPER_SETTINGS


@settings(max_examples=15)
@given(seed=st.integers(0, 10_000))
def test_the_bounds_enclose_the_value_from_exhaustive_search(random_model, searched_value, seed):
    model = random_model(seed, actions=2, observations=2, discount=0.3)
    exact, tail = searched_value(model, model.start, 6), 0.3**6 / 0.7 * abs(model.rewards).max()
    lower, upper = perseus(model, n_beliefs=100).value(), upper_bound(model, 100)
    assert exact - tail - 0.002 <= lower <= exact + tail
    assert exact - tail <= upper <= qmdp(model).value() + 1e-9
    assert lower <= upper + 1e-9


def test_the_tiger_is_solved_and_its_bound_is_tight():
    policy = perseus(tiger())
    assert policy.value() == pytest.approx(19.371, abs=0.002)
    assert upper_bound(tiger()) == pytest.approx(19.371, abs=0.002)
    assert policy.info["stopped"] == "converged"
    assert policy.action([[0.5, 0.5], [0.999, 0.001]]).tolist() == [0, 2]
    assert qmdp(tiger()).value() == pytest.approx(189)


def test_the_sparse_path_finds_the_same_values(tunnel, monkeypatch):
    dense = solve(tunnel, 600, n_beliefs=200)
    monkeypatch.setattr(lookahead, "ALWAYS_DENSE_ENTRIES", 0)
    monkeypatch.setattr(lookahead, "DENSE_SHARE", 2)
    assert not lookahead.Lookahead(tunnel).is_dense
    found = solve(tunnel, 600, n_beliefs=200)
    assert (found.policy.value(), found.bound) == pytest.approx((dense.policy.value(), dense.bound), abs=0.01)


def test_the_users_last_act_is_merged_away(tunnel):
    assert lookahead.Lookahead(tunnel).n_states == 13


def test_a_seed_repeats_and_more_iterations_never_hurt(tunnel):
    policies = [perseus(tunnel, seed=3, max_iterations=count) for count in (1, 3, 8, 8)]
    assert [policy.info["stopped"] for policy in policies] == ["iterations"] * 4
    assert (np.diff([policy.value() for policy in policies]) >= 0).all()
    np.testing.assert_array_equal(policies[2].vectors, policies[3].vectors)


def test_a_run_out_of_time_returns_a_bound_that_it_earns(tunnel):
    policy = perseus(tunnel, time_limit=1e-9)
    assert policy.info["stopped"] == "time"
    assert evaluate(tunnel, PolicyAgent(policy), episodes=2000).discounted_return_interval[1] >= policy.value()


def test_the_papers_setting_keeps_its_beliefs_fixed(tunnel):
    policy = perseus(tunnel, **PAPER_SETTINGS)
    assert policy.info["beliefs"] <= 1000
    assert policy.value() == pytest.approx(5.486, abs=0.01)


def test_a_discount_near_one_converges():
    # Alternating earns 1 a step, which no single action does.
    swap = [[[0, 1], [0, 1]], [[1, 0], [1, 0]]]
    policy = perseus(POMDP(swap, np.eye(2), np.eye(2), 0.99999, [1, 0]), max_iterations=100)
    assert policy.value() == pytest.approx(100_000)


def test_a_reward_that_random_walks_never_reach_is_found():
    # Only claiming at the corridor's far end pays; anywhere else it ends the episode with nothing.
    length = 30
    forward, claim = np.eye(length + 1, k=1), np.zeros((length + 1, length + 1))
    forward[-1, -1] = claim[:, -1] = 1
    rewards = np.zeros((2, length + 1))
    rewards[0, length - 1] = 1
    model = POMDP([claim, forward], np.eye(length + 1), rewards, 0.99, np.eye(length + 1)[0])
    assert perseus(model).value() == pytest.approx(0.99 ** (length - 1))


def test_a_larger_tunnel_earns_what_it_reports():
    model = AffectiveTunnel(n_locations=6, p_e=0.4)
    policy = perseus(model, n_beliefs=200, max_iterations=15)
    assert evaluate(model, PolicyAgent(policy), episodes=2000).discounted_return_interval[1] >= policy.value() > 3


@pytest.mark.parametrize("name", ["n_beliefs", "time_limit", "max_iterations", "tolerance"])
def test_settings_must_be_positive(name):
    with pytest.raises(ValueError, match=name):
        perseus(tiger(), **{name: 0})
