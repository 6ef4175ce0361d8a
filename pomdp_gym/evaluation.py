"""Agents side by side, with their regret against the best known policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .agents import Agent
from .agents.baselines import baseline_names, make_baseline
from .agents.policy_agent import PolicyAgent
from .simulation import Model, Result, check_request, evaluate, model_and_horizon
from .solving import perseus


def benchmark(
    env: Any,
    agents: Mapping[str, Agent] | None = None,
    *,
    built_in: Sequence[str] | None = None,
    policy: Any = None,
    episodes: int = 10_000,
    seed: int = 0,
    max_steps: int | None = None,
    view: str | None = None,
) -> list[Result]:
    """Results with regret for Perseus, QMDP and the baselines (or those named in `built_in`), then for `agents`.

    `policy` is the best known; Perseus finds one if it is not given. `view` applies to `agents` only. The other
    arguments are `evaluate`'s.
    """
    model, max_steps = model_and_horizon(env, max_steps)
    check_benchmark(model, built_in, episodes, max_steps)
    if policy is not None and policy.model != model:
        raise ValueError("the policy was solved for another model")
    best = policy or perseus(model, seed=seed)

    def built(name: str) -> Agent:
        return PolicyAgent(best) if name == "perseus" else make_baseline(name, model, seed)

    entrants: list[tuple[str, Agent, str | None]] = [
        *((name, built(name), None) for name in (agent_names(model) if built_in is None else built_in)),
        *((name, agent, view) for name, agent in (agents or {}).items()),
    ]
    results = []
    for name, agent, seen in entrants:
        result = evaluate(model, agent, episodes=episodes, seed=seed, max_steps=max_steps, view=seen)
        results.append(replace(result, agent=name, regret=float(best.value()) - result.mean_discounted_return))
    return results


def agent_names(model: Model) -> list[str]:
    return ["perseus", "qmdp", *baseline_names(model)]


def check_benchmark(model: Model, built_in: Sequence[str] | None, episodes: int, max_steps: int | None) -> None:
    """Refuse bad arguments before any time goes into solving."""
    if unknown := [name for name in built_in or () if name not in agent_names(model)]:
        raise ValueError(f"unknown agent {unknown[0]!r}; choose from {', '.join(agent_names(model))}")
    check_request(episodes, max_steps)
