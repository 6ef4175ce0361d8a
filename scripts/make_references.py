"""Solve and bound the presets, and write their reference values and policies into the package.

The work is counted in stages and beliefs, not in seconds, so the results do not depend on the machine's speed.
"""

import argparse
import json
import time
from dataclasses import replace

import gymnasium as gym

from pomdp_gym import Factor, perseus, save_policy
from pomdp_gym.arenas import task_of
from pomdp_gym.references.finding import cut_bound, simulated_reference
from pomdp_gym.references.shipped import FOLDER, INDEX, Reference
from pomdp_gym.solving import bound_policy

# Perseus's settings, the beliefs that the bound expands, and the episodes that are simulated.
EFFORT = {
    "AffectiveTunnelEasy-v0": ({}, 2000, 100_000),
    "AffectiveTunnel-v0": ({}, 2000, 100_000),
    "AffectiveTunnelMedium-v0": ({}, 2000, 100_000),
    "AffectiveTunnelHard-v0": ({}, 2000, 100_000),
    "AffectiveTunnelExtreme-v0": ({"max_iterations": 120}, 2500, 50_000),
    "AffectiveTunnelPanic-v0": ({}, 4000, 100_000),
    "AffectiveRapport-v0": ({"max_iterations": 120}, 10_000, 50_000),
    "AffectiveSlots-v0": ({"max_iterations": 120}, 0, 50_000),
    "AffectiveRapportSlots-v0": ({"n_beliefs": 300, "max_iterations": 90}, 0, 4000),
}
# Grounding only ever makes a confirmation cheaper. So a bound for a user whose first reply always grounds holds for
# the real one, and that model has half the states.
ALWAYS_GROUNDED = {"next_grounding": Factor((), [0, 1])}


def make_reference(name: str) -> tuple[Reference, int]:
    """A preset's reference, and the step limit from which it holds."""
    settings, beliefs, episodes = EFFORT[name]
    task = task_of(name)
    steps = task.steps(None)
    policy = perseus(task.model, time_limit=None, **settings)
    del policy.info["seconds"]
    if task.model.plans_exactly:
        relaxed = gym.make(f"pomdp_gym/{name}", factors=ALWAYS_GROUNDED).unwrapped.model
        upper = cut_bound(bound_policy(replace(policy, model=relaxed), beliefs), steps, or_later=True)
    else:
        upper = task.model.ceiling(None)
    return simulated_reference(policy, steps, upper, episodes), steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=EFFORT, default=list(EFFORT))
    index = json.loads((FOLDER / INDEX).read_text(encoding="utf-8"))
    for name in parser.parse_args().presets:
        started = time.process_time()
        found, steps = make_reference(name)
        save_policy(found.policy, FOLDER / f"{name}.safetensors")
        values = {"value": found.value, "lower": found.lower, "upper": found.upper}
        index[name] = {"fingerprint": found.policy.model.fingerprint, "steps": steps} | values
        (FOLDER / INDEX).write_text(json.dumps(index, indent=1, sort_keys=True) + "\n", encoding="utf-8")
        cost = f"{len(found.policy.vectors)} vectors, {time.process_time() - started:.0f} CPU seconds"
        print(f"{name}: {found.value:.4f}, from {found.lower:.4f} to {found.upper:.4f}; {cost}", flush=True)


if __name__ == "__main__":
    main()
