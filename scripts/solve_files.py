"""Solve .pomdp files, and print a Markdown table of value, upper bound and simulated return, in rewards."""

import argparse
from pathlib import Path

from pomdp_gym import PolicyAgent, evaluate, perseus, read_pomdp, upper_bound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--episodes", type=int, default=1000)
    options = parser.parse_args()
    print("| File | Perseus | Seconds | Stopped on | Our upper bound | Simulated |\n" + "| --- " * 6 + "|")
    for file in options.files:
        model = read_pomdp(file)
        policy = perseus(model, time_limit=options.time_limit)
        result = evaluate(model, PolicyAgent(policy), episodes=options.episodes)
        mean, high = result.mean_discounted_return, result.discounted_return_interval[1]
        solved = f"{policy.value():.4f} | {policy.info['seconds']:.1f} | {policy.info['stopped']}"
        print(f"| `{file.stem}` | {solved} | {upper_bound(model):.4f} | {mean:.3f} ± {high - mean:.3f} |", flush=True)


if __name__ == "__main__":
    main()
