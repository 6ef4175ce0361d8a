"""The factored filter (Boyen and Koller, 1998)."""

from typing import TYPE_CHECKING

import numpy as np

from ..belief import ImpossibleObservation
from ..interface import Tracker
from ..policy import BeliefPolicy
from ..problems.user_model import NOT_STATED, STATED
from .actions import ends

if TYPE_CHECKING:
    from .model import Form

SHOWN_SLOTS = 8


class SlotsBelief(Tracker):
    """Beliefs about a batch of dialogues. An update changes them in place, in time linear in `n_values`.

    The mood is held jointly with the slot last asked about, and taken as independent of the others. So one slot
    is tracked exactly, and changing slots forgets only how the last one's value was tied to the mood.

    Attributes:
        slots: (dialogues, slot, grounding, value).
        active, joint: The slot last asked about, and its belief, (dialogues, mood, grounding, value).
        best, confidence: (dialogues, slot): the likeliest value, and its probability.
    """

    def __init__(self, model: "Form", size: int = 1) -> None:
        self.model = model
        self.slots = np.empty((size, model.n_slots, 2, model.n_values))
        self.joint = np.empty((size, model.user.n_moods, 2, model.n_values))
        self.active = np.empty(size, int)
        self.best = np.empty((size, model.n_slots), int)
        self.confidence = np.empty((size, model.n_slots))
        self.reset(slice(None))

    def reset(self, rows: np.ndarray | slice) -> None:
        """See `Tracker`."""
        chance = 1 / self.model.n_values
        self.slots[rows, :, NOT_STATED] = self.confidence[rows] = chance
        self.joint[rows, :, NOT_STATED] = chance * self.model.user.start_moods[:, None]
        self.slots[rows, :, STATED] = self.joint[rows, :, STATED] = 0
        self.active[rows] = self.best[rows] = 0

    @property
    def values(self) -> np.ndarray:
        """(dialogues, slot, value)."""
        return self.slots.sum(2)

    @property
    def moods(self) -> np.ndarray:
        """(dialogues, mood)."""
        return self.joint.sum((2, 3))

    @property
    def stress(self) -> np.ndarray:
        """The chance that each user is stressed."""
        return self.moods @ self.model.user.stressed

    def joint_of(self, rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """(rows, mood, grounding, value), for one slot of each of those dialogues."""
        joint = self.joint[rows]
        other = slots != self.active[rows]
        if other.any():
            joint[other] = joint[other].sum((2, 3), keepdims=True) * self.slots[rows[other], slots[other], None]
        return joint

    def update(
        self, actions: np.ndarray | None, observations: np.ndarray, ended: np.ndarray | None = None
    ) -> np.ndarray:
        """See `Tracker`. Returns each observation's chance. The last turn of a dialogue changes nothing."""
        model = self.model
        observations = np.asarray(observations)
        chances = np.ones(len(self.active))
        if observations.min() < 0 or observations.max() > model.n_observations:
            raise ValueError(f"an observation must be from 0 to {model.n_observations}")
        fresh = observations == model.n_observations
        if fresh.any():
            self.reset(fresh)
        if fresh.all():
            return chances
        if actions is None:
            raise ValueError(f"an episode must begin with the start symbol, {model.n_observations}")
        actions = model.checked(actions, chances.shape)
        rows = np.flatnonzero(~(fresh | (ends(actions[:, 0]) if ended is None else ended)))
        joint = self.joint_of(rows, actions[rows, 1])
        joint = model.user.advance(joint, model.questions(actions)[rows], observations[rows])
        chances[rows] = joint.sum((1, 2, 3))
        if not chances.all():
            row = int(chances.argmin())
            if ended is not None or not model.user.can_hang_up:
                raise ImpossibleObservation(
                    f"the observation {observations[row]} is impossible from this belief (row {row})"
                )
            # Those users must have hung up.
            joint = joint[chances[rows] > 0]
            rows = rows[chances[rows] > 0]
        self._store(rows, actions[rows, 1], joint / chances[rows, None, None, None])
        return chances

    def summary(self) -> np.ndarray:
        """Each slot's confidence, each one's chance of being stated, and those of stress and of a tender user."""
        stated = self.slots[:, :, STATED].sum(2)
        temperaments = self.moods.reshape(-1, *self.model.user.mood_shape).sum((1, 3))
        return (
            np.column_stack([self.confidence, stated, self.stress, temperaments[:, 1:]]).clip(0, 1).astype(np.float32)
        )

    def choose(self, policy: BeliefPolicy) -> np.ndarray:
        """See `Tracker`."""
        return policy.action(self)

    def describe(self) -> dict[str, float]:
        """The likeliest values of the slots up to the one last asked about, and the mood."""
        first = max(0, self.active[0] + 1 - SHOWN_SLOTS)
        shown = range(self.model.n_slots)[first : first + SHOWN_SLOTS]
        named = {f"slot {slot + 1} v{self.best[0, slot] + 1}": float(self.confidence[0, slot]) for slot in shown}
        return named | self.model.user.describe_mood(self.moods[0])

    def actions(self, verbs: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Full actions that confirm or submit the likeliest values."""
        return np.column_stack([verbs, slots, self.best])

    def _store(self, rows: np.ndarray, slots: np.ndarray, joint: np.ndarray) -> None:
        self.joint[rows] = joint
        self.active[rows] = slots
        self.slots[rows, slots] = marginal = joint.sum(1)
        values = marginal[:, NOT_STATED] + marginal[:, STATED]
        self.best[rows, slots] = values.argmax(1)
        self.confidence[rows, slots] = values.max(1)
