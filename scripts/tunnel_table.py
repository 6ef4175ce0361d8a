"""Print a Markdown table of both bounds and each baseline's simulated return, over noise and stress."""

import argparse
from itertools import product

from pomdp_gym import AffectiveTunnel, evaluate, make_baseline, solve
from pomdp_gym.agents.baselines import baseline_names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000)
    episodes = parser.parse_args().episodes
    names = baseline_names(AffectiveTunnel())
    widest = 0.0
    print(f"| p_oa = p_oe | p_e | Perseus | Upper bound | {' | '.join(names)} |\n" + "| --- " * (4 + len(names)) + "|")
    for noise, p_e in product((0, 0.1, 0.3), (0, 0.1, 0.4, 0.8)):
        model = AffectiveTunnel(p_e=p_e, p_oa=noise, p_oe=noise)
        solution = solve(model, max_beliefs=1000)
        results = [evaluate(model, make_baseline(name, model), episodes=episodes) for name in names]
        means = " | ".join(f"{result.mean_discounted_return:.2f}" for result in results)
        widest = max(
            widest, *(result.discounted_return_interval[1] - result.mean_discounted_return for result in results)
        )
        print(f"| {noise} | {p_e} | {solution.policy.value():.3f} | {solution.bound:.3f} | {means} |", flush=True)
    print(f"\nWidest 95% interval: ±{widest:.3f}")


if __name__ == "__main__":
    main()
