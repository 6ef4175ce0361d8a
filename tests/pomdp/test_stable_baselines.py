import gymnasium as gym
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO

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
