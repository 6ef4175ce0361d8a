"""The environments, the benchmark loop and Perseus, each beside its peer. Run it on an idle machine, on one core."""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import pomdp_gym
from pomdp_gym import wrappers
from pomdp_gym.plots import Figures
from pomdp_gym.registration import SLOTS

TUNNEL, COPIES = "pomdp_gym/AffectiveTunnel-v0", 4096
# SARSOP's progress lines begin: time, trials, backups, lower bound.
PROGRESS = re.compile(r"^ *([\d.e-]+) +\d+ +\d+ +(-?[\d.e+-]+) ", re.MULTILINE)
TUNNELS = {(0, 0.1): 7.967, (0, 0.8): 3.586, (0.1, 0.1): 6.915, (0.1, 0.4): 5.486, (0.3, 0.4): 3.287, (0.3, 0.8): 0.324}


def seconds(work, repeats: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def show(work: str, ours: float, peer: float, unit: str) -> None:
    print(f"| {work} | {ours:,.0f} {unit} | {peer:,.0f} {unit} | {ours / peer:.1f}× |", flush=True)


def single_rate(name: str, wrapper=None, steps: int = 100_000, **settings) -> float:
    """Random actions, with the resets that they bring."""
    env = gym.make(name, **settings)
    env = wrapper(env) if wrapper else env
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]
    actions = actions if np.ndim(actions[0]) else list(map(int, actions))

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return len(actions) / seconds(play, 3)


def vector_rate(name: str, wrapper=None, steps: int = 500, **settings) -> float:
    envs = gym.make_vec(name, COPIES, vectorization_mode="vector_entry_point", **settings)
    envs = wrapper(envs) if wrapper else envs
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(steps)]
    return steps * COPIES / seconds(lambda: [envs.step(row) is None for row in actions], 5)


def pomdp_py_rate(policy: pomdp_gym.Policy, episodes: int = 100) -> float:
    """Its environment and histogram filter over the same tables, choosing by the same alpha vectors."""
    import pomdp_py

    model, generator = policy.model, np.random.default_rng(0)
    moves, emitted = [matrix.tolist() for matrix in model.transitions], model.observations.tolist()

    class Transitions(pomdp_py.TransitionModel):
        def probability(self, after, state, action):
            return moves[action][state][after]

        def sample(self, state, action):
            return int(generator.choice(model.n_states, p=moves[action][state]))

    class Observations(pomdp_py.ObservationModel):
        def probability(self, observation, after, action):
            return emitted[action][after][observation]

        def sample(self, after, action):
            return int(generator.choice(model.n_observations, p=emitted[action][after]))

    def play() -> None:
        transitions, observations = Transitions(), Observations()
        for _ in range(episodes):
            belief, state = (
                pomdp_py.Histogram(dict(enumerate(model.start.tolist()))),
                generator.choice(model.n_states, p=model.start),
            )
            while True:
                action = int(policy.action([belief[one] for one in range(model.n_states)]))
                if model.terminal[state := transitions.sample(state, action)]:
                    break
                observation = observations.sample(state, action)
                belief = pomdp_py.update_histogram_belief(belief, action, observation, observations, transitions)

    return episodes / seconds(play)


def sarsop_progress(program: str, path: Path, limit: float) -> np.ndarray:
    """Rows of solving time and lower bound."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [program, path.resolve(), "--timeout", str(limit), "--precision", "0.001"]
        return np.array(PROGRESS.findall(subprocess.check_output(command, cwd=scratch, text=True)), float)


def race(name: str, model: pomdp_gym.POMDP, target: float, progress: np.ndarray, **settings) -> float:
    """SARSOP prints six digits, and hundredths of a second."""
    peer = progress[progress[:, 1] >= target, 0].min(initial=np.inf)
    policy = pomdp_gym.perseus(model, target=target - 5e-6 * abs(target), time_limit=20, **settings)
    reached = (
        f"{policy.info['seconds']:.3f} s"
        if policy.info["stopped"] == "target"
        else f"not reached: {policy.value():.5g}"
    )
    print(f"| {name} | {target:g} | {reached} | {peer:.2f} s | {peer / policy.info['seconds']:.1f}× |", flush=True)
    return peer / policy.info["seconds"]


def others(files: list[Path]) -> None:
    """What has no peer."""
    views = {
        "BeliefObservation": (wrappers.BeliefObservation, wrappers.VectorBeliefObservation),
        "PreviousAction": (wrappers.PreviousAction, wrappers.VectorPreviousAction),
    }
    for name, (single, vector) in views.items():
        print(f"| {name} | {single_rate(TUNNEL, single, 5000):,.0f} | {vector_rate(TUNNEL, vector, 20):,.0f} |")
    size = {"n_slots": 10, "n_values": 100}
    print(f"| Slots | {single_rate(SLOTS, None, 5000, **size):,.0f} | {vector_rate(SLOTS, None, 20, **size):,.0f} |")
    for path in files:
        print(
            f"Reading {path.stat().st_size / 1e6:.1f} MB: {seconds(lambda path=path: pomdp_gym.read_pomdp(path)):.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=("environments", "agent", "tunnel", "files", "others"))
    parser.add_argument("--sarsop", type=lambda path: str(Path(path).resolve()), help="its pomdpsol program")
    parser.add_argument("--files", nargs="+", type=Path, default=[], help=".pomdp files")
    options = parser.parse_args()
    if {"tunnel", "files"} & set(options.work) and not options.sarsop:
        parser.error("tunnel and files need --sarsop")
    if "environments" in options.work:
        show("Single environment", single_rate(TUNNEL), single_rate("FrozenLake-v1"), "steps/s")
        show("Vector environment", vector_rate(TUNNEL), vector_rate("CartPole-v1"), "steps/s")
    if "others" in options.work:
        others(options.files)
    if "agent" in options.work:
        policy = pomdp_gym.perseus(pomdp_gym.AffectiveTunnel(p_e=0.4))
        rate = 10_000 / seconds(lambda: pomdp_gym.benchmark(policy.model, built_in=["perseus"], policy=policy), 3)
        show("Benchmark", rate, pomdp_py_rate(policy), "episodes/s")
    if "tunnel" in options.work:
        for (error, p_e), best in TUNNELS.items():
            with tempfile.TemporaryDirectory() as scratch:
                model = pomdp_gym.AffectiveTunnel(p_e=p_e, p_oa=error, p_oe=error)
                pomdp_gym.write_pomdp(model, path := Path(scratch, "tunnel.pomdp"))
                race(f"Tunnel, noise {error}, p_e {p_e}", model, best - 0.01, sarsop_progress(options.sarsop, path, 1))
        print(f"Figure 3: {seconds(Figures().value_by_stress):.1f} s")
    if "files" in options.work:
        ratios = []
        for path in options.files:
            progress = sarsop_progress(options.sarsop, path, 10)
            ratios.append(race(path.stem, pomdp_gym.read_pomdp(path), progress[-1, 1], progress))
        print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.1f}×")


if __name__ == "__main__":
    main()
