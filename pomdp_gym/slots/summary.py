"""One slot as a small POMDP that does not grow with its number of values, and a Perseus policy for it."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from ..model import POMDP
from ..policy import TIE
from ..problems.user_model import ASK, NOT_STATED, REWARDS, STATED
from ..solvers.perseus import perseus
from .model import CONFIRM, OK, STOP, AffectiveSlots

LISTED = 3


def summary_model(model: AffectiveSlots) -> POMDP:
    """The agent keeps a list of three values. Hearing another puts it first, and drops the last.

    A state is observation x affect x grounding x the goal's place in the list, or unlisted; then the end. The values
    off the list are interchangeable, so this is exact for such an agent. With three values or fewer it is the tunnel.
    Each slot is planned as if it were the last: with the whole form's reward at stake.
    """
    user, listed = model.user, min(LISTED, model.n_values)
    others = model.n_values - listed
    places = listed + (others > 0)
    # Value `listed` stands for the unlisted one that is heard, and the next for any other.
    observations = np.add.outer(2 * np.array([*range(places), user.yes, user.no]), np.arange(2)).ravel()
    goal_change = np.outer(np.ones(places), [1] * listed + [others] * (others > 0)) * user.goal_change.stray
    goal_change += user.goal_change.surplus * np.eye(places)
    grounding = np.eye(2)[np.arange(2)[:, None] | np.arange(2)]  # [before, act grounds, after]
    live = len(observations) * 4 * places
    transitions = np.zeros((2 * listed + 2, live + 1, live + 1))
    transitions[listed + 1 :, :, -1] = transitions[:, -1, -1] = 1
    for question in range(listed + 1):
        evidence = user.evidence(np.full(len(observations), question), observations)
        is_heard, is_other = evidence[..., places - 1], evidence[..., min(listed + 1, model.n_values - 1)]
        moves = evidence[..., :places, None] * np.eye(places)  # [observation, affect, grounds, place, next place]
        if others:
            new = observations // 2 == listed
            moves[new] = others * evidence[new, ..., :places, None] * np.eye(places, k=1)
            moves[new, ..., -1, 0], moves[new, ..., -1, -1] = is_heard[new], (others - 1) * is_other[new]
        chances = np.einsum("ef,gas,pq,ofaqr->egpofsr", user.affect_change.table, grounding, goal_change, moves)
        transitions[question, :-1, :-1] = np.tile(chances.reshape(-1, live), (len(observations), 1))

    shown, _, stated, place = np.unravel_index(np.arange(live), (len(observations), 2, 2, places))
    rewards = np.zeros(transitions.shape[:2])
    rewards[ASK, :-1], rewards[-1, :-1] = REWARDS["turn"], model.rewards["stop"]
    rewards[1 : listed + 1, :-1] = np.where(stated == STATED, REWARDS["turn"], REWARDS["early_confirm"])
    rewards[listed + 1 : -1, :-1] = np.where(
        place == np.arange(listed)[:, None], model.rewards["right"], model.rewards["wrong"]
    )
    start = np.append((shown == 0) * (stated == NOT_STATED) * np.where(place < listed, 1, others), 0)
    emitted = np.eye(len(observations))[np.append(shown, 0)]
    return POMDP(transitions, emitted, rewards, model.discount, start / start.sum())


@dataclass(frozen=True, eq=False)
class SlotPlan:
    """Alpha vectors over a slot's summary belief: (affect, grounding, three likeliest values and the rest).

    `actions` are the summary model's: ask, confirm each listed value, ok each, stop.
    """

    vectors: np.ndarray
    actions: np.ndarray

    def scores(self, joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From beliefs (rows, affect, grounding, value): each vector's worth, and the listed values."""
        listed = min(LISTED, joint.shape[-1])
        values, rows = joint.sum((1, 2)), np.arange(len(joint))
        order = np.empty((len(joint), listed), int)
        for rank in range(listed):
            order[:, rank] = values.argmax(1)
            values[rows, order[:, rank]] = -1
        summary = np.take_along_axis(joint, order[:, None, None], 3)
        if joint.shape[-1] > listed:
            summary = np.concatenate([summary, joint.sum(3, keepdims=True) - summary.sum(3, keepdims=True)], 3)
        return summary.reshape(len(joint), -1) @ self.vectors.T, order

    def choose(self, joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A verb for each belief, where ok accepts this slot only, and the value that it names."""
        scores, order = self.scores(joint)
        return self.decode(self.actions[(scores >= scores.max(1, keepdims=True) - TIE).argmax(1)], order)

    @staticmethod
    def decode(actions: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        listed = order.shape[1]
        verbs = np.array([ASK, *[CONFIRM] * listed, *[OK] * listed, STOP])[actions]
        ranks = np.array([0, *range(listed), *range(listed), 0])[actions]
        return verbs, order[np.arange(len(order)), ranks]


def plan_slot(model: AffectiveSlots, **settings: Any) -> tuple[SlotPlan, dict[str, Any]]:
    """The plan, and Perseus's report. `settings` are Perseus's."""
    policy = perseus(summary_model(model), **settings)
    listed = min(LISTED, model.n_values)
    places = listed + (model.n_values > listed)
    vectors = policy.vectors[:, : 4 * places].reshape(-1, 4, places)
    # The list was planned in order of hearing and is used in order of probability. Any order is a valid plan.
    reordered, actions = [], []
    for order in map(np.array, permutations(range(listed))):
        reordered.append(vectors[..., [*order, *range(listed, places)]].reshape(len(vectors), -1))
        back = order.argsort()
        actions.append(np.array([ASK, *(1 + back), *(1 + listed + back), 2 * listed + 1])[policy.actions])
    stacked = np.vstack(reordered)
    kept = _useful(stacked.reshape(-1, 4, places), listed)
    return SlotPlan(stacked[kept], np.concatenate(actions)[kept]), policy.info


def _useful(vectors: np.ndarray, listed: int) -> np.ndarray:
    """For each plan, the orderings that put its best or second-best value first, as a sorted belief needs no other."""
    worth = vectors[:, :, :listed].sum(1)
    return np.flatnonzero((worth > worth[:, :1] + TIE).sum(1) < 2)
