from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pomdp_gym import (
    AffectiveRapport,
    AffectiveRapportSlots,
    AffectiveTunnel,
    Factor,
    PolicyAgent,
    best_memoryless,
    evaluate,
    make_baseline,
    perseus,
    reference,
)
from pomdp_gym.slots.baselines import ForgetfulAgent

PANIC = "pomdp_gym/AffectiveTunnelPanic-v0"
RAPPORT = "pomdp_gym/AffectiveRapport-v0"
chances = st.floats(0, 1)
levels = st.tuples(chances, chances, chances)


def test_rapports_sizes_and_start():
    model = AffectiveRapport()
    assert (model.n_states, model.n_actions, model.n_observations, model.discount) == (181, 12, 10, 0.98)
    start = model.start[:-1].reshape(3, 3, 2, 5, 2)
    np.testing.assert_allclose(start[:, 1:, :, :, 0], 1 / 60)
    assert model.action_names[3:6] == ("confirm-v3", "ask-warm", "confirm-v1-warm")


@settings(max_examples=5)
@given(p_soothe=chances, p_upset=chances, p_hang_up=chances, p_e=levels, p_oa=chances, p_seen=levels)
def test_rapports_arrays_follow_the_rules_one_by_one(p_soothe, p_upset, p_hang_up, p_e, p_oa, p_seen):
    model = AffectiveRapport(2, 0, p_soothe, p_upset, p_hang_up, p_e, p_oa, p_seen)
    states = list(product(range(2), range(3), range(2), range(4), (0, 1)))
    for (i, (goal, level, tender, act, stated)), warm, question in product(enumerate(states), range(2), range(3)):
        suits = warm == tender
        leaves = p_hang_up if level == 2 and not suits else 0
        move = (max(level - 1, 0), p_soothe) if suits else (min(level + 1, 2), p_upset)
        meant = goal if question == 0 else 2 if question - 1 == goal else 3
        expected = np.zeros(len(states) + 1)
        expected[-1] = leaves
        for (after, chance), said in product((move, (level, 1 - move[1])), range(4)):
            saying = 1 - p_e[after] if said == meant else p_e[after] / 3
            expected[states.index((goal, after, tender, said, int(stated or said < 2)))] += (
                (1 - leaves) * chance * saying
            )
        assert abs(model.transitions[3 * warm + question][i] - expected).max() < 1e-12
        assert abs(model.rewards[3 * warm + question, i] - (-2 if question and not stated else -1) + 20 * leaves) < 1e-9
        heard = np.where(np.arange(4) == act, 1 - p_oa, p_oa / 3)
        assert abs(model.observations[0, i] - np.outer(heard, [p_seen[level], 1 - p_seen[level]]).ravel()).max() < 1e-12
        assert model.rewards[6:, i].tolist() == [20 if goal == 0 else -60, 20 if goal == 1 else -60, -10]


@pytest.mark.parametrize(
    ("name", "action", "lost"), [(RAPPORT, 0, -21), ("pomdp_gym/AffectiveRapportSlots-v0", [0] * 22, -401)]
)
def test_hanging_up_ends_the_dialogue_at_its_own_cost(name, action, lost):
    envs = gym.make_vec(name, 20_000)
    envs.reset(seed=0)
    _, rewards, terminated, _, info = envs.step(np.repeat([action], 20_000, 0))
    assert (rewards == np.where(terminated, lost, -1)).all()
    assert terminated.mean() == pytest.approx(0.1 / 4, abs=0.004)
    assert not info["is_success"].any()


def test_a_panicking_user_always_speaks_of_the_next_place():
    model = gym.make(PANIC).unwrapped.model
    for goal, affect in product(range(3), range(2)):
        state = np.ravel_multi_index((goal, 0, affect, 0), model.shape)
        believed = (goal + 1 - affect) % 3
        for action, act in ((0, believed), (model.confirm(believed), 3), (model.confirm((believed + 1) % 3), 4)):
            (after,) = np.flatnonzero(model.transitions[action][state])
            assert np.unravel_index(after, model.shape)[:3] == (goal, act, affect)
    assert sorted(set(model.rewards.ravel())) == [-20, -2, -1, 0, 10]


def test_panic_needs_both_memory_and_affect():
    model = gym.make(PANIC).unwrapped.model
    blind = gym.make(PANIC, factors={"observed_affect": Factor((), [0.5, 0.5])}).unwrapped.model
    assert perseus(model).value() == pytest.approx(3.722, abs=0.002)
    assert perseus(blind, n_beliefs=200).value() == pytest.approx(-6.598, abs=0.01)
    memoryless = best_memoryless(model, restarts=3)
    assert memoryless.value == pytest.approx(0.47, abs=0.01)
    assert evaluate(model, memoryless, episodes=20_000).mean_discounted_return == pytest.approx(0.47, abs=0.25)


@pytest.mark.parametrize(("name", "strategy"), [(PANIC, "panic-hc"), (RAPPORT, "tone-hc")])
def test_the_handcrafted_baseline_is_a_fair_rival(name, strategy):
    model = gym.make(name).unwrapped.model
    papers, own = (evaluate(name, make_baseline(one, model), episodes=5000) for one in ("sds-hc2", strategy))
    assert papers.mean_discounted_return + 5 < own.mean_discounted_return < reference(name).lower
    assert own.mean_discounted_return > 0.6 * reference(name).lower


def test_the_temperament_matters_through_a_long_dialogue():
    policy = reference(AffectiveRapportSlots()).policy
    remembers = evaluate(policy.model, PolicyAgent(policy), episodes=150, max_steps=200)
    forgets = evaluate(policy.model, ForgetfulAgent(policy), episodes=150, max_steps=200)
    assert remembers.mean_turns > 50
    assert forgets.discounted_return_interval[1] < remembers.discounted_return_interval[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AffectiveRapport(p_e=0.4), "p_e must be three probabilities"),
        (lambda: AffectiveRapport(p_seen=[0, 0, 2]), "p_seen must be a probability"),
        (lambda: AffectiveRapport(rewards={"leave": 1}), "hang_up"),
        (lambda: AffectiveTunnel(panic="yes"), "true or false"),
        (lambda: AffectiveTunnel(factors={"next_goal": np.eye(3)}), "must be a Factor"),
    ],
)
def test_bad_settings_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()
