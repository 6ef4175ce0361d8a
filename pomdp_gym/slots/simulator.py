"""The form's bookkeeping around `User.respond`, for one dialogue and for a batch."""

from bisect import bisect_right
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..interface import Draw, Step
from ..problems.draws import Numbers
from ..problems.user_model import question_reward
from .actions import CONFIRM, NEXT_TONE, OK, STOP, ends, question_of

if TYPE_CHECKING:
    from .model import Form


class SlotsState(NamedTuple):
    """`goals` and `stated` end in an axis of slots, and in a batch all four begin with an axis of dialogues.

    `affect` is the user's mood: for the tunnel's user, 0 if stressed.
    """

    goals: np.ndarray
    stated: np.ndarray
    affect: Numbers
    ended: Numbers

    def take(self, rows: np.ndarray | list[int]) -> "SlotsState":
        """Those dialogues of a batch, as an array's `take` gives them."""
        return SlotsState(*(part.take(rows, 0) for part in self))


class _Rules:
    def __init__(self, model: "Form") -> None:
        self.model = model
        self.user = model.user
        self.mood_bounds = model.user.start_moods.cumsum()[:-1].tolist()
        self.rewards = model.rewards


class SingleForm(_Rules):
    """A `SingleSimulator`."""

    def __init__(self, model: "Form") -> None:
        super().__init__(model)
        self._shape = model.action_sizes.shape
        self._n_verbs = int(model.action_sizes[0])

    def start(self, draw: Draw) -> SlotsState:
        """A state from the start belief."""
        mood, *uniforms = draw(self.model.n_slots + 1)
        size = self.model.n_values
        goals = np.array([int(uniform * size) for uniform in uniforms])
        return SlotsState(goals, np.zeros(len(goals), bool), bisect_right(self.mood_bounds, mood), False)

    def step(self, state: SlotsState, action: ArrayLike, draw: Draw) -> tuple[SlotsState, int, float, bool, bool]:
        """The next state, observation, reward, termination and success."""
        verb, slot, *values = self._parts(action)
        goals, stated, mood, ended = state
        uniforms = draw(self.user.n_uniforms)
        noise = int(uniforms[0] * self.model.n_observations)
        if ended:
            return state, noise, 0.0, True, False
        if verb in (OK, STOP):
            succeeded = verb == OK and values == goals.tolist()
            reward = self.rewards["stop" if verb == STOP else "right" if succeeded else "wrong"]
            return SlotsState(goals, stated, mood, True), noise, reward, True, succeeded
        goal = goals.item(slot)
        was_stated = stated.item(slot)
        question = question_of(self.user, verb, values[slot])
        new_goal, new_mood, is_stated, observation, hung_up = self.user.respond(
            question, goal, mood, was_stated, uniforms
        )
        hung_up = bool(hung_up)
        reward = question_reward(self.rewards, verb % NEXT_TONE == CONFIRM, was_stated, hung_up)
        if hung_up:
            return SlotsState(goals, stated, mood, True), noise, reward, True, False
        if new_goal != goal:
            goals = goals.copy()
            goals[slot] = new_goal
        if is_stated != was_stated:
            stated = stated.copy()
            stated[slot] = is_stated
        return SlotsState(goals, stated, new_mood, False), int(observation), reward, False, False

    def _parts(self, action: ArrayLike) -> list[int]:
        """Python checks so few numbers faster than NumPy, which is left to explain a refusal."""
        if type(action) is np.ndarray and action.shape == self._shape and action.dtype.kind == "i":
            parts = action.tolist()
            is_named = parts[0] < self._n_verbs and parts[1] < self.model.n_slots
            if is_named and min(parts) >= 0 and max(parts[2:]) < self.model.n_values:
                return parts
        return self.model.checked(action, ()).tolist()


class BatchForm(_Rules):
    """A `BatchSimulator`."""

    def start(self, count: int, generator: np.random.Generator) -> SlotsState:
        """States from the start belief."""
        uniforms = generator.random((count, self.model.n_slots + 1))
        goals = (uniforms[:, 1:] * self.model.n_values).astype(np.int64)
        moods = np.searchsorted(self.mood_bounds, uniforms[:, 0], "right")
        return SlotsState(goals, np.zeros(goals.shape, bool), moods, np.zeros(count, bool))

    def step(
        self, states: SlotsState, actions: ArrayLike, generator: np.random.Generator, fresh: np.ndarray | None = None
    ) -> Step:
        """See `BatchSimulator`."""
        count = len(states.ended)
        actions = self.model.checked(actions, (count,))
        uniforms = generator.random((self.user.n_uniforms, count))
        verbs = actions[:, 0].copy()
        places = np.arange(count) * self.model.n_slots + actions[:, 1]
        old_goals = states.goals.take(places)
        was_stated = states.stated.take(places)
        questions = self.model.questions(actions)
        goals, moods, stated, heard, hung_up = self.user.respond(
            questions, old_goals, states.affect, was_stated, uniforms
        )

        playing = ~states.ended if fresh is None else ~(states.ended | fresh)
        asked = playing & ~ends(verbs)
        answered = asked & ~np.asarray(hung_up)
        submitted = playing & (verbs == OK)
        succeeded = submitted.copy()
        rows = np.flatnonzero(submitted)
        succeeded[rows] = (actions[rows, 2:] == states.goals[rows]).all(1)
        rewards = np.select(
            [asked, succeeded, submitted, playing],
            [
                question_reward(self.rewards, verbs % NEXT_TONE == CONFIRM, was_stated, hung_up),
                *(self.rewards[name] for name in ("right", "wrong", "stop")),
            ],
        )
        observations = np.where(answered, heard, (uniforms[0] * self.model.n_observations).astype(np.int64))
        after = SlotsState(
            states.goals.copy(), states.stated.copy(), np.where(answered, moods, states.affect), ~answered
        )
        after.goals.put(places, np.where(answered, goals, old_goals))
        after.stated.put(places, np.where(answered, stated, was_stated))
        if fresh is not None:
            rows = np.flatnonzero(fresh)
            observations[rows] = self.model.n_observations
            self._start_rows(after, rows, generator)
        return Step(after, observations, rewards, after.ended.copy(), succeeded)

    def restart(self, states: SlotsState, rows: np.ndarray, generator: np.random.Generator) -> SlotsState:
        """The states, with new ones in the marked rows."""
        states = SlotsState(*(part.copy() for part in states))
        self._start_rows(states, np.flatnonzero(rows), generator)
        return states

    def has_ended(self, states: SlotsState) -> np.ndarray:
        """Which of the states are terminal."""
        return states.ended.copy()

    def _start_rows(self, states: SlotsState, rows: np.ndarray, generator: np.random.Generator) -> None:
        for part, start in zip(states, self.start(len(rows), generator), strict=True):
            part[rows] = start
