import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from pomdp_gym import POMDP, AffectiveRapport, AffectiveTunnel, Factor, PolicyAgent, evaluate, perseus, qmdp, solve
from pomdp_gym.problems.tiger import tiger
from pomdp_gym.solvers import perseus as search
from pomdp_gym.solvers.bounds import BoundGraph
from pomdp_gym.solvers.interpolation import split_beliefs
from pomdp_gym.solvers.lookahead import Lookahead
from pomdp_gym.solvers.symmetry import symmetry_group

seeds = st.integers(0, 10_000)


def exact_values(model, steps):
    """For two states, the best value of 1, 2, ... steps, by backups on a grid so fine that it loses under 0.0001."""
    grid = np.vstack([np.linspace([0, 1], [1, 0], 501), model.start])
    vectors = np.zeros((1, 2))
    for _ in range(steps):
        plans = np.repeat(model.rewards[:, None], len(grid), 1)
        for plan, moves, emitted in zip(plans, model.transitions, model.observations, strict=True):
            for seen in emitted.T:
                futures = model.discount * vectors @ (moves * seen).T
                plan += futures[(grid @ futures.T).argmax(1)]
        vectors = np.unique(plans[(plans * grid).sum(2).argmax(0), np.arange(len(grid))], axis=0)
        yield (vectors @ model.start).max()


def guessing_game(seed, discount, ends):
    """Two states that drift, which can be listened to or bet on. Knowing them is worth much, unlike in most models."""
    generator = np.random.default_rng(seed)
    drift, error = generator.uniform(0, 0.2), generator.uniform(0.1, 0.4)
    moves = np.array([[1 - drift, drift], [drift / 2, 1 - drift / 2]])
    emitted = np.array([[[1 - error, error], [error, 1 - error]], *np.full((2, 2, 2), 0.5)])
    rewards = np.array([[-0.1, -0.1], [1, -3], [-3, 1]]) + generator.normal(0, 0.05, (3, 2)) + generator.normal()
    start = generator.dirichlet([3, 3])
    if not ends:
        return POMDP([moves] * 3, emitted, rewards, discount, start), None
    # A chance of ending at each step is the same as a lower discount.
    leaking = np.block([[0.9 * moves, np.full((2, 1), 0.1)], [np.eye(3)[2:]]])
    model = POMDP([leaking] * 3, emitted[:, [0, 1, 0]], np.pad(rewards, ((0, 0), (0, 1))), discount, [*start, 0])
    return model, POMDP([moves] * 3, emitted, rewards, 0.9 * discount, start)


@settings(max_examples=8)
@given(seed=seeds, ends=st.booleans(), effort=st.sampled_from([1, 30]))
def test_both_bounds_hold_the_exact_value_at_any_effort(seed, ends, effort):
    model, twin = guessing_game(seed, 0.8, ends)
    exact = list(exact_values(twin or model, 60))
    solution = solve(model, 10 * effort, n_beliefs=50, max_iterations=effort)
    assert solution.policy.value() - 1e-4 <= exact[-1] <= solution.bound + 1e-4
    assert effort == 1 or solution.gap < 0.01
    for steps in (1, 4, 9):
        assert exact[steps - 1] <= solution.graph.truncated(steps, steps) + 1e-9


@settings(max_examples=12)
@given(seed=seeds, horizon=st.integers(1, 5), width=st.sampled_from([1, 1000]), discount=st.sampled_from([0.7, 1]))
def test_a_finite_horizon_is_bounded_and_with_room_exact(random_model, searched_value, seed, horizon, width, discount):
    model = random_model(seed, actions=2, observations=2).variant(discount, horizon)
    exact = searched_value(model, model.start, horizon)
    solution = solve(model, n_beliefs=width, tolerance=1e-9)
    assert solution.policy.value() - 1e-6 <= exact <= solution.bound + 1e-6 <= qmdp(model).value() + 2e-6
    assert width == 1 or solution.gap < 1e-5


def test_a_policy_for_a_horizon_acts_by_the_step():
    model = tiger().variant(discount=1, horizon=3)
    policy = perseus(model)
    assert policy.value() == pytest.approx(2.72)
    assert [policy.action([0.92, 0.08], step) for step in (0, 2)] == [0, 2]
    result = evaluate(model, PolicyAgent(policy), episodes=20_000)
    assert result.mean_turns == 3
    assert result.mean_return == pytest.approx(2.72, abs=0.4)
    with pytest.raises(ValueError, match="within the horizon"):
        policy.action(model.start, 3)


@settings(max_examples=12)
@given(seed=seeds, stages=st.integers(1, 12), closes_small=st.booleans())
def test_a_policy_stopped_early_never_claims_more_than_its_next_step_backs(random_model, seed, stages, closes_small):
    """V <= HV at every belief is what makes acting on the vectors earn their value."""
    model = random_model(seed, states=5, discount=0.95)
    with pytest.MonkeyPatch.context() as patch:
        if not closes_small:
            patch.setattr(search, "controller_floor", lambda *_: None)
        policy = perseus(model, n_beliefs=30, max_iterations=stages, seed=seed)
    for belief in np.random.default_rng(seed).dirichlet([0.3] * 5, 50):
        action = policy.action(belief)
        following = belief @ model.transitions[action] * model.observations[action].T
        backed_up = belief @ model.rewards[action] + model.discount * policy.value(following).sum()
        assert policy.value(belief) <= backed_up + 1e-7


@settings(max_examples=20)
@given(seed=seeds, states=st.integers(2, 7))
def test_splits_add_up_and_match_a_linear_programming_solver(seed, states):
    generator = np.random.default_rng(seed)
    rows = generator.random((36, states)) * (generator.random((36, states)) < 0.8)
    rows[np.arange(36), generator.integers(states, size=36)] += 0.1
    beliefs, known = np.split(rows / rows.sum(1, keepdims=True), [4])
    gains = generator.normal(size=len(known))
    weights, rest = split_beliefs(sparse.csr_array(beliefs), sparse.csr_array(known), gains, np.full(4, 1e-6))
    assert weights.min() >= 0 and rest.min() >= 0
    np.testing.assert_allclose(weights @ known + rest, beliefs, atol=1e-10)
    np.testing.assert_allclose(
        weights @ gains, [-optimize.linprog(-gains, known.T, one).fun for one in beliefs], atol=1e-5
    )


@pytest.mark.parametrize(
    ("model", "size"),
    [
        (AffectiveTunnel(), 6),
        (AffectiveTunnel(panic=True), 3),
        (AffectiveRapport(), 12),
        (AffectiveTunnel(factors={"next_affect": Factor(("next_goal",), [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])}), 1),
    ],
)
def test_only_the_symmetries_that_hold_are_used(model, size):
    assert len(symmetry_group(model, Lookahead(model))[0]) == size


def test_the_bound_closes_in_on_a_noisy_tunnel_and_never_rises(tunnel):
    graph = BoundGraph(tunnel)
    vectors = perseus(tunnel, n_beliefs=200).vectors[:, graph.lookahead.representatives]
    bounds = [graph.bound]
    for beliefs in (30, 100, 400):
        assert graph.improve(vectors, 0.001, beliefs) == "size"
        bounds.append(graph.bound)
    assert bounds == sorted(bounds, reverse=True)
    assert 5.486 < bounds[-1] < 5.486 + 0.05


def test_a_huge_sparse_model_is_solved_without_a_dense_matrix():
    model = POMDP([sparse.eye_array(100_000)], np.ones((100_000, 1)), np.ones((1, 100_000)), 0.9)
    solution = solve(model)
    assert (solution.policy.value(), solution.bound) == pytest.approx((10, 10))


def test_a_model_that_starts_at_its_end_is_worth_nothing():
    for horizon in (None, 3):
        solution = solve(POMDP([np.eye(1)], np.eye(1), [[0]], 0.9, horizon=horizon))
        assert (solution.policy.value(), solution.bound) == (0, 0)
