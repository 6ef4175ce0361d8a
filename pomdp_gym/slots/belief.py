"""The factored filter (Boyen and Koller, 1998)."""

import numpy as np

from ..belief import ImpossibleObservation
from ..problems.user_model import NOT_STATED, STATED, STRESS
from .model import OK, AffectiveSlots


class SlotsBelief:
    """Beliefs about a batch of dialogues. An update changes them in place, in time linear in `n_values`.

    The affect is held jointly with the slot last asked about, and taken as independent of the others. So one slot
    is tracked exactly, and changing slots forgets only how the last one's value was tied to the affect.

    Attributes:
        slots: (dialogues, slot, grounding, value).
        active, joint: The slot last asked about, and its belief, (dialogues, affect, grounding, value).
        best, confidence: (dialogues, slot): the likeliest value, and its probability.
    """

    def __init__(self, model: AffectiveSlots, size: int = 1) -> None:
        self.model, shape = model, (size, model.n_slots)
        self.slots, self.joint = np.empty((*shape, 2, model.n_values)), np.empty((size, 2, 2, model.n_values))
        self.active, self.best, self.confidence = np.empty(size, int), np.empty(shape, int), np.empty(shape)
        self.reset(slice(None))

    def reset(self, rows: np.ndarray | slice) -> None:
        chance = 1 / self.model.n_values
        self.slots[rows, :, NOT_STATED], self.slots[rows, :, STATED] = chance, 0
        self.joint[rows, :, NOT_STATED], self.joint[rows, :, STATED] = chance / 2, 0
        self.active[rows], self.best[rows], self.confidence[rows] = 0, 0, chance

    @property
    def values(self) -> np.ndarray:
        """(dialogues, slot, value)."""
        return self.slots.sum(2)

    @property
    def stress(self) -> np.ndarray:
        return self.joint[:, STRESS].sum((1, 2))

    def joint_of(self, rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """(rows, affect, grounding, value), for one slot of each of those dialogues."""
        joint = self.joint[rows]
        if (other := slots != self.active[rows]).any():
            joint[other] = joint[other].sum((2, 3), keepdims=True) * self.slots[rows[other], slots[other], None]
        return joint

    def update(self, actions: np.ndarray | None, observations: np.ndarray) -> np.ndarray:
        """Follow a batch of environments, whose start symbol resets a row. Returns each observation's chance."""
        observations, chances = np.asarray(observations), np.ones(len(self.active))
        if observations.min() < 0 or observations.max() > self.model.n_observations:
            raise ValueError(f"an observation must be from 0 to {self.model.n_observations}")
        if (fresh := observations == self.model.n_observations).any():
            self.reset(fresh)
        if fresh.all():
            return chances
        if actions is None:
            raise ValueError(f"an episode must begin with the start symbol, {self.model.n_observations}")
        actions = self.model.checked(actions, chances.shape)
        (_, slots), questions = self.model.question(actions)
        rows = np.flatnonzero(~fresh & (actions[:, 0] < OK))
        slots = slots[rows]
        joint = self.model.user.advance(self.joint_of(rows, slots), questions[rows], observations[rows])
        chances[rows] = joint.sum((1, 2, 3))
        if not chances.all():
            row = int(chances.argmin())
            raise ImpossibleObservation(
                f"the observation {observations[row]} is impossible from this belief (row {row})"
            )
        joint /= chances[rows, None, None, None]
        self.joint[rows], self.active[rows] = joint, slots
        self.slots[rows, slots] = marginal = joint[:, 0] + joint[:, 1]
        values = marginal[:, 0] + marginal[:, 1]
        self.best[rows, slots], self.confidence[rows, slots] = values.argmax(1), values.max(1)
        return chances

    def summary(self) -> np.ndarray:
        """(dialogues, 2 * slots + 1): each slot's confidence, each slot's chance of being stated, and the stress."""
        stated = self.slots[:, :, STATED].sum(2)
        return np.column_stack([self.confidence, stated, self.stress]).clip(0, 1).astype(np.float32)

    def actions(self, verbs: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Full actions that confirm or submit the likeliest values."""
        return np.column_stack([verbs, slots, self.best])
