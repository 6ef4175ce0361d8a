import gymnasium as gym
import numpy as np
import pytest

from pomdp_gym import POMDP, AffectiveTunnel, benchmark, best_memoryless, evaluate, make_baseline, perseus
from pomdp_gym.envs.single import POMDPEnv
from pomdp_gym.problems.tiger import tiger
from pomdp_gym.wrappers import BeliefObservation, FullObservability, VectorFullObservability

EASY = "pomdp_gym/AffectiveTunnelEasy-v0"


class AlwaysAsks:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.zeros(len(observation), int), None


def test_episodes_are_cut_at_the_environments_limit():
    result = evaluate(gym.make("pomdp_gym/AffectiveTunnel-v0", max_episode_steps=3), AlwaysAsks(), episodes=7)
    assert (result.mean_return, result.mean_turns, result.truncated_rate, result.success_rate) == (-3, 3, 1, 0)
    assert result.mean_discounted_return == pytest.approx(-1 - 0.95 - 0.95**2)


def test_intervals_cover_the_true_value_about_95_times_in_100(tunnel):
    agent = make_baseline("ads-hc", tunnel)
    intervals = [evaluate(tunnel, agent, episodes=400, seed=seed).discounted_return_interval for seed in range(200)]
    assert 180 <= sum(low <= 5.217 <= high for low, high in intervals) <= 198


def test_a_recurrent_agent_is_told_where_episodes_start(tunnel):
    class Checks:
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            assert (episode_start == (observation == 10)).all()
            turn = 1 if state is None else np.where(episode_start, 1, state + 1)
            return np.where(turn > np.arange(len(observation)), 7, 0), turn

    assert evaluate(tunnel, Checks(), episodes=5).mean_turns == 3


def test_the_view_follows_the_agents_observation_space(tunnel):
    class SeesTheState:
        observation_space = gym.spaces.Discrete(61)

        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return tunnel.ok(observation // 20), None

    result = evaluate(tunnel, SeesTheState(), episodes=50)
    assert (result.mean_return, result.success_rate) == (10, 1)
    SeesTheState.observation_space = gym.spaces.Discrete(2)
    with pytest.raises(ValueError, match="fits no view"):
        evaluate(tunnel, SeesTheState())


def test_a_benchmark_gives_regret_for_the_agents_that_apply():
    results = benchmark(tiger(), {"mine": AlwaysAsks()}, episodes=100)
    assert [result.agent for result in results] == ["perseus", "qmdp", "random", "ddn-greedy", "mine"]
    assert results[-1].regret == pytest.approx(19.371 + 20, abs=0.01)
    assert results[-1].success_rate is None


def test_a_benchmark_refuses_another_models_policy(tunnel):
    with pytest.raises(ValueError, match="another model"):
        benchmark(tunnel, policy=perseus(AffectiveTunnel(), max_iterations=1))


class Follows:
    def __init__(self, rule):
        self.rule = rule

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return self.rule(observation), None


TRUSTING = Follows(lambda observation: np.where(observation < 6, 4 + observation // 2, 0))


def blinded(env):
    return gym.wrappers.TransformObservation(env, lambda _: 10, env.observation_space)


def in_sync(mode, wrapper=gym.Wrapper):
    return gym.make_vec(EASY, 3, "sync", {"autoreset_mode": mode}, wrappers=[wrapper])


@pytest.mark.parametrize(
    "make",
    [
        lambda: EASY,
        lambda: "AffectiveTunnelEasy-v0",
        lambda: gym.Wrapper(gym.make(EASY)),
        lambda: gym.make_vec(EASY, 3),
        lambda: gym.vector.VectorWrapper(gym.make_vec(EASY, 3, autoreset_mode="SameStep")),
        *(lambda mode=mode: in_sync(mode) for mode in gym.vector.AutoresetMode),
    ],
)
def test_any_form_of_an_environment_is_scored(make):
    (result,) = benchmark(make(), {"mine": TRUSTING}, built_in=[], episodes=7)
    assert (result.returns, result.discounted_returns) == ((9,) * 7, (8.5,) * 7)
    assert (result.success_rate, result.regret) == pytest.approx((1, 0), abs=1e-4)


@pytest.mark.parametrize("make", [lambda: blinded(gym.make(EASY)), lambda: in_sync("NextStep", blinded)])
def test_a_blinded_agent_is_scored_blind(make):
    result = evaluate(make(), TRUSTING, episodes=3)
    assert (result.mean_return, result.truncated_rate) == (-100, 1)
    assert evaluate(make(), TRUSTING, episodes=3, max_steps=4).mean_return == -4


def test_stacked_frames_reach_the_agent():
    env = gym.wrappers.FrameStackObservation(gym.make(EASY), 2)
    trusts_the_older = Follows(lambda frames: TRUSTING.rule(frames[:, 0]))
    assert evaluate(env, trusts_the_older, episodes=3).returns == (8, 8, 8)
    trusts_the_older.observation_space = gym.spaces.Discrete(11)
    with pytest.raises(ValueError, match="wrap it as in training"):
        evaluate(env, trusts_the_older)


def test_the_state_is_shown_even_if_its_space_is_that_of_the_observations():
    model = POMDP([np.full((2, 2), 0.5)] * 2, np.ones((2, 1)), np.eye(2), 0.9)
    agent = Follows(lambda state: state)
    agent.observation_space = gym.spaces.Discrete(2)
    single = FullObservability(gym.make("pomdp_gym/POMDP-v0", model=model))
    for env in (single, VectorFullObservability(gym.make_vec("pomdp_gym/POMDP-v0", 2, model=model))):
        assert evaluate(env, agent, episodes=5).mean_return == 200


def test_changed_rewards_are_scored_and_get_no_regret():
    env = gym.wrappers.TransformReward(gym.make(EASY), lambda reward: 2 * reward)
    built_in, mine = benchmark(env, {"mine": TRUSTING}, built_in=["sds-hc1"], episodes=3)
    assert (built_in.mean_return, mine.mean_return, mine.regret, mine.changed_rewards) == (9, 18, None, True)


def test_an_agent_can_be_asked_to_sample():
    class StopsIfSampling:
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return np.full(len(observation), 0 if deterministic else 7), None

    assert evaluate(EASY, StopsIfSampling(), episodes=2, deterministic=False).mean_return == -5


@pytest.mark.parametrize(
    ("env", "message"), [("Nowhere-v0", "Nowhere"), (gym.make("FrozenLake-v1"), "expected a pomdp_gym")]
)
def test_another_kind_of_environment_is_refused(env, message):
    with pytest.raises(ValueError, match=message):
        evaluate(env, TRUSTING)


def test_regret_is_at_the_limit_that_a_vector_environments_copies_have():
    envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(gym.wrappers.TimeLimit(POMDPEnv(), 1), 200)])
    (result,) = benchmark(envs, {"listens": AlwaysAsks()}, built_in=[], episodes=2)
    assert result.regret_interval == pytest.approx((0, 0), abs=1e-6)


def test_episodes_that_a_wrapper_cuts_early_get_no_regret():
    class Impatient(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, _, info = self.env.step(action)
            return observation, reward, terminated, True, info

    (result,) = benchmark(Impatient(gym.make(EASY)), {"mine": TRUSTING}, built_in=[], episodes=2)
    assert (result.mean_return, result.cut_early, result.regret) == (-1, True, None)


@pytest.mark.parametrize("wrapper", [lambda env: env, gym.Wrapper])
def test_a_longer_time_limit_does_not_lift_a_forms_own(wrapper):
    env = wrapper(gym.make("pomdp_gym/AffectiveSlots-v0", n_slots=1, max_episode_steps=150))
    result = evaluate(env, Follows(lambda seen: np.zeros((len(seen), 3), int)), episodes=2)
    assert (result.mean_turns, result.cut_early) == (100, False)


def test_copies_of_different_models_are_refused():
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(EASY), lambda: gym.make(EASY, discount=0.5)])
    with pytest.raises(ValueError, match="different models"):
        evaluate(envs, TRUSTING)


def test_gymnasiums_normalisers_learn_nothing_from_an_evaluation():
    env = gym.wrappers.NormalizeObservation(BeliefObservation(gym.make(EASY, max_episode_steps=2)))
    for given in (env, gym.vector.SyncVectorEnv([lambda: env])):
        evaluate(given, AlwaysAsks(), episodes=2)
        assert env.obs_rms.count < 1
        assert env.update_running_mean


@pytest.mark.parametrize("name", ["random", "sds-hc1"])
def test_a_baseline_is_given_observations_whatever_the_environment_shows(name):
    summarised = gym.make("pomdp_gym/AffectiveSlots-v0", summary_actions=True, summary_observations=True)
    for env in (FullObservability(gym.make(EASY)), BeliefObservation(gym.make(EASY)), summarised):
        model = env.unwrapped.model
        shown, bare = (evaluate(given, make_baseline(name, model), episodes=4) for given in (env, model))
        assert shown.returns == bare.returns


def test_a_memoryless_agent_is_given_observations_too():
    env = BeliefObservation(gym.make("pomdp_gym/POMDP-v0", max_episode_steps=3))
    assert evaluate(env, best_memoryless(tiger(), restarts=0), episodes=2).mean_return == -3
