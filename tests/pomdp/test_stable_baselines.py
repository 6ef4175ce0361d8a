import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from pomdp_gym import evaluate
from pomdp_gym.wrappers import BeliefObservation, PreviousAction


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrapper"),
    [
        (PPO, "MlpPolicy", gym.Wrapper),
        (PPO, "MlpPolicy", BeliefObservation),
        (RecurrentPPO, "MlpLstmPolicy", gym.Wrapper),
        (RecurrentPPO, "MlpLstmPolicy", PreviousAction),
    ],
)
def test_a_model_scores_as_it_does_in_a_plain_loop(algorithm, policy, wrapper):
    env = wrapper(gym.make("pomdp_gym/AffectiveTunnelMedium-v0", max_episode_steps=4))
    model = algorithm(policy, env, n_steps=64, batch_size=64, n_epochs=1, seed=0, device="cpu").learn(64)
    total = 0.0
    for seed in range(300):
        (observation, _), state, ended = env.reset(seed=seed), None, False
        while not ended:
            action, state = model.predict(observation, state, deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, ended = total + reward, terminated or truncated
    result = evaluate(env, model, episodes=300)
    low, high = result.return_interval
    assert result.mean_return == pytest.approx(total / 300, abs=1.5 * (high - low) + 1e-9)


def test_vec_normalize_is_applied_to_observations_only_and_left_as_it_was():
    envs = VecNormalize(make_vec_env("pomdp_gym/AffectiveTunnelEasy-v0", 4, wrapper_class=PreviousAction))
    envs.obs_rms.mean[:] = 1

    class ExpectsNormalised:
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            assert observation.min() == pytest.approx(-1)
            heard = observation[:, :11].argmax(1)
            return np.where(heard < 6, 4 + heard // 2, 0), None

    result = evaluate(envs, ExpectsNormalised(), episodes=10)
    assert (result.mean_return, result.success_rate, result.changed_rewards) == (9, 1, False)
    assert envs.training and envs.norm_reward and (envs.obs_rms.mean == 1).all()


@pytest.mark.parametrize("name", ["pomdp_gym/AffectiveSlots-v0", "pomdp_gym/AffectiveRapportSlots-v0"])
def test_slots_can_be_trained_on_by_id(name):
    assert PPO("MlpPolicy", name, n_steps=8, batch_size=8, n_epochs=1, device="cpu").learn(8).num_timesteps == 8
