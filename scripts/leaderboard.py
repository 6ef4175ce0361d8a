"""The leaderboard: baselines, QMDP, Perseus, PPO and RecurrentPPO on each tunnel preset. Needs the rl extra.

Repeat the command to continue after an interruption.
"""

import argparse
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import pomdp_gym
from pomdp_gym.registration import TUNNEL_PRESETS
from pomdp_gym.wrappers import BeliefObservation, PreviousAction

COPIES, ROLLOUT, POINTS = 32, 32, 10
SETTINGS = {
    "n_steps": ROLLOUT,
    "batch_size": 256,
    "n_epochs": 4,
    "learning_rate": 2e-3,
    "ent_coef": 0.03,
    "gamma": 0.95,
}
LEARNERS = {
    "PPO on observations": (PPO, "MlpPolicy", None, {}),
    "PPO on beliefs": (PPO, "MlpPolicy", BeliefObservation, {}),
    "RecurrentPPO": (RecurrentPPO, "MlpLstmPolicy", PreviousAction, {"lstm_hidden_size": 32, "net_arch": [32]}),
}


def learn(env_id: str, learner: str, seed: int, steps: int, episodes: int) -> dict:
    algorithm, policy, wrapper, shape = LEARNERS[learner]
    envs = make_vec_env(lambda: gym.make(env_id), COPIES, seed, wrapper_class=wrapper)
    agent, env, curve = (
        algorithm(policy, envs, seed=seed, policy_kwargs=shape, device="cpu", **SETTINGS),
        gym.make(env_id),
        [],
    )
    for _ in range(POINTS):
        agent.learn(steps // POINTS, reset_num_timesteps=False)
        curve.append((agent.num_timesteps, pomdp_gym.evaluate(env, agent, episodes=500, seed=1).mean_discounted_return))
    return {"curve": curve, "return": pomdp_gym.evaluate(env, agent, episodes=episodes).mean_discounted_return}


def planned(env_id: str, episodes: int) -> dict:
    results = pomdp_gym.benchmark(gym.make(env_id), episodes=episodes)
    best = results[0].regret + results[0].mean_discounted_return
    margins = {
        one.agent: (one.regret, one.discounted_return_interval[1] - one.mean_discounted_return) for one in results
    }
    return {"best": best, "regrets": margins}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="for leaderboard.md, learning-curves.png and runs.json")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=20_000)
    parser.add_argument("--presets", nargs="+", choices=TUNNEL_PRESETS, default=list(TUNNEL_PRESETS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    store = options.out / "runs.json"
    runs = json.loads(store.read_text()) if store.exists() else {}

    def once(work, *arguments):
        if (key := repr((work.__name__, *arguments))) not in runs:
            runs[key] = work(*arguments)
            store.write_text(json.dumps(runs))
            print(key, runs[key].get("return", ""), flush=True)
        return runs[key]

    figure, rows = Figure((3 * len(options.presets), 3.6), dpi=90, layout="constrained"), {}
    for env_id, axes in zip(options.presets, figure.subplots(1, len(options.presets), squeeze=False)[0], strict=True):
        known, name = once(planned, env_id, options.episodes), env_id.partition("/")[2]
        rows.setdefault("Regret", []).append(name.removeprefix("AffectiveTunnel").removesuffix("-v0") or "Default")
        rows.setdefault("Best known value", []).append(f"{known['best']:.3f}")
        for agent, (regret, margin) in known["regrets"].items():
            rows.setdefault(f"`{agent}`", []).append(f"{regret:z.2f} ± {margin:z.2f}")
        for learner in LEARNERS:
            seeds = [
                once(learn, env_id, learner, seed, options.steps, options.episodes) for seed in range(options.seeds)
            ]
            regrets = known["best"] - np.array([run["return"] for run in seeds])
            rows.setdefault(learner, []).append(f"{regrets.mean():z.2f} ({regrets.min():z.2f} to {regrets.max():z.2f})")
            steps, returns = np.array([run["curve"] for run in seeds]).T
            axes.plot(steps[:, 0] / 1000, returns.mean(1), label=learner)
            axes.fill_between(steps[:, 0] / 1000, returns.min(1), returns.max(1), alpha=0.2)
        axes.axhline(known["best"], color="black", linestyle="--", label="Perseus")
        axes.set(title=name, xlabel="Thousand steps")
    figure.supylabel("Discounted return", size=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(options.out / "learning-curves.png", metadata={"Software": None})
    lines = [f"| {name} | {' | '.join(cells)} |\n" for name, cells in rows.items()]
    lines.insert(1, "| --- " * (len(options.presets) + 1) + "|\n")
    (options.out / "leaderboard.md").write_text("".join(lines), encoding="utf-8")
    print(*lines, sep="")


if __name__ == "__main__":
    main()
