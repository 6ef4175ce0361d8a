"""Planning time, time per turn, memory and returns in the many-slot dialogue, and the tracker's error."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np

import pomdp_gym
from pomdp_gym.cli.tables import print_table, result_rows
from pomdp_gym.registration import RAPPORT_SLOTS, SLOTS
from pomdp_gym.slots.baselines import ForgetfulAgent

TURNS = 3000
WORK = ("costs", "tracker", "returns", "memory")


def costs(n_slots: int, n_values: int, error: float) -> str:
    env = gym.make(SLOTS, n_slots=n_slots, n_values=n_values, p_e=0.4, p_oa=error, p_oe=error)
    started = time.perf_counter()
    agent = pomdp_gym.PolicyAgent(pomdp_gym.perseus(env.unwrapped.model))
    planning, (observation, _), state, times = time.perf_counter() - started, env.reset(seed=0), None, []
    for _ in range(TURNS):
        started = time.perf_counter()
        action, state = agent.predict(observation, state)
        times.append(1000 * (time.perf_counter() - started))
        observation, _, terminated, truncated, _ = env.step(action)
        observation = env.reset()[0] if terminated or truncated else observation
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    size, turn = f"{n_slots} × {n_values} | {error}", f"{np.mean(times):.2f} | {np.percentile(times, 99):.2f}"
    return f"| {size} | {planning:.1f} | {turn} | {megabytes:.0f} | {agent.policy.value():.1f} |"


def tracker_error(error: float, dialogues: int = 5000, turns: int = 10) -> str:
    """Two slots of three values and random questions, against the filter over every joint state."""
    envs = gym.make_vec(SLOTS, dialogues, n_slots=2, n_values=3, p_e=0.4, p_oa=error, p_oe=error)
    model, generator = envs.unwrapped.model, np.random.default_rng(0)
    envs.reset(seed=1)
    belief, distances = pomdp_gym.SlotsBelief(model, dialogues), []
    exact = np.full((dialogues, 2, 3, 3), 1 / 18)  # affect, first goal, second goal
    for _ in range(turns):
        actions = generator.integers([2, 2, 3, 3], size=(dialogues, 4))
        observations = envs.step(actions)[0]
        belief.update(actions, observations)
        evidence = model.user.evidence(model.questions(actions), observations).sum(2)
        by_slot = np.where(actions[:, 1, None, None, None] == 0, evidence[..., None], evidence[:, :, None])
        exact = np.einsum("reab,ef->rfab", exact, model.user.affect_change.table) * by_slot
        exact /= exact.sum((1, 2, 3), keepdims=True)
        distances.append(abs(np.stack([exact.sum((1, 3)), exact.sum((1, 2))], 1) - belief.values).sum(2) / 2)
    return f"| {error} | {np.mean(distances):.4f} | {np.percentile(distances, 99):.3f} | {np.max(distances):.3f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--work", nargs="+", choices=WORK, default=WORK)
    options = parser.parse_args()
    if "costs" in options.work:
        print("| Slots × values | p_oa = p_oe | Planning, s | Turn, ms | 99th percentile | Peak MB | Value |")
        for size in ((10, 100, 0.1), (10, 100, 0.3), (100, 100, 0.1), (10, 1000, 0.1), (100, 1000, 0.1)):
            with ProcessPoolExecutor(1) as process:  # so that each peak of memory is its own
                print(process.submit(costs, *size).result(), flush=True)
    if "tracker" in options.work:
        print("| p_oa = p_oe | Mean total variation | 99th percentile | Largest |")
        print(*map(tracker_error, (0.1, 0.3)), sep="\n")
    for error in (0.1, 0.3) if "returns" in options.work else ():
        model = pomdp_gym.AffectiveSlots(10, 100, p_e=0.4, p_oa=error, p_oe=error)
        print(f"\n10 slots of 100 values, p_e 0.4, p_oa = p_oe = {error}")
        print_table(result_rows(pomdp_gym.benchmark(model, episodes=options.episodes)))
    if "memory" in options.work:
        print(f"\n{RAPPORT_SLOTS}")
        forgetful = {"forgetful": ForgetfulAgent(pomdp_gym.reference(RAPPORT_SLOTS).policy)}
        built_in = ["perseus", "tone-hc", "sds-hc2", "always-stop"]
        print_table(
            result_rows(pomdp_gym.benchmark(RAPPORT_SLOTS, forgetful, built_in=built_in, episodes=options.episodes))
        )


if __name__ == "__main__":
    main()
