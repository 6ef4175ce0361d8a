"""Perseus for the many-slot dialogue."""

import time
from typing import Any

import numpy as np

from ..agents.policy_agent import PolicyAgent
from ..simulation import evaluate
from ..solvers.perseus import TOLERANCE
from .belief import SlotsBelief
from .model import AffectiveSlots
from .policy import SlotsPolicy
from .summary import plan_slot

SIMULATED_SLOTS, LEAST_EPISODES = 20_000, 100
# Several slots are planned approximately anyway, so more precision than this share of the stakes buys nothing.
SHARE_OF_STAKES = 0.001


def solve_slots(
    model: AffectiveSlots, seed: int | None = 0, tolerance: float = TOLERANCE, **settings: Any
) -> SlotsPolicy:
    started = time.monotonic()
    if model.n_slots > 1:
        tolerance = max(tolerance, SHARE_OF_STAKES * model.rewards["right"])
    plan, info = plan_slot(model, seed=seed, tolerance=tolerance, **settings)
    if model.n_slots == 1:
        info["value"] = float(plan.scores(SlotsBelief(model).joint)[0].max())
    else:
        # A stream apart from any that a benchmark with this seed draws.
        own_seed = int(np.random.default_rng(seed).integers(2**32, 2**63))
        episodes = max(LEAST_EPISODES, SIMULATED_SLOTS // model.n_slots)
        agent = PolicyAgent(SlotsPolicy(model, plan.vectors, plan.actions))
        value = evaluate(model, agent, episodes=episodes, seed=own_seed).mean_discounted_return
        # A slot's plan does not count what the other slots will cost.
        info |= {"value": max(value, model.rewards["stop"]), "gives_up": value < model.rewards["stop"]}
    return SlotsPolicy(model, plan.vectors, plan.actions, info | {"seconds": time.monotonic() - started})
