"""A solved policy as a Hub repository."""

import json
from pathlib import Path

from hub_cards import Card, Destination, Result, write_card

from ..agents.policy_agent import PolicyAgent
from ..evaluation import benchmark
from ..formats.policy_file import FILE_IN_REPOSITORY, save_policy
from ..plots import plot_results
from ..references.shipped import Reference
from ..registration import ANY_MODEL
from .inputs import Problem
from .tables import result_rows


def publish_policy(
    best: Reference, problem: Problem, destination: Destination, episodes: int, seed: int, licence: str | None
) -> str:
    """Benchmark the reference's policy, and deliver it with a card. Returns its path or address."""
    policy = best.policy
    results = benchmark(problem.model, best=best, episodes=episodes, seed=seed, max_steps=problem.step_limit)
    is_file = problem.env_id == ANY_MODEL and "model" in problem.settings
    settings = problem.settings | ({"model": Path(problem.settings["model"]).name} if is_file else {})
    title = settings["model"] if is_file else problem.env_id
    first = PolicyAgent(policy).predict(problem.model.n_observations)[0]
    action = problem.model.describe_action(first).partition(": ")[2]
    facts = {
        "problem": title,
        "vectors": len(policy.vectors),
        "is_file": is_file,
        "lower": f"{best.lower:.3f}",
        "upper": f"{best.upper:.3f}",
        "env_id": problem.env_id,
        "env_settings": settings,
        "examples": [("Belief", "Action", "Value"), ("The start belief", action, f"{policy.value():.3f}")],
    }

    def write(folder: Path, name: str) -> None:
        save_policy(policy, folder / FILE_IN_REPOSITORY)
        (folder / "results.jsonl").write_text("".join(json.dumps(result.summary()) + "\n" for result in results))
        plot_results(results).savefig(folder / "results.png", metadata={"Software": None})
        card = Card(
            "policy",
            name,
            licence,
            facts,
            settings={"discount": f"{problem.model.discount:g}"} | settings | policy.info,
            results=[
                Result(title, "mean_reward", "Mean return", results[0].mean_return),
                Result(title, "mean_discounted_return", "Mean discounted return", results[0].mean_discounted_return),
            ],
            tables={f"This policy, first, on {episodes:,} episodes with 95% intervals:": result_rows(results)},
            plots={"results.png": "Mean discounted return by agent"},
            widget=[{"text": "The start belief", "output": {"text": action}}],
            tags=["pomdp", "perseus", "gymnasium"],
        )
        write_card(card, folder)

    return destination.publish(write)
