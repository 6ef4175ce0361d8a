"""A policy for the whole form, from the plan for one slot."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .belief import SlotsBelief
from .model import OK, STOP, AffectiveSlots
from .summary import SlotPlan


@dataclass(frozen=True, eq=False)
class SlotsPolicy:
    """Works on a slot until its plan accepts it, then on the next. It submits once the plan accepts them all.

    Attributes:
        info: Perseus's report; `value`, estimated by simulation; and `gives_up`, if stopping at once earns more.
    """

    model: AffectiveSlots
    vectors: np.ndarray = field(repr=False)
    actions: np.ndarray = field(repr=False)
    info: dict[str, Any] = field(default_factory=dict)

    def value(self) -> float:
        """The discounted reward from the start: an estimate, unless there is only one slot."""
        return self.info["value"]

    def action(self, belief: SlotsBelief) -> np.ndarray:
        """An action for each of the belief's dialogues."""
        plan, rows = SlotPlan(self.vectors, self.actions), np.arange(len(belief.active))
        actions = belief.actions(np.full(len(rows), STOP), belief.active)
        for offset in range(0 if self.info.get("gives_up") else self.model.n_slots):
            slots = (belief.active[rows] + offset) % self.model.n_slots
            verbs, values = plan.choose(belief.joint_of(rows, slots))
            actions[rows, 0], actions[rows, 1], actions[rows, 2 + slots] = verbs, slots, values
            if not len(rows := rows[verbs == OK]):
                break
        return actions
