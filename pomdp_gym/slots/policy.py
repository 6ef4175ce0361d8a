"""A policy for the whole form, from the plan for one slot."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..interface import Report
from ..policy import Policy
from .actions import OK, STOP
from .belief import SlotsBelief
from .summary import SlotPlan, slot_plan

if TYPE_CHECKING:
    from .model import Form

SIMULATED_SLOTS = 20_000
LEAST_EPISODES = 100
# Fixed, so that a value depends on the policy alone; and apart from the seeds that people choose.
VALUE_SEED = 2**40


@dataclass(frozen=True, eq=False)
class SlotsPolicy:
    """Works on a slot until its plan accepts it, then on the next. It submits once the plan accepts them all.

    Attributes:
        info: Perseus's report; `value`, estimated by simulation; and `gives_up`, if stopping at once earns more.
    """

    model: "Form"
    vectors: np.ndarray = field(repr=False)
    actions: np.ndarray = field(repr=False)
    info: Report = field(default_factory=dict)

    def value(self) -> float:
        """The discounted reward from the start: an estimate, unless one slot was solved to the end."""
        return self.info["value"]

    def arrays(self) -> dict[str, np.ndarray]:
        """What a policy file holds."""
        return {"vectors": self.vectors, "actions": self.actions}

    def action(self, belief: SlotsBelief) -> np.ndarray:
        """An action for each of the belief's dialogues."""
        plan = SlotPlan(self.vectors, self.actions, self.model.user)
        rows = np.arange(len(belief.active))
        actions = belief.actions(np.full(len(rows), STOP), belief.active)
        for offset in range(0 if self.info.get("gives_up") else self.model.n_slots):
            slots = (belief.active[rows] + offset) % self.model.n_slots
            verbs, values = plan.choose(belief.joint_of(rows, slots))
            actions[rows, 0] = verbs
            actions[rows, 1] = slots
            actions[rows, 2 + slots] = values
            rows = rows[verbs == OK]
            if not len(rows):
                break
        return actions


def policy_for_form(model: "Form", flat: Policy) -> SlotsPolicy:
    """The policy that follows `flat`, which was solved for the form's planning model, with its value."""
    plan = slot_plan(model, flat)
    if model.n_slots == 1 and flat.info["stopped"] == "converged":
        value = float(plan.scores(SlotsBelief(model).joint)[0].max())
        return SlotsPolicy(model, plan.vectors, plan.actions, flat.info | {"value": value})
    # A slot's plan does not count what the other slots will cost.
    value = _simulated_value(SlotsPolicy(model, plan.vectors, plan.actions))
    found = {"value": max(value, model.rewards["stop"]), "gives_up": value < model.rewards["stop"]}
    return SlotsPolicy(model, plan.vectors, plan.actions, flat.info | found)


def _simulated_value(policy: SlotsPolicy) -> float:
    model = policy.model
    generator = np.random.default_rng(VALUE_SEED)
    count = max(LEAST_EPISODES, SIMULATED_SLOTS // model.n_slots)
    states = model.initial_states(count, generator)
    belief = SlotsBelief(model, count)
    turns_cost = max(model.rewards["turn"], model.rewards["early_confirm"]) <= 0
    value = 0.0
    for turn in range(model.step_limit):
        actions = policy.action(belief)
        states, observations, rewards, ended, _ = model.step(states, actions, generator)
        value += model.discount**turn * float(rewards.mean())
        # Once stopping at the start is sure to have been better, the rest cannot matter.
        hope = model.discount**turn * max(*model.rewards.values(), 0) * float(1 - ended.mean())
        if ended.all() or (turns_cost and value + hope < model.rewards["stop"]):
            break
        belief.update(actions, observations, ended)
    return value
