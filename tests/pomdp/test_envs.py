import hashlib
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from pomdp_gym import update_belief, wrappers, write_pomdp

TUNNEL, ANY_MODEL = "pomdp_gym/AffectiveTunnel-v0", "pomdp_gym/POMDP-v0"
IDS = [name for name in gym.registry if name.startswith("pomdp_gym/") and "Slots" not in name]
# If one of these changes, the environment needs a new version.
RECORDED = {
    "pomdp_gym/AffectiveTunnelEasy-v0": "c8838d860289c4f3",
    "pomdp_gym/AffectiveTunnel-v0": "b646a6e2bb7391d9",
    "pomdp_gym/AffectiveTunnelMedium-v0": "7c6b5af46aff952c",
    "pomdp_gym/AffectiveTunnelHard-v0": "160ba5c7b90113ae",
    "pomdp_gym/AffectiveTunnelExtreme-v0": "fbb6d70d5bad0dbd",
    "pomdp_gym/AffectiveTunnelPanic-v0": "b086711ee1bf1a28",
    "pomdp_gym/AffectiveRapport-v0": "21928cf725ecbc26",
    "pomdp_gym/POMDP-v0": "a1eacfd940f7c2ff",
}
WRAPPERS = [
    (wrappers.BeliefObservation, wrappers.VectorBeliefObservation),
    (wrappers.PreviousAction, wrappers.VectorPreviousAction),
    (wrappers.FullObservability, wrappers.VectorFullObservability),
]


def scripted_actions(count, steps=300):
    return [0 if step % 3 else step // 3 % count for step in range(steps)]


def single_steps(env, actions):
    """Steps in the vector environments' manner: the one after an episode's end is a reset."""
    steps, ended = [(env.reset(seed=7)[0], 0.0, False, False)], False
    for action in actions:
        steps.append((env.reset()[0], 0.0, False, False) if ended else env.step(action)[:4])
        ended = any(steps[-1][2:])
    return [[np.asarray(part).tolist() for part in step] for step in steps]


def vector_steps(envs, actions):
    steps = [(envs.reset(seed=7)[0], [0.0], [False], [False])]
    steps += [envs.step(np.full(envs.num_envs, action))[:4] for action in actions]
    return [[np.asarray(part[0]).tolist() for part in step] for step in steps]


def recording(name):
    env = gym.make(name, reveal_state=True)
    actions = scripted_actions(env.action_space.n)
    runs = single_steps(env, actions), vector_steps(gym.make_vec(name, 5), actions)
    return hashlib.sha256(repr(runs).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes_without_warnings(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_a_seed_gives_the_recorded_episodes(name):
    assert recording(name) == RECORDED[name]


@pytest.mark.parametrize("name", IDS)
def test_single_and_vector_environments_agree(name):
    env, envs = gym.make(name, max_episode_steps=4), gym.make_vec(name, 1, max_episode_steps=4)
    actions = scripted_actions(env.action_space.n)
    steps = single_steps(env, actions)
    assert steps == vector_steps(envs, actions)
    assert any(step[3] for step in steps)


@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_sampled_frequencies_match_the_arrays(random_model, seed):
    model, copies = random_model(seed, reward_axes=4), 200_000
    envs = gym.make_vec(ANY_MODEL, copies, model=model, reveal_state=True)
    before = envs.reset(seed=seed)[1]["state"]
    actions = np.arange(copies) % 3
    observations, rewards, _, _, info = envs.step(actions)
    counts = np.zeros((3, 4, 4, 3))
    np.add.at(counts, (actions, before, info["state"], observations), 1)
    expected = copies / 3 * np.einsum("s,ast,ato->asto", model.start, model.transitions, model.observations)
    assert (abs(counts - expected) <= 5 * np.sqrt(expected) + (expected > 0)).all()
    assert rewards.mean() == pytest.approx((model.rewards @ model.start).mean(), abs=0.02)


def test_a_reward_is_that_of_the_outcome_not_its_mean(tmp_path):
    text = "discount: 0.9 states: 1 actions: 1 observations: 2 T: * identity O: * uniform R: * : * : * : 1 4"
    (tmp_path / "coin.pomdp").write_text(text)
    steps = single_steps(gym.make(ANY_MODEL, model=tmp_path / "coin.pomdp"), [0] * 30)[1:]
    assert {(observation, reward) for observation, reward, *_ in steps} == {(0, 0), (1, 4)}


def test_an_exported_file_gives_the_same_episodes(tmp_path):
    env = gym.make(TUNNEL)
    write_pomdp(env.unwrapped.model, tmp_path / "tunnel.pomdp")
    from_file = gym.make(ANY_MODEL, model=str(tmp_path / "tunnel.pomdp"))
    assert single_steps(from_file, scripted_actions(8)) == single_steps(env, scripted_actions(8))


def test_termination_and_truncation_are_distinct():
    env = gym.make(TUNNEL, max_episode_steps=2)
    env.reset(seed=0)
    assert env.step(7)[1:] == (-5, True, False, {"is_success": False})
    env.reset()
    env.step(0)
    assert env.step(0)[1:] == (-1, False, True, {})


def test_perfect_play_without_noise_earns_nine():
    env = gym.make("pomdp_gym/AffectiveTunnelEasy-v0")
    for seed in range(10):
        env.reset(seed=seed)
        observation, cost, *_ = env.step(0)
        _, prize, _, _, info = env.step(4 + observation // 2)
        assert (cost + prize, info) == (9, {"is_success": True})


def test_the_state_shows_only_on_request():
    env, envs = gym.make(TUNNEL), gym.make_vec(TUNNEL, 3)
    assert env.reset(seed=0) == (10, {})
    assert env.step(0)[4] == envs.reset(seed=0)[1] == envs.step([0, 0, 0])[4] == {}
    env = gym.make(TUNNEL, reveal_state=True)
    assert env.reset(seed=0)[1] == {"state": env.unwrapped.state}


@pytest.mark.parametrize("action", [8, -1, 1.5, "ask", None])
def test_an_invalid_action_is_named(action):
    env, envs = gym.make(TUNNEL).unwrapped, gym.make_vec(TUNNEL, 1)
    env.reset(), envs.reset()
    for step in (lambda: env.step(action), lambda: envs.step([action])):
        with pytest.raises(ValueError, match=r"invalid action .* from 0 to 7"):
            step()


@pytest.mark.parametrize(("single", "vector"), WRAPPERS)
def test_wrappers_agree_across_single_native_and_sync_environments(single, vector):
    env, actions = single(gym.make(TUNNEL)), scripted_actions(8)
    steps = single_steps(env, actions)
    assert steps == vector_steps(vector(gym.make_vec(TUNNEL, 1)), actions)
    assert steps == vector_steps(vector(gym.make_vec(TUNNEL, 2, vectorization_mode="sync")), actions)
    assert env.reset()[0] in env.observation_space
    assert type(gym.make(env.spec)) is single


def test_what_each_wrapper_shows():
    plain = gym.make(TUNNEL)
    model, wrapped = plain.unwrapped.model, [single(gym.make(TUNNEL)) for single, _ in WRAPPERS]
    plain.reset(seed=1)
    first = [env.reset(seed=1)[0] for env in wrapped]
    assert np.flatnonzero(first[1]).tolist() == [10, 11 + 8]
    observation = plain.step(2)[0]
    belief, pair, state = (env.step(2)[0] for env in wrapped)
    np.testing.assert_allclose(belief, update_belief(model, model.start, 2, observation), atol=1e-7)
    assert (np.flatnonzero(pair).tolist(), state) == ([observation, 11 + 2], plain.unwrapped.state)
    with pytest.raises(ValueError, match="own observations"):
        wrappers.BeliefObservation(wrapped[2])


def test_rendering():
    text, picture = (gym.make("pomdp_gym/AffectiveTunnelEasy-v0", render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(seed=0), picture.reset(seed=0)
    before = picture.render()
    place = text.step(0)[0] // 2 + 1
    picture.step(0)
    assert text.render().startswith(f"System: Where are you?  [reward -1]\nUser:   I am at v{place}.")
    assert f"at v{place} 1.00" in text.render()
    assert before.shape == (360, 800, 3)
    assert (before != picture.render()).any()
