"""The leaderboard: planners, handicapped planners, baselines and learners on each flat preset.

Repeat the command to continue after an interruption.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
from learners import learn
from matplotlib.figure import Figure

import pomdp_gym
from pomdp_gym.formats.files import replacing
from pomdp_gym.registration import FLAT_DIALOGUES

LEARNERS = {"Frame stacking": False, "GRU": True}
BLIND = {"observed_affect": pomdp_gym.Factor((), [0.5, 0.5])}
SOLVING = {"n_beliefs": 600, "max_iterations": 130, "time_limit": None}


def planned(env_id: str, episodes: int) -> dict[str, str]:
    """The cells of every row that needs no training."""
    best = pomdp_gym.reference(env_id)
    model = best.policy.model
    cells = {"Best known": f"{best.value:.3f}", "Upper bound": f"{best.upper:.3f}"}
    cells["Memoryless"] = f"{pomdp_gym.best_memoryless(model, restarts=3).value:.3f}"
    blind = gym.make(env_id, factors=BLIND).unwrapped.model
    cells["Affect-blind"] = f"{pomdp_gym.perseus(blind, **SOLVING).value():.3f}"
    if model.user.n_tones > 1:
        cells["Plain tone only"] = f"{pomdp_gym.perseus(plain_only(model), **SOLVING).value():.3f}"
    for result in pomdp_gym.benchmark(env_id, episodes=episodes):
        margin = result.discounted_return_interval[1] - result.mean_discounted_return
        cells[f"`{result.agent}`"] = f"{result.mean_discounted_return:z.2f} ± {margin:.2f}"
    return cells


def plain_only(model: pomdp_gym.POMDP) -> pomdp_gym.POMDP:
    """The model without its warm actions."""
    kept = [action for action, name in enumerate(model.action_names) if not name.endswith("-warm")]
    transitions = [model.transitions[action] for action in kept]
    return pomdp_gym.POMDP(transitions, model.observations[kept], model.rewards[kept], model.discount, model.start)


def remembered(store: Path, work: Callable[..., dict], *arguments: object) -> dict:
    """`work(*arguments)`, from the store if it has been done."""
    runs = json.loads(store.read_text()) if store.exists() else {}
    key = repr((work.__name__, *arguments))
    if key not in runs:
        started = time.process_time()
        runs[key] = work(*arguments)
        with replacing(store) as draft:
            draft.write_text(json.dumps(runs))
        print(f"{key}: {time.process_time() - started:.0f} CPU seconds", flush=True)
    return runs[key]


def short_name(env_id: str) -> str:
    return env_id.partition("/Affective")[2].removeprefix("Tunnel").removesuffix("-v0") or "Default"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="for leaderboard.md, learning-curves.png and runs.json")
    parser.add_argument("--steps", type=int, default=20_000_000, help="the most for each learner")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=20_000)
    parser.add_argument("--presets", nargs="+", choices=FLAT_DIALOGUES, default=list(FLAT_DIALOGUES))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    store = options.out / "runs.json"
    columns = {env_id: remembered(store, planned, env_id, options.episodes) for env_id in options.presets}
    # Where no memory is needed, there is nothing for these learners to show.
    learned = [
        env_id for env_id, cells in columns.items() if float(cells["Memoryless"]) < float(cells["Best known"]) - 0.01
    ]
    figure = Figure((1 + 2.6 * len(learned), 3.4), dpi=90, layout="constrained")
    for number, env_id in enumerate(learned, 1):
        axes = figure.add_subplot(1, len(learned), number, title=short_name(env_id), xlabel="Million steps")
        for name, is_recurrent in LEARNERS.items():
            run = remembered(store, learn, env_id, is_recurrent, options.seeds, options.steps, options.episodes)
            returns = np.array(run["returns"])
            curve = np.array(run["curve"])
            steps = run["stride"] * np.arange(1, len(curve) + 1) / 1e6
            columns[env_id][name] = f"{returns.mean():z.2f} ({returns.min():z.2f} to {returns.max():z.2f})"
            columns[env_id][f"{name}, million steps"] = f"{steps[-1]:.1f}" + ", still rising" * (not run["is_flat"])
            axes.plot(steps, curve.mean(1), label=name)
            axes.fill_between(steps, curve.min(1), curve.max(1), alpha=0.2)
        axes.axhline(float(columns[env_id]["Best known"]), color="black", linestyle="--", label="Best known")
    if learned:
        figure.supylabel("Discounted return", size=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.savefig(options.out / "learning-curves.png", metadata={"Software": None})
    names = dict.fromkeys(name for cells in reversed(columns.values()) for name in cells)
    rows = [["Discounted return", *map(short_name, columns)], ["---"] * (len(columns) + 1)]
    rows += [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (options.out / "leaderboard.md").write_text(table, encoding="utf-8")
    print(table)


if __name__ == "__main__":
    main()
