"""Policies and bounds for any model."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

from .checks import positive
from .interface import Model
from .policy import Policy, VectorPolicy
from .solvers import perseus as search
from .solvers.bounds import BoundGraph
from .solvers.horizon import solve_horizon
from .solvers.perseus import Settings

BOUND_BELIEFS = 2000
POLICY_SHARE = 0.6
# Enough of a policy to show the bound where the gap is wide.
GUIDE = {"n_beliefs": 300, "max_iterations": 60, "time_limit": None}


@dataclass(frozen=True)
class Solution:
    """A policy, and a discounted reward that no policy exceeds from the start belief.

    Attributes:
        graph: What a flat model's bound for an infinite horizon was found on.
    """

    policy: VectorPolicy
    bound: float
    graph: BoundGraph | None = field(default=None, repr=False)

    @property
    def gap(self) -> float:
        """The most that a better policy could add."""
        return max(0.0, self.bound - float(self.policy.value()))


def perseus(model: Model, **settings: Any) -> Any:
    """A policy: a `Policy` for a flat model, which earns at least its `value()`, or a `SlotsPolicy` for many slots.

    The settings are `seed`, `n_beliefs`, `time_limit`, `max_iterations`, `tolerance`, `grow` and `target`; see
    `pomdp_gym.solvers.perseus.Settings`.
    """
    started = time.monotonic()
    chosen = Settings(**settings)
    chosen = replace(chosen, tolerance=model.planning_tolerance(chosen.tolerance))
    flat = model.planning_model()
    plan = solve_horizon(flat, chosen)[0] if flat.horizon else search.perseus(flat, chosen, closes=model.plans_exactly)
    policy = model.adopt(plan)
    policy.info["seconds"] = time.monotonic() - started
    return policy


def solve(model: Model, max_beliefs: int | None = None, **settings: Any) -> Solution:
    """A policy and a bound, both within `time_limit`. The settings are those of `perseus`.

    Perseus has up to three fifths of the time. The bound then tightens until the gap is under `tolerance`, time is
    up, or it has expanded `max_beliefs`: 2,000 by default, or any number if a `time_limit` is given.
    """
    positive(max_beliefs=max_beliefs)
    if not model.plans_exactly:
        return Solution(perseus(model, **settings), model.ceiling(None))
    chosen = Settings(**settings)
    flat = model.planning_model()
    if flat.horizon:
        return Solution(*solve_horizon(flat, chosen))
    deadline = time.monotonic() + (chosen.time_limit or math.inf)
    graph = BoundGraph(flat)
    # A policy that meets the first bound needs no more search.
    enough = graph.bound - chosen.tolerance
    target = enough if chosen.target is None else min(enough, chosen.target)
    seconds = POLICY_SHARE * max(deadline - time.monotonic(), 1e-9)
    policy = search.perseus(flat, replace(chosen, time_limit=seconds, target=target), graph.lookahead)
    if policy.info["stopped"] == "target" and target == enough:
        policy.info["stopped"] = "converged"
    room = max_beliefs or (math.inf if settings.get("time_limit") else BOUND_BELIEFS)
    return _bounded(policy, graph, chosen.tolerance, room, deadline)


def bound_policy(policy: Policy, max_beliefs: float = BOUND_BELIEFS, time_limit: float | None = None) -> Solution:
    """A bound to go with a policy for an infinite horizon, tightened where the two are furthest apart."""
    deadline = time.monotonic() + (time_limit or math.inf)
    return _bounded(policy, BoundGraph(policy.model), Settings.tolerance, max_beliefs, deadline)


def upper_bound(model: Model, max_beliefs: int = BOUND_BELIEFS) -> float:
    """A discounted reward that no policy exceeds from the start belief, from about `max_beliefs` expanded beliefs."""
    if not model.plans_exactly:
        return model.ceiling(None)
    return solve(model, max_beliefs, **GUIDE).bound


def _bounded(policy: Policy, graph: BoundGraph, tolerance: float, max_beliefs: float, deadline: float) -> Solution:
    graph.improve(policy.vectors[:, graph.lookahead.representatives], tolerance, max_beliefs, deadline)
    return Solution(policy, max(graph.bound, float(policy.value())), graph)  # they can cross by rounding
