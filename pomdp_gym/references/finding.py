"""Bounds on the best return of episodes that are cut off after so many steps."""

import math
from dataclasses import replace
from typing import Any, cast

from ..agents.policy_agent import PolicyAgent
from ..arenas import Environment, task_of
from ..interface import Model
from ..policy import Policy, VectorPolicy
from ..simulation import check_request, evaluate
from ..solvers.perseus import Settings
from ..solving import Solution, bound_policy, solve
from .shipped import Reference, shipped_reference

MOST_EPISODES = 2000
LEAST_EPISODES = 100
SIMULATED_STEPS = 500_000
# Fixed, so that a reference does not move with a benchmark's seed; and apart from the seeds that people choose.
SEED = 2**41
# A simulated lower bound lies this many 95% margins under the mean, so that it hardly ever fails.
MARGINS = 2
# Once the discount has fallen to this, the steps after a cut are bounded rather than worked out.
SMALL_WEIGHT = 0.001
NOTABLE_WEIGHT = 0.01
LONGEST_PLANNED_CUT = 1000
CUT_BELIEFS = 64


def reference(
    env: Environment, max_steps: int | None = None, policy: VectorPolicy | None = None, **settings: Any
) -> Reference:
    """What `benchmark` measures regret against. A preset's is read from the package; any other is solved for.

    `policy` stands in for the best known one. The settings are those of `solve`.
    """
    check_request(MOST_EPISODES, max_steps)
    task = task_of(env)
    model = task.model
    steps = task.steps(max_steps)
    check_policy(policy, model)
    found = shipped_reference(model, steps)
    if found is None:
        found = replace(_found(model, steps, policy, settings), model=model, steps=(steps, steps))
    return replace(found, policy=policy or found.policy)


def check_policy(policy: VectorPolicy | None, model: Model) -> None:
    """Refuse a policy that is not this model's."""
    if policy is not None and policy.model != model:
        raise ValueError("the policy was solved for another model")


def _found(model: Model, steps: int, policy: VectorPolicy | None, settings: dict[str, Any]) -> Reference:
    shipped = shipped_reference(model)
    policy = shipped.policy if shipped else policy
    if not model.plans_exactly:
        return simulated_reference(policy or solve(model, **settings).policy, steps, model.ceiling(steps))
    if model.horizon:
        return _planned(model, steps, settings)
    if policy is not None and policy.info.get("earns_value"):
        solution = bound_policy(cast(Policy, policy), time_limit=settings.get("time_limit", Settings.time_limit))
    else:
        solution = solve(model, **settings)
    found = simulated_reference(solution.policy, steps, cut_bound(solution, steps))
    is_loose = found.upper - found.lower > 2 * solution.gap + NOTABLE_WEIGHT
    if not is_loose or model.discount**steps < SMALL_WEIGHT or steps > LONGEST_PLANNED_CUT:
        return found
    # An agent that knows when it will be cut off can do better.
    planned = _planned(model, steps, {"n_beliefs": CUT_BELIEFS} | settings)
    upper = min(found.upper, planned.upper)
    best = planned if planned.lower >= found.lower else found
    return Reference(best.policy, min(best.value, upper), min(best.lower, upper), upper)


def _planned(model: Model, steps: int, settings: dict[str, Any]) -> Reference:
    solution = solve(model.variant(horizon=steps), **settings)
    value = float(solution.policy.value())
    return Reference(solution.policy, value, value, solution.bound)


def cut_bound(solution: Solution, steps: int, or_later: bool = False) -> float:
    """A flat model's bound for episodes that are cut off after `steps`, or after any more if `or_later`."""
    assert solution.graph is not None
    discount = solution.policy.model.discount
    faded = solution.policy.model.steps_to_fade(SMALL_WEIGHT)
    if steps < faded and not or_later:
        return solution.graph.truncated(steps, steps)
    # Going on from the cut with the safest plan would lose at most this, and cannot beat the bound.
    loss = max(0.0, -float(solution.policy.vectors.min(1).max()))
    late = solution.bound + discount ** max(steps, faded) * loss
    return max(late, solution.graph.truncated(steps, faded)) if steps < faded else late


def simulated_reference(policy: VectorPolicy, steps: int, upper: float, episodes: int | None = None) -> Reference:
    """The policy's value less what the cut can cost it or, if that is surely higher, its simulated return."""
    model = policy.model
    episodes = episodes or min(max(SIMULATED_STEPS // steps, LEAST_EPISODES), MOST_EPISODES)
    result = evaluate(model, PolicyAgent(policy), episodes=episodes, seed=SEED, max_steps=steps)
    mean = result.mean_discounted_return
    simulated = mean - MARGINS * (mean - result.discounted_return_interval[0])
    if model.plans_exactly:
        cut = result.truncated_rate
        most_cut = min(1.0, cut + 4 * math.sqrt(cut / episodes) + 10 / episodes)
        earned = float(policy.value()) - model.discount**steps * most_cut * max(0.0, float(policy.vectors.max()))
        if earned >= simulated:
            return Reference(policy, earned, earned, max(upper, earned))
    return Reference(policy, min(mean, upper), min(simulated, upper), upper)
