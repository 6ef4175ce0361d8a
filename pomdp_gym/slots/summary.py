"""One slot as a small POMDP that does not grow with its number of values, and a Perseus policy for it."""

from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..interface import Report
from ..model import POMDP
from ..policy import TIE, Policy, best_vectors
from ..problems.affect import NO_STRESS
from ..problems.dialogue import FlatDialogue
from ..problems.user_model import ASK, NOT_STATED, User, question_reward
from ..solvers.perseus import Settings, perseus
from .actions import verbs_and_values

if TYPE_CHECKING:
    from .model import Form

LISTED = 3
SETTLING_TURNS = 4


def summary_model(model: "Form") -> POMDP:
    """The agent keeps a list of three values. Hearing another puts it first, and drops the last.

    A state is observation x mood x grounding x the goal's place in the list, or unlisted; then an opening, and the
    end. The values off the list are interchangeable, so this is exact for such an agent. Factors may tell values
    apart, so with them every value is listed. Each slot is planned as if it were the last: with the whole form's
    reward at stake.
    """
    user = model.user
    if not user.is_symmetric:
        return FlatDialogue(user, model.rewards, None, model.discount)
    listed = min(LISTED, model.n_values)
    counts = np.array([1] * listed + [model.n_values - listed] * (model.n_values > listed))
    # Value `listed` stands for the unlisted one that is heard, and the next for any other.
    observations = np.add.outer(2 * np.array([*range(len(counts)), user.yes, user.no]), np.arange(2)).ravel()
    shown, mood, stated, place = np.indices((len(observations), user.n_moods, 2, len(counts))).reshape(4, -1)
    live = len(shown)
    n_questions = user.n_tones * (listed + 1)
    transitions = np.zeros((n_questions + listed + 1, live + 2, live + 2))
    rewards = np.zeros(transitions.shape[:2])
    for action in range(n_questions):
        tone, question = divmod(action, listed + 1)
        transitions[action, :live, :live] = np.tile(
            _turn(user, tone, question, counts, observations), (len(observations), 1)
        )
        leaving = user.affect.hang_up[tone].ravel()[mood]
        transitions[action, :live, -1] = leaving
        rewards[action, :live] = question_reward(model.rewards, question != ASK, stated, leaving)
    transitions[n_questions:, :live, -1] = transitions[:, -1, -1] = 1
    is_right = place == np.arange(listed)[:, None]
    rewards[n_questions:-1, :live] = np.where(is_right, model.rewards["right"], model.rewards["wrong"])
    rewards[-1, :live] = model.rewards["stop"]

    # The opening shows which belief about the mood the slot begins with.
    openings = _opening_moods(user) if model.n_slots > 1 else user.start_moods[None]
    weights = np.pad(openings, ((0, len(observations) - len(openings)), (0, 0)))[shown, mood]
    first = np.append(weights * (stated == NOT_STATED) * counts[place], [0, 0])
    transitions[:, live] = first = first / first.sum()
    start = first if len(openings) == 1 else np.arange(live + 2) == live
    emitted = np.eye(len(observations))[np.append(shown, [0, 0])]
    return POMDP(transitions, emitted, rewards, model.discount, start)


def _turn(user: User, tone: int, question: int, counts: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """[(mood, grounding, place), (observation, and those after the turn)]. `counts` has each place's values."""
    places = len(counts)
    listed = min(LISTED, user.n_values)
    goal_change = counts * user.goal_change.stray + user.goal_change.surplus * np.eye(places)
    grounding = np.eye(2)[np.arange(2)[:, None] | np.arange(2)]  # [before, act grounds, after]
    evidence = user.evidence(np.full(len(observations), question), observations)
    moves = evidence[..., :places, None] * np.eye(places)  # [observation, mood, grounds, place, next place]
    if places > listed:
        new = observations // 2 == listed
        moves[new] = counts[-1] * evidence[new, ..., :places, None] * np.eye(places, k=1)
        moves[new, ..., -1, 0] = evidence[new, ..., listed]
        moves[new, ..., -1, -1] = (counts[-1] - 1) * evidence[new, ..., min(listed + 1, user.n_values - 1)]
    chances = np.einsum("ef,gas,pq,ofaqr->egpofsr", user.staying[tone], grounding, goal_change, moves, optimize=True)
    return chances.reshape(user.n_moods * 2 * places, -1)


def _opening_moods(user: User) -> np.ndarray:
    """The first slot's belief and, if there are tones to choose, that after some calm turns in each."""
    beliefs = [user.start_moods]
    for staying in user.staying if user.n_tones > 1 else ():
        calm_turn = staying * user.seeing.table[:, NO_STRESS]
        beliefs.append(user.start_moods @ np.linalg.matrix_power(calm_turn, SETTLING_TURNS))
    return np.array([belief / belief.sum() for belief in beliefs if belief.any()])


@dataclass(frozen=True, eq=False)
class SlotPlan:
    """Alpha vectors over a slot's summary belief: (mood, grounding, three likeliest values and the rest).

    `actions` are the summary model's: the questions about the listed values, ok for each, stop.
    """

    vectors: np.ndarray
    actions: np.ndarray
    user: User

    def scores(self, joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From beliefs (rows, mood, grounding, value): each vector's worth, and the listed values."""
        summary, order = self._summarise(joint)
        return summary @ self.vectors.T, order

    def choose(self, joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A verb for each belief, where ok accepts this slot only, and the value that it names."""
        summary, order = self._summarise(joint)
        return self.decode(self.actions[best_vectors(summary, self.vectors)], order)

    def decode(self, actions: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The verbs and values of the summary model's actions, given each row's listed values."""
        verbs, ranks = verbs_and_values(actions, order.shape[1], self.user.n_tones)
        return verbs, order[np.arange(len(order)), ranks]

    def _summarise(self, joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count, *_, size = joint.shape
        if not self.user.is_symmetric:
            return joint.reshape(count, -1), np.tile(np.arange(size), (count, 1))
        values = joint.sum((1, 2))
        order = np.empty((count, min(LISTED, size)), int)
        for column in order.T:
            column[:] = values.argmax(1)
            values[np.arange(count), column] = -1
        summary = np.take_along_axis(joint, order[:, None, None], 3)
        if size > LISTED:
            summary = np.concatenate([summary, joint.sum(3, keepdims=True) - summary.sum(3, keepdims=True)], 3)
        return summary.reshape(count, -1), order


def plan_slot(model: "Form", **settings: Any) -> tuple[SlotPlan, Report]:
    """The plan, and Perseus's report. `settings` are Perseus's."""
    policy = perseus(summary_model(model), Settings(**settings), closes=False)
    return slot_plan(model, policy), policy.info


def slot_plan(model: "Form", policy: Policy) -> SlotPlan:
    """The plan that a policy for `summary_model(model)` amounts to."""
    user = model.user
    if not user.is_symmetric:
        dialogue = cast(FlatDialogue, policy.model)
        variables = dialogue.variables
        states = np.empty((user.n_moods, 2, user.n_values), int)
        states[dialogue.moods, variables["grounding"], variables["goal"]] = np.arange(dialogue.n_states - 1)
        return SlotPlan(policy.vectors[:, states.ravel()], policy.actions, user)
    listed = min(LISTED, model.n_values)
    shape = (2 * user.n_moods, listed + (model.n_values > listed))
    vectors = policy.vectors[:, : shape[0] * shape[1]].reshape(-1, *shape)
    # The list was planned in order of hearing and is used in order of probability. Any order is a valid plan.
    reordered = []
    actions = []
    for order in map(np.array, permutations(range(listed))):
        reordered.append(vectors[..., [*order, *range(listed, shape[1])]])
        back = order.argsort()
        questions = np.add.outer(np.arange(user.n_tones) * (listed + 1), np.append(ASK, 1 + back)).ravel()
        actions.append(np.append(questions, len(questions) + np.append(back, listed))[policy.actions])
    stacked = np.vstack(reordered)
    kept = _useful(stacked, listed)
    return SlotPlan(stacked[kept].reshape(len(kept), -1), np.concatenate(actions)[kept], user)


def _useful(vectors: np.ndarray, listed: int) -> np.ndarray:
    """For each plan, the orderings that put its best or second-best value first, as a sorted belief needs no other."""
    worth = vectors[:, :, :listed].sum(1)
    return np.flatnonzero((worth > worth[:, :1] + TIE).sum(1) < 2)
