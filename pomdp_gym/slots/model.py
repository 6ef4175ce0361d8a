"""A form of many slots, filled in by the tunnel's user."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import discount_factor, whole_number
from ..problems.user_model import ASK, REWARDS, UserModel

CONFIRM, OK, STOP = 1, 2, 3
VERBS = ("ask", "confirm", "ok", "stop")
MAX_VALUES_IN_ALL = 10_000_000


@dataclass
class SlotsState:
    """`goals` and `stated` end in an axis of slots. All three begin with an axis of copies in a vector environment."""

    goals: np.ndarray
    stated: np.ndarray
    affect: Any


class AffectiveSlots:
    """`n_slots` questions of `n_values` values each, to one user with one affect. No flat state space is built.

    An action is `[verb, slot, value of slot 0, value of slot 1, ...]`. `ask` reads the slot, `confirm` also that
    slot's value, and `ok` every value. Only the slot that is asked about can change its goal or its grounding.

    Args:
        discount: Over `n_slots` turns; the attribute is a single turn's. The others are the tunnel's.
    """

    costs = False

    def __init__(
        self,
        n_slots: int = 3,
        n_values: int = 10,
        p_gc: float = 0.0,
        p_ec: float = 0.1,
        p_e: float = 0.1,
        p_oa: float = 0.1,
        p_oe: float = 0.1,
        discount: float = 0.95,
    ) -> None:
        self.user = UserModel(n_values, p_gc, p_ec, p_e, p_oa, p_oe)
        self.n_slots, self.n_values, self.n_observations = (
            whole_number("n_slots", n_slots, 1),
            self.user.n_values,
            2 * self.user.n_acts,
        )
        if self.n_slots * self.n_values > MAX_VALUES_IN_ALL:
            raise ValueError(f"n_slots times n_values must be at most {MAX_VALUES_IN_ALL:,}")
        self.discount = discount_factor(discount) ** (1 / self.n_slots)
        self.action_sizes = np.array([len(VERBS), n_slots, *[n_values] * n_slots])
        self.rewards = {name: n_slots * REWARDS[name] for name in ("stop", "right", "wrong")}
        self.step_limit = 100 * self.n_slots
        settings = (self.n_slots, self.n_values, self.user.parameters, float(discount))
        self.fingerprint = hashlib.sha256(repr(settings).encode()).hexdigest()

    def __repr__(self) -> str:
        return f"<AffectiveSlots: {self.n_slots} slots of {self.n_values} values, discount {self.discount:g}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AffectiveSlots) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def in_own_sense(self, value: float) -> float:
        return value

    def checked(self, actions: Any, copies: tuple[int, ...]) -> np.ndarray:
        actions, shape = np.asarray(actions), (*copies, len(self.action_sizes))
        if actions.shape != shape or actions.dtype.kind not in "iu":
            raise ValueError(f"an action is [verb, slot, a value for each slot]: expected integers of shape {shape}")
        actions = actions.astype(np.int64, copy=False)
        if (actions.view(np.uint64) >= self.action_sizes.view(np.uint64)).any():  # a negative number is huge
            limits = f"a verb under {len(VERBS)}, a slot under {self.n_slots} and values under {self.n_values}"
            raise ValueError(f"an action needs {limits}, none negative")
        return actions

    def question(self, actions: np.ndarray) -> tuple[tuple[Any, ...], Any]:
        """The index of the slot that each action is about, and the question in the user model's terms."""
        verbs, slots = actions.T[:2]
        place = (np.arange(len(actions)), slots) if actions.ndim == 2 else (slots,)
        return place, (verbs == CONFIRM) * (1 + actions[..., 2:][place])

    def start(self, generator: np.random.Generator, copies: tuple[int, ...]) -> SlotsState:
        draws = generator.random((*copies, self.n_slots + 1))
        goals = (draws[..., 1:] * self.n_values).astype(np.int64)
        return SlotsState(goals, np.zeros(goals.shape, bool), np.int64(2 * draws[..., 0]))

    def step(self, state: SlotsState, actions: np.ndarray, uniforms: Any) -> tuple[Any, Any, Any, Any]:
        """Move `state` on; return observations, rewards, and which dialogues ended and which succeeded."""
        verbs, (place, questions) = actions.T[0], self.question(actions)
        ended, succeeded = verbs >= OK, verbs == OK
        early = (questions != ASK) & ~state.stated[place]
        rewards = REWARDS["turn"] + early * (REWARDS["early_confirm"] - REWARDS["turn"])
        before = state.goals[place]
        goals, state.affect, acts, observations = self.user.respond(questions, before, state.affect, uniforms)
        if ended.any():
            succeeded &= (actions[..., 2:] == state.goals).all(-1)
            submitted = np.where(succeeded, self.rewards["right"], self.rewards["wrong"])
            rewards = np.where(ended, np.where(verbs == STOP, self.rewards["stop"], submitted), rewards)
            observations = np.where(ended, np.int64(uniforms[0] * self.n_observations), observations)
            goals = np.where(ended, before, goals)
        state.goals[place] = goals
        state.stated[place] |= self.user.grounds(acts) & ~ended
        return observations, rewards, ended, succeeded
