import gymnasium as gym
import numpy as np
import pytest

from pomdp_gym import AffectiveTunnel, benchmark, evaluate, make_baseline, perseus
from pomdp_gym.problems.tiger import tiger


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
