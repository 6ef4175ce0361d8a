"""One contract for every kind of model."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import pomdp_gym
from pomdp_gym import wrappers
from pomdp_gym.registration import ENV_IDS

KINDS = [
    f"pomdp_gym/{name}-v0"
    for name in ("AffectiveTunnel", "AffectiveRapport", "AffectiveSlots", "AffectiveRapportSlots")
]
VIEWS = [wrappers.VectorBeliefObservation, wrappers.VectorPreviousAction, wrappers.VectorFullObservability]
TWINS = dict(zip(VIEWS, (wrappers.BeliefObservation, wrappers.PreviousAction, wrappers.FullObservability), strict=True))


def actions_for(env, *shape):
    return env.unwrapped.model.random_actions(shape, np.random.default_rng(0))


def questions_for(env, *shape):
    return np.zeros_like(actions_for(env, *shape))


@pytest.mark.parametrize("name", ENV_IDS)
def test_the_generative_step_is_the_environments_and_changes_no_state(name):
    envs = gym.make_vec(name, 50, reveal_state=True)
    model = envs.unwrapped.model
    generator = np.random.default_rng(3)
    states = model.initial_states(50, generator)
    before = model.encode_states(states)
    np.testing.assert_array_equal(envs.reset(seed=3)[1]["state"], before)
    step = model.step(states, actions_for(envs, 50), generator)
    *shown, _, info = envs.step(actions_for(envs, 50))
    np.testing.assert_equal([*step[1:4], model.encode_states(step.states)], [*shown, info["state"]])
    np.testing.assert_array_equal(model.encode_states(states), before)
    assert all(state in model.state_space() for state in info["state"])
    again = model.step(
        step.states.take(np.flatnonzero(step.terminated)), actions_for(envs, step.terminated.sum()), generator
    )
    assert again.terminated.all() and not again.rewards.any()


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("copies", [(), (6,)])
def test_restoring_the_state_and_the_generator_replays(name, copies):
    env = gym.make_vec(name, *copies) if copies else gym.make(name).unwrapped
    actions = actions_for(env, 8, *copies) if copies else questions_for(env, 8)
    env.reset(seed=0)
    env.step(actions[0])
    state, generator = env.state, env.np_random
    saved = generator.bit_generator.state
    spare = copy.deepcopy(generator)
    first = [env.step(action)[:3] for action in actions]
    env.state = state
    generator.bit_generator.state = saved
    np.testing.assert_equal([env.step(action)[:3] for action in actions], first)
    env.state, env.np_random = state, spare
    np.testing.assert_equal([env.step(action)[:3] for action in actions], first)


def test_looking_at_the_generator_changes_no_episode():
    runs = []
    for looks in (False, True):
        env = gym.make(KINDS[0], p_oa=0.5)
        env.reset(seed=0)
        runs.append([(looks and turn == 5 and env.np_random, env.step(0)[0])[1] for turn in range(40)])
    assert runs[0] == runs[1]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("view", VIEWS)
def test_same_step_autoreset_shows_the_last_observation_and_the_next_start(name, view):
    settings = {"max_episode_steps": 2, "reveal_state": True}
    envs = view(gym.make_vec(name, 1, autoreset_mode="SameStep", **settings))
    env = TWINS[view](gym.make(name, **settings))
    np.testing.assert_allclose(envs.reset(seed=0)[0][0], env.reset(seed=0)[0])
    for action in actions_for(env, 30):
        observation, reward, terminated, truncated, info = env.step(action)
        observations, rewards, _, _, infos = envs.step(np.array([action]))
        assert observation in env.observation_space and reward == rewards[0]
        assert ("final_obs" in infos) == (terminated or truncated)
        if terminated or truncated:
            np.testing.assert_allclose(infos["final_obs"][0], observation, atol=1e-7)
            assert infos["final_info"].get("is_success", [None])[0] == info.get("is_success")
            observation = env.reset()[0]
        np.testing.assert_allclose(observations[0], observation, atol=1e-7)


@pytest.mark.parametrize("name", KINDS[::2])
@pytest.mark.parametrize("view", VIEWS[:2])
@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_reset_mask_leaves_the_other_copies_alone(name, view, mode):
    envs = view(gym.make_vec(name, 2, vectorization_mode=mode))
    start = envs.reset(seed=0)[0]
    asked = envs.step(np.zeros(envs.action_space.shape, int))[0]
    after = envs.reset(options={"reset_mask": np.array([True, False])})[0]
    np.testing.assert_array_equal(after, [start[0], asked[1]])
    assert (asked[1] != start[1]).any()


def test_without_autoreset_an_ended_copy_must_be_reset():
    envs = gym.make_vec(KINDS[0], 2, autoreset_mode=AutoresetMode.DISABLED)
    envs.reset(seed=0)
    ended = envs.step([7, 0])[2]
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(options={"reset_mask": ended})
    assert envs.step([0, 7])[1].tolist() == [-1, -5]


def test_the_belief_knows_whether_the_episode_has_ended():
    env = wrappers.BeliefObservation(gym.make(KINDS[1]))
    envs = wrappers.VectorBeliefObservation(gym.make_vec(KINDS[1], 200))
    envs.reset(seed=0)
    beliefs, _, terminated, *_ = envs.step(np.zeros(200, int))
    assert terminated.any() and (beliefs[:, -1] == terminated).all()
    env.reset(seed=0)
    assert [env.step(action)[0][-1] for action in (0, 11)] == [0, 1]


@pytest.mark.parametrize("name", KINDS)
def test_every_dialogue_renders_and_only_when_asked(name, monkeypatch):
    env = gym.make(name, render_mode="ansi")
    env.reset(seed=0)
    with monkeypatch.context() as patch:
        patch.setattr(type(env.unwrapped.model), "tracker", None)
        env.step(questions_for(env)[()])
    system, user, belief = env.render().splitlines()
    assert system.endswith("?  [reward -1]") and user.startswith("User:") and "stressed 0." in belief
    assert ("tender" in belief) == ("Rapport" in name)


def test_a_horizon_truncates_the_episode():
    settings = {"discount": 1, "horizon": 2}
    env, envs = gym.make(KINDS[0], **settings), gym.make_vec(KINDS[0], 1, **settings)
    env.reset(), envs.reset()
    assert [env.step(0)[3] for _ in range(2)] == [envs.step([0])[3][0] for _ in range(2)] == [False, True]


def test_a_step_limit_of_zero_is_refused():
    with pytest.raises(ValueError, match="max_episode_steps"):
        gym.make_vec(KINDS[0], 2, max_episode_steps=0)


def test_a_wrapper_that_works_in_place_is_applied_once_after_a_masked_reset():
    envs = gym.make_vec(KINDS[0], 2, autoreset_mode="Disabled")
    envs = gym.wrappers.vector.VectorizeTransformObservation(
        envs, gym.wrappers.TransformObservation, func=lambda seen: (seen + 1) % 11, observation_space=None
    )
    envs.reset(seed=0)
    shown = envs.step(np.zeros(2, int))[0][1]
    assert envs.reset(options={"reset_mask": np.array([True, False])})[0][1] == shown


@pytest.mark.parametrize("name", KINDS[::2])
@pytest.mark.parametrize("rows", [slice(1, 2), np.array([1]), np.array([False, True, False])])
def test_a_tracker_resets_only_the_rows_that_it_is_given(name, rows):
    env = gym.make(name)
    tracker = env.unwrapped.model.tracker(3)
    start = tracker.summary()
    tracker.update(questions_for(env, 3), np.zeros(3, int))
    tracker.reset(rows)
    assert (tracker.summary() == start).all(1).tolist() == [False, True, False]


def test_a_deep_copy_replays_with_the_belief():
    for env in (wrappers.BeliefObservation(gym.make(KINDS[0])), gym.make(KINDS[2], summary_observations=True)):
        env.reset(seed=0)
        question = questions_for(env, 1)[0]
        env.step(question)
        twin = copy.deepcopy(env)
        np.testing.assert_array_equal(*([one.step(question)[0] for _ in range(5)] for one in (env, twin)))


def test_what_needs_a_flat_model_says_so_of_a_form(tmp_path):
    form = pomdp_gym.AffectiveSlots()
    calls = {
        pomdp_gym.qmdp: (),
        pomdp_gym.best_memoryless: (),
        pomdp_gym.write_pomdp: (tmp_path / "form.pomdp",),
        pomdp_gym.update_belief: ([1], 0, 0),
    }
    for function, arguments in calls.items():
        with pytest.raises(ValueError, match="needs a flat state space"):
            function(form, *arguments)
    with pytest.raises(ValueError, match="takes no horizon"):
        pomdp_gym.AffectiveSlots(discount=1)
