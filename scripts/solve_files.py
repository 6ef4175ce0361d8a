"""Solve .pomdp files, and print a Markdown table of value, upper bound and simulated return, in rewards."""

import argparse
import time
from pathlib import Path

from pomdp_gym import PolicyAgent, evaluate, read_pomdp, solve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--cpu-time", action="store_true", help="count the limit in CPU seconds, for a busy machine")
    options = parser.parse_args()
    if options.cpu_time:
        time.monotonic = time.process_time  # the solvers' clock
    print("| File | Value | Upper bound | Gap | Simulated | Seconds | Vectors |\n" + "| --- " * 7 + "|")
    for file in options.files:
        model = read_pomdp(file)
        started = time.monotonic()
        solution = solve(model, time_limit=options.time_limit)
        cost = f"{time.monotonic() - started:.1f} | {len(solution.policy.vectors)}"
        result = evaluate(model, PolicyAgent(solution.policy), episodes=options.episodes)
        mean = result.mean_discounted_return
        simulated = f"{mean:.3f} ± {result.discounted_return_interval[1] - mean:.3f}"
        bounds = f"{solution.policy.value():.4f} | {solution.bound:.4f} | {solution.gap:.4f}"
        print(f"| `{file.stem}` | {bounds} | {simulated} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
