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
from pomdp_gym.registration import RAPPORT, SLOTS

TUNNEL, COPIES = "pomdp_gym/AffectiveTunnel-v0", 4096
LARGE_FORM = {"n_slots": 10, "n_values": 100}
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
    print(f"| {work} | {ours:,.0f} {unit} | {peer:,.0f} {unit} | {ours / peer:.2f}× |", flush=True)


def single_rate(name: str, wrapper=None, steps: int = 20_000, **settings) -> float:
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


def vector_rate(name: str, wrapper=None, steps: int = 200, **settings) -> float:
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


def race(name: str, model: pomdp_gym.POMDP, target: float, progress: np.ndarray, limit: float) -> float | None:
    """How many times sooner Perseus reaches a value than SARSOP; None unless both reach it."""
    # SARSOP prints six digits, and hundredths of a second.
    target -= 5e-6 * abs(target)
    peer = progress[progress[:, 1] >= target, 0].min(initial=np.inf)
    policy = pomdp_gym.perseus(model, target=target, time_limit=limit)
    ours = policy.info["seconds"] if policy.value() >= target else np.inf
    ratio = peer / ours if 0 < peer < np.inf and ours < np.inf else None
    cells = [f"{taken:.3f} s" if taken < np.inf else "not reached" for taken in (ours, peer)]
    print(f"| {name} | {target:.6g} | {' | '.join(cells)} | {'' if ratio is None else f'{ratio:.1f}×'} |", flush=True)
    return ratio


def race_files(program: str, paths: list[Path], limit: float) -> None:
    """Each side's time to the value that the other has after `limit` seconds."""
    ratios = []
    for path in paths:
        model = pomdp_gym.read_pomdp(path)
        progress = sarsop_progress(program, path, limit)
        ratios.append(race(f"{path.stem}, to SARSOP's value", model, progress[-1, 1], progress, 2 * limit))
        ours = pomdp_gym.perseus(model, time_limit=limit).value()
        peer = progress[progress[:, 1] >= ours - 5e-6 * abs(ours), 0].min(initial=np.inf)
        reached = f"{peer:.2f} s" if peer < np.inf else f"not reached in {limit:g} s"
        print(f"| {path.stem}, to our value | {ours:.6g} | within {limit:g} s | {reached} | |", flush=True)
    finished = [ratio for ratio in ratios if ratio is not None]
    if finished:
        mean = np.exp(np.log(finished).mean())
        print(f"Geometric mean over the {len(finished)} of {len(ratios)} files that both reached: {mean:.1f}×")


def environments() -> None:
    """Single environments beside bare FrozenLake, and vector ones beside CartPole."""
    singles = {
        "Tunnel": (TUNNEL, None, {}),
        "Rapport": (RAPPORT, None, {}),
        "Tunnel, BeliefObservation": (TUNNEL, wrappers.BeliefObservation, {}),
        "Rapport, BeliefObservation": (RAPPORT, wrappers.BeliefObservation, {}),
        "Tunnel, PreviousAction": (TUNNEL, wrappers.PreviousAction, {}),
        "10 slots of 100 values": (SLOTS, None, LARGE_FORM),
    }
    peer = single_rate("FrozenLake-v1")
    for work, (name, wrapper, settings) in singles.items():
        show(work, single_rate(name, wrapper, **settings), peer, "steps/s")
    for work, name in (("Vector tunnel", TUNNEL), ("Vector rapport", RAPPORT)):
        show(work, vector_rate(name), vector_rate("CartPole-v1"), "steps/s")


def others(files: list[Path]) -> None:
    """What has no peer."""
    for wrapper in (wrappers.VectorBeliefObservation, wrappers.VectorPreviousAction):
        print(f"| {wrapper.__name__} | {vector_rate(TUNNEL, wrapper, 20):,.0f} steps/s |")
    print(f"| Vector slots | {vector_rate(SLOTS, None, 20, **LARGE_FORM):,.0f} steps/s |")
    for path in files:
        print(
            f"Reading {path.stat().st_size / 1e6:.1f} MB: {seconds(lambda path=path: pomdp_gym.read_pomdp(path)):.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=("environments", "agent", "tunnel", "files", "others"))
    parser.add_argument("--sarsop", type=lambda path: str(Path(path).resolve()), help="its pomdpsol program")
    parser.add_argument("--files", nargs="+", type=Path, default=[], help=".pomdp files")
    parser.add_argument("--time-limit", type=float, default=10, help="for each side, on each file")
    parser.add_argument("--cpu-time", action="store_true", help="time our side in CPU seconds, for a busy machine")
    options = parser.parse_args()
    if options.cpu_time:
        time.perf_counter = time.monotonic = time.process_time
    if {"tunnel", "files"} & set(options.work) and not options.sarsop:
        parser.error("tunnel and files need --sarsop")
    if "environments" in options.work:
        environments()
    if "others" in options.work:
        others(options.files)
    if "agent" in options.work:
        policy = pomdp_gym.reference("AffectiveTunnelMedium-v0").policy
        rate = 10_000 / seconds(lambda: pomdp_gym.benchmark(policy.model, built_in=["perseus"]), 3)
        show("Benchmark", rate, pomdp_py_rate(policy), "episodes/s")
    if "tunnel" in options.work:
        for (error, p_e), best in TUNNELS.items():
            with tempfile.TemporaryDirectory() as scratch:
                model = pomdp_gym.AffectiveTunnel(p_e=p_e, p_oa=error, p_oe=error)
                pomdp_gym.write_pomdp(model, path := Path(scratch, "tunnel.pomdp"))
                race(
                    f"Tunnel, noise {error}, p_e {p_e}", model, best - 0.01, sarsop_progress(options.sarsop, path, 1), 1
                )
        print(f"Figure 3: {seconds(Figures().value_by_stress):.1f} s")
    if "files" in options.work:
        race_files(options.sarsop, options.files, options.time_limit)


if __name__ == "__main__":
    main()
