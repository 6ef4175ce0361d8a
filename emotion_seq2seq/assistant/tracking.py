"""The many-slot environment's tracker, for turns that hold several acts or none, of unequal weight."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pomdp_gym.problems.user_model import NO_STRESS, NOT_STATED, STRESS, User
from pomdp_gym.slots.belief import SlotsBelief
from pomdp_gym.slots.model import Form

ROW = np.zeros(1, int)


class TypedBelief(SlotsBelief):
    """One dialogue's belief. A slot with fewer values than the model's has no chance on the others."""

    def __init__(self, model: Form, sizes: Sequence[int]) -> None:
        super().__init__(model)
        self.is_value = np.arange(model.n_values) < np.array(sizes)[:, None]
        # Within a turn no time passes, and the affect is not seen again.
        affect = model.user.affect
        unchanged = np.broadcast_to(np.eye(len(affect.levels))[:, None], affect.change.shape)
        still = replace(affect, change=unchanged, hang_up=0 * affect.hang_up, seen=np.full_like(affect.seen, 0.5))
        self.same_turn = User(model.n_values, still, 0.0, model.user.hearing.error)
        for slot in range(model.n_slots):
            self.forget(slot)

    def about(self, slot: int) -> np.ndarray:
        """(1, mood, grounding, value)."""
        return self.joint_of(ROW, np.array([slot]))

    def pass_turn(self, slot: int | None, tone: int, seems_stressed: bool) -> None:
        """The user answered a question in that tone, about a slot or the whole form, and seemed stressed or not."""
        user = self.model.user
        joint = self.joint if slot is None else user.goal_change.spread(self.about(slot))
        seeing = user.seeing.table[:, STRESS if seems_stressed else NO_STRESS]
        moved = np.einsum("regv,ef,f->rfgv", joint, user.staying[tone], seeing)
        self._keep(int(self.active[0]) if slot is None else slot, moved)

    def observe(self, slot: int, question: int, act: int, weight: float = 1.0) -> None:
        """One act of this turn. With probability `1 - weight` it was misread, and says nothing."""
        before = self.about(slot)
        after = self.same_turn.advance(before, np.array([question]), np.array([2 * act]))
        self._keep(slot, weight * after / after.sum() + (1 - weight) * before)

    def forget(self, slot: int) -> None:
        """Begin the slot again, and keep what is known of the mood."""
        joint = np.zeros_like(self.joint)
        joint[:, :, NOT_STATED] = self.moods[:, :, None]
        self._keep(slot, joint)

    def _keep(self, slot: int, joint: np.ndarray) -> None:
        joint = joint * self.is_value[slot]
        self._store(ROW, np.array([slot]), joint / joint.sum())
