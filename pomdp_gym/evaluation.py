"""Agents side by side, with their regret."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .agents import Agent
from .agents.baselines import baseline_names, make_baseline
from .agents.policy_agent import PolicyAgent
from .arenas import Environment, task_of
from .interface import Model
from .policy import VectorPolicy
from .references.finding import check_policy, reference
from .references.shipped import Reference
from .simulation import Result, check_request, evaluate


def benchmark(
    env: Environment,
    agents: Mapping[str, Agent] | None = None,
    *,
    built_in: Sequence[str] | None = None,
    policy: VectorPolicy | None = None,
    best: Reference | None = None,
    episodes: int = 10_000,
    seed: int = 0,
    max_steps: int | None = None,
    view: str | None = None,
    deterministic: bool = True,
) -> list[Result]:
    """Results with regret for Perseus, QMDP and the baselines (or those named in `built_in`), then for `agents`.

    `agents` play in the environment as it is given, and the built-in ones in its bare model. `policy` is the one to
    show as `perseus`. `best` is `reference(env, max_steps)`, if that is already at hand. The rest are `evaluate`'s.
    """
    task = task_of(env)
    model = task.model
    check_benchmark(model, built_in, episodes, max_steps)
    steps = task.steps(max_steps)
    check_policy(policy, model)
    if best is not None:
        best.check(model, steps)
    # First, so that an agent that does not fit is refused before any time goes into solving.
    own = [
        (
            name,
            evaluate(env, agent, episodes=episodes, seed=seed, max_steps=steps, view=view, deterministic=deterministic),
        )
        for name, agent in (agents or {}).items()
    ]
    best = best or reference(model, steps, policy)
    results = []
    for name in agent_names(model) if built_in is None else built_in:
        agent = PolicyAgent(policy or best.policy) if name == "perseus" else make_baseline(name, model, seed)
        results.append((name, evaluate(model, agent, episodes=episodes, seed=seed, max_steps=steps)))
    return [_with_regret(replace(result, agent=name), best) for name, result in results + own]


def _with_regret(result: Result, best: Reference) -> Result:
    if result.changed_rewards or result.cut_early:
        return result
    low, high = result.discounted_return_interval
    regret = best.value - result.mean_discounted_return
    return replace(result, regret=regret, regret_interval=(best.lower - high, best.upper - low))


def agent_names(model: Model) -> list[str]:
    """The built-in agents for a model."""
    return ["perseus", "qmdp", *baseline_names(model)]


def check_benchmark(model: Model, built_in: Sequence[str] | None, episodes: int, max_steps: int | None) -> None:
    """Refuse bad arguments before any time goes into solving."""
    names = agent_names(model)
    for name in built_in or ():
        if name not in names:
            raise ValueError(f"unknown agent {name!r}; choose from {', '.join(names)}")
    check_request(episodes, max_steps)
