import hashlib
import json
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO

import pomdp_gym
from pomdp_gym import AffectiveRapport, AffectiveRapportSlots, AffectiveSlots, AffectiveTunnel, Factor, SlotsBelief
from pomdp_gym.cli import main
from pomdp_gym.slots.summary import summary_model

SLOTS = "pomdp_gym/AffectiveSlots-v0"
NAMES = ("p_gc", "p_ec", "p_e", "p_oa", "p_oe")
PARAMETERS = st.fixed_dictionaries(dict.fromkeys(NAMES, st.sampled_from([0.01, 0.2, 0.7])))
NOISY = {"p_gc": 0.2, "p_ec": 0.3, "p_e": 0.5, "p_oa": 0.2, "p_oe": 0.1}


def as_slot_action(question):
    return [int(question > 0), 0, max(question - 1, 0)]


@given(parameters=PARAMETERS, n=st.integers(2, 4), seed=st.integers(0, 1000))
def test_one_slots_tracker_is_the_tunnels_filter(parameters, n, seed):
    tunnel, belief = AffectiveTunnel(n, **parameters), SlotsBelief(AffectiveSlots(1, n, **parameters))
    flat = tunnel.start
    for question, observation in np.random.default_rng(seed).integers([n + 1, 2 * n + 4], size=(5, 2)):
        chance = flat @ tunnel.transitions[question] @ tunnel.observations[question, :, observation]
        flat = pomdp_gym.update_belief(tunnel, flat, question, observation)
        assert belief.update([as_slot_action(question)], [observation])[0] == pytest.approx(chance)
        np.testing.assert_allclose(
            belief.joint[0], flat[:-1].reshape(tunnel.shape).sum(1).transpose(1, 2, 0), atol=1e-12
        )


def test_one_slots_environment_draws_as_the_tunnel_does():
    size, flat_actions, slot_actions = 200_000, (2, 0, 1, 5), ([1, 0, 1], [0, 0, 0], [1, 0, 0], [2, 0, 1])
    tunnel = gym.make_vec("pomdp_gym/AffectiveTunnel-v0", size, **NOISY)
    slots, histograms = gym.make_vec(SLOTS, size, n_slots=1, n_values=3, **NOISY), []
    for envs, actions in ((tunnel, flat_actions), (slots, slot_actions)):
        envs.reset(seed=0)
        steps = [envs.step(np.repeat([action], size, 0)) for action in actions]
        assert [step[2].mean() for step in steps] == [0, 0, 0, 1] and set(steps[0][1]) == {-2}
        # Each pair of an observation and what follows it.
        cells = [20 * steps[turn][0] + steps[turn + 1][0] + 10 * (steps[turn + 1][1] > -2) for turn in range(3)]
        histograms.append([np.bincount(cell, minlength=200) / size for cell in cells])
    np.testing.assert_allclose(*histograms, atol=0.002)


@pytest.mark.parametrize(("error", "p_e", "best"), [(0, 0, 8.5), (0, 0.8, 3.586), (0.1, 0.4, 5.486), (0.3, 0.4, 3.287)])
def test_one_slots_policy_earns_the_tunnels_best_known_value(error, p_e, best):
    model = AffectiveSlots(1, 3, p_e=p_e, p_oa=error, p_oe=error)
    policy = pomdp_gym.perseus(model, n_beliefs=300, tolerance=0.01)
    low, high = pomdp_gym.evaluate(
        model, pomdp_gym.PolicyAgent(policy), episodes=50_000, max_steps=25
    ).discounted_return_interval
    assert policy.value() == pytest.approx(best, abs=0.02) and low - 0.02 <= best <= high + 0.02


def test_the_summary_of_many_values_earns_at_least_what_it_promises():
    model = AffectiveSlots(1, 30, p_gc=0.05, p_e=0.4, p_oa=0.3)
    policy = pomdp_gym.perseus(model, n_beliefs=300, tolerance=0.05)
    low, high = pomdp_gym.evaluate(model, pomdp_gym.PolicyAgent(policy), episodes=20_000).discounted_return_interval
    assert low - 0.1 < policy.value() < high
    assert summary_model(model).n_states == summary_model(AffectiveSlots(50, 5000)).n_states


def test_one_slots_baselines_earn_the_tunnels_values():
    exact = {
        "random": -5.072,
        "sds-hc1": 5.093,
        "sds-hc2": 4.601,
        "ads-hc": 5.217,
        "ddn-greedy": 5.09,
        "always-stop": -5,
    }
    model = AffectiveSlots(1, 3, p_e=0.4)
    for name, value in exact.items():
        result = pomdp_gym.evaluate(model, pomdp_gym.make_baseline(name, model), episodes=80_000, max_steps=40)
        assert result.mean_discounted_return == pytest.approx(value, abs=0.06)


def test_rewards_scale_with_the_form_and_grounding_is_per_slot():
    env = gym.make(SLOTS, n_slots=4, n_values=7, p_e=0, p_oa=0)
    env.reset(seed=0)
    goals = env.unwrapped.state.goals.tolist()
    assert env.unwrapped.model.discount**4 == pytest.approx(0.95)
    steps = [env.step([verb, slot, *goals]) for verb, slot in ((0, 2), (1, 2), (1, 3), (2, 0))]
    assert [step[0] // 2 for step in steps[:3]] == [goals[2], 7, 7]
    assert [step[1] for step in steps] == [-1, -1, -2, 40] and steps[-1][2:] == (True, False, {"is_success": True})
    for action, reward in (([2, 0, *goals[:3], (goals[3] + 1) % 7], -40), ([3, 0, *goals], -20)):
        env.reset(seed=0)
        assert env.step(action)[1:] == (reward, True, False, {"is_success": False})
    for action in ([0, 4, *goals], [0, -1, *goals], [0, 0], [0.5, 0, *goals]):
        with pytest.raises(ValueError, match="an action"):
            env.step(action)


@pytest.mark.parametrize("summary", [False, True])
def test_the_environments_keep_gymnasiums_contract_and_train_with_ppo(summary):
    settings = {"summary_actions": summary, "summary_observations": summary, "n_slots": 2, **NOISY}
    env, envs = gym.make(SLOTS, **settings), gym.make_vec(SLOTS, 1, **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
    for seed in range(20):
        env.action_space.seed(seed)
        single, vector = (env.reset(seed=seed)[0], 0, False), [*envs.reset(seed=seed)[:1], [0], [False]]
        while np.testing.assert_equal(single[:3], [part[0] for part in vector[:3]]) is None and not single[2]:
            action = env.action_space.sample()
            single, vector = env.step(action), envs.step(np.array([action]))
    agent = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0, device="cpu").learn(64)
    assert pomdp_gym.evaluate(env, agent, episodes=20, max_steps=5).mean_turns <= 5


def test_a_dialogue_is_cut_off_after_a_hundred_turns_a_slot():
    env = gym.make(SLOTS, n_slots=2)
    env.reset(seed=0)
    assert [env.step([0, 0, 0, 0])[3] for _ in range(200)] == [False] * 199 + [True]


def test_the_policy_beats_every_baseline_on_a_large_form(tmp_path, capsys):
    problem = [SLOTS, "--set", "n_slots=10", "--set", "n_values=100", "--set", "p_e=0.4"]
    assert main(["solve", *problem, "--tolerance", "1", "--beliefs", "200", "--out", str(tmp_path / "policy")]) == 0
    capsys.readouterr()
    assert main(["benchmark", *problem, "--policy", str(tmp_path / "policy"), "--episodes", "1000", "--json"]) == 0
    perseus, _, *baselines = map(json.loads, capsys.readouterr().out.splitlines())
    assert perseus["success_rate"] > 0.85 and len(baselines) == 6
    assert all(one["discounted_return_interval"][1] < perseus["discounted_return_interval"][0] for one in baselines)


def test_a_hopeless_form_is_given_up_at_once():
    policy = pomdp_gym.perseus(AffectiveSlots(4, 4, p_oa=0.75), tolerance=1, max_iterations=30)
    assert pomdp_gym.evaluate(policy.model, pomdp_gym.PolicyAgent(policy), episodes=10).mean_return == -20


@pytest.mark.parametrize(
    ("settings", "digest"),
    [
        ({}, "4bf8111c3218fa90"),
        ({"p_gc": 0.2, "p_e": 0.5, "max_episode_steps": 3}, "d993e2a32f614113"),
        ({"summary_actions": True, "summary_observations": True}, "1f7c66c9856b8896"),
    ],
)
def test_a_seed_gives_the_recorded_dialogues(settings, digest):
    env, envs = gym.make(SLOTS, **settings), gym.make_vec(SLOTS, 5, **settings)
    generator = np.random.default_rng(0)
    seen = [np.asarray(one.reset(seed=7)[0]).tolist() for one in (env, envs)]
    for turn in range(300):
        if settings.get("summary_actions"):
            actions = generator.integers(8, size=5)
        else:
            actions = generator.integers([4, 3, 10, 10, 10], size=(5, 5))
            actions[:, 0] %= 2 if turn % 5 else 4
        steps = [env.step(actions[0]), envs.step(actions)]
        seen += [[np.asarray(part, float).round(4).tolist() for part in step[:4]] for step in steps]
        if any(steps[0][2:4]):
            env.reset()
    assert hashlib.sha256(repr(seen).encode()).hexdigest()[:16] == digest


def random_factor(seed, parents, shape):
    return Factor(parents, np.random.default_rng(seed).dirichlet(np.ones(shape[-1]), shape[:-1]))


ECHO = {"next_affect": random_factor(0, ("act", "next_goal"), (5, 3, 2))}
SULKY = {
    "hangs_up": Factor(("grounding",), [[0.7, 0.3], [1, 0]]),
    "observed_affect": random_factor(1, ("tone",), (2, 2)),
}
TWINS = [
    (AffectiveTunnel(**NOISY, factors=ECHO), AffectiveSlots(1, 3, **NOISY, factors=ECHO)),
    (AffectiveRapport(p_gc=0.1), AffectiveRapportSlots(1, 3, p_gc=0.1)),
    (AffectiveRapport(factors=SULKY), AffectiveRapportSlots(1, 3, factors=SULKY)),
]


@pytest.mark.parametrize(("flat", "form"), TWINS)
def test_one_slot_is_the_flat_model_for_any_user(flat, form):
    generator = np.random.default_rng(0)
    copies = 20_000
    states, chances = form.initial_states(copies, generator), flat.start
    exact, factored = flat.tracker(), form.tracker()
    for question in (flat.user.n_questions - 1, 0, 2):
        tone, asked = divmod(question, 4)
        action = np.add(as_slot_action(asked), [4 * tone, 0, 0])
        states, observations, rewards, ended, _ = form.step(states, np.tile(action, (copies, 1)), generator)
        assert rewards.mean() == pytest.approx(flat.rewards[question] @ chances, abs=0.2)
        chances = chances @ flat.transitions[question]
        heard = np.bincount(observations[~ended], minlength=10) / copies
        np.testing.assert_allclose(heard, chances[:-1] @ flat.observations[question, :-1], atol=0.01)
        exact.update(np.array([question]), np.array([question + 1]))
        factored.update(action[None], np.array([question + 1]))
        masses = np.zeros_like(factored.joint[0])
        np.add.at(masses, (flat.moods, flat.variables["grounding"], flat.variables["goal"]), exact.beliefs[-1, :-1])
        np.testing.assert_allclose(factored.joint[0], masses, atol=1e-12)


@pytest.mark.parametrize(("flat", "form"), TWINS[:2])
def test_one_slot_is_planned_as_the_flat_model_is(flat, form):
    settings = {"n_beliefs": 60, "max_iterations": 20}
    low, high = pomdp_gym.evaluate(
        form, pomdp_gym.PolicyAgent(pomdp_gym.perseus(form, **settings)), episodes=2000
    ).discounted_return_interval
    planned = pomdp_gym.perseus(flat, **settings).value()
    assert planned - 1 < high and low > flat.rewards[-1, 0]


def test_rewards_and_factors_are_part_of_the_model():
    env = gym.make(SLOTS, n_slots=2, rewards={"stop": -1, "turn": -3})
    env.reset(seed=0)
    assert [env.step([verb, 0, 0, 0])[1] for verb in (0, 3)] == [-3, -2]
    models = [AffectiveSlots(1, 3), AffectiveSlots(1, 3, rewards={"stop": -1}), AffectiveSlots(1, 3, factors=ECHO)]
    assert len(set(models)) == 3 and AffectiveSlots().fingerprint[:16] == "a77a36d7e2bae78d"
