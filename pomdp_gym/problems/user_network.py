"""A user as a network of conditional probability tables, any of which the caller may replace."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..checks import require_memory
from .draws import NoisyCopy, Numbers
from .factors import Factor, Network

if TYPE_CHECKING:
    from .user_model import User

PERCEPTION = ("observed_act", "observed_affect")


class UserNetwork:
    """One turn: the user's `behaviour`, then the system's `perception` of it.

    Attributes:
        variables: Those of a state, in the flat model's order. Each also has a `next_` twin.
        sizes: Of every variable.
    """

    def __init__(self, user: "User") -> None:
        self.user = user
        _, levels, temperaments = user.affect.hang_up.shape
        self._has_rapport = user.n_tones > 1
        require_memory(32.0 * user.n_questions * user.n_values * levels * user.n_acts, "the user's tables")
        self.variables = (
            ("goal", "affect", "temperament", "act", "grounding")
            if self._has_rapport
            else ("goal", "act", "affect", "grounding")
        )
        self.next_variables = tuple(f"next_{name}" for name in self.variables)
        sizes = {
            "goal": user.n_values,
            "act": user.n_acts,
            "affect": levels,
            "temperament": temperaments,
            "grounding": 2,
        }
        self.sizes = sizes | {f"next_{name}": size for name, size in sizes.items()}
        self.sizes |= {"action": user.n_questions, "tone": user.n_tones, "hangs_up": 2}
        self.sizes |= {"observed_act": user.n_acts, "observed_affect": 2}

        self.factors = self._default_factors()
        for name, factor in user.replaced.items():
            if name not in self.factors:
                raise ValueError(f"unknown factor {name!r}; choose from {', '.join(self.factors)}")
            if not isinstance(factor, Factor):
                raise ValueError(f"{name} must be a Factor(parents, table), not {type(factor).__name__}")
        self.factors |= user.replaced
        asked = ("action", "tone") if self._has_rapport else ("action",)
        behaviour = {name: factor for name, factor in self.factors.items() if name not in PERCEPTION}
        perception = {name: self.factors[name] for name in PERCEPTION}
        self.behaviour = Network(behaviour, (*asked, *self.variables), self.sizes)
        self.perception = Network(perception, (*asked, *self.next_variables), self.sizes)
        self.reads_act = any("act" in parents for parents in self.behaviour.parents.values())

    def asking(self, questions: Numbers) -> dict[str, Numbers]:
        """The variables that the system sets."""
        return {"action": questions, "tone": questions // self.user.per_tone}

    def respond(
        self, questions: Numbers, goals: Numbers, moods: Numbers, stated: Numbers, uniforms: Numbers
    ) -> tuple[Numbers, Numbers, Numbers, Numbers, Numbers]:
        """`User.respond`, by drawing each variable in turn."""
        numbers = iter(uniforms)
        values = self.behaviour.sample(self._given(questions, goals, moods, stated), numbers)
        values = self.perception.sample(values, numbers)
        stated = values["next_grounding"] == 1
        return values["next_goal"], self._next_moods(values), stated, observed(values), hung_up(values)

    def advance(self, joint: np.ndarray, questions: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """`User.advance`, by a matrix for each question and observation."""
        before = joint.reshape(len(joint), self._kernels.shape[1])
        after = np.empty_like(before)
        kinds = questions * 2 * self.user.n_acts + observations
        for kind in np.unique(kinds):
            after[kinds == kind] = before[kinds == kind] @ self._kernels[kind]
        return after.reshape(joint.shape)

    @cached_property
    def _kernels(self) -> np.ndarray:
        """[question * observations + observation, (mood, grounding, goal), the same after the turn]."""
        user = self.user
        shape = (user.n_moods, 2, user.n_values)
        moods, stated, goals = np.indices(shape).reshape(3, -1)
        size = len(goals)
        require_memory(16.0 * user.n_questions * user.n_acts * size**2, f"tracking {user.n_values} values with factors")
        kernels = np.zeros((user.n_questions, 2 * user.n_acts, size, size))
        for question, kernel in enumerate(kernels):
            origins, values, chances = self.behaviour.expand(self._given(np.full(size, question), goals, moods, stated))
            rows, values, perceived = self.perception.expand(values)
            after = np.ravel_multi_index(
                (self._next_moods(values), values["next_grounding"], values["next_goal"]), shape
            )
            np.add.at(kernel, (observed(values), origins[rows], after), chances[rows] * perceived * ~hung_up(values))
        return kernels.reshape(-1, size, size)

    def _given(self, questions: Numbers, goals: Numbers, moods: Numbers, stated: Numbers) -> dict[str, Numbers]:
        mood = dict(zip(("affect", "temperament", "act"), np.unravel_index(moods, self.user.mood_shape), strict=True))
        return self.asking(questions) | mood | {"goal": goals, "grounding": stated}

    def _next_moods(self, values: dict[str, np.ndarray]) -> Numbers:
        _, temperaments, acts = self.user.mood_shape
        feeling = values["next_affect"] * temperaments + values.get("next_temperament", 0)
        return feeling * acts + values["next_act"] % acts

    def _default_factors(self) -> dict[str, Factor]:
        user = self.user
        affect = user.affect
        questions = np.arange(user.n_questions)[:, None]
        said = [
            NoisyCopy(user.n_acts, slip).table[user.meant(questions, np.arange(user.n_values), shift)]
            for slip, shift in zip(affect.slip, affect.misplaced, strict=True)
        ]
        stated = np.arange(2)[:, None] | user.grounds(np.arange(user.n_acts))
        factors = {
            "next_goal": Factor(("goal",), user.goal_change.table),
            "next_affect": self._by_tone(affect.change),
            "next_act": Factor(("action", "next_goal", "next_affect"), np.stack(said, axis=2)),
            "next_grounding": Factor(("grounding", "next_act"), np.eye(2)[stated]),
            "observed_act": Factor(("next_act",), user.hearing.table),
            "observed_affect": Factor(("next_affect",), affect.seen),
        }
        if self._has_rapport:
            factors["next_temperament"] = Factor(("temperament",), np.eye(len(affect.temperaments)))
            factors["hangs_up"] = self._by_tone(np.stack([1 - affect.hang_up, affect.hang_up], -1))
        return factors

    def _by_tone(self, table: np.ndarray) -> Factor:
        parents: Sequence[str] = ("tone", "affect", "temperament")
        return Factor(parents, table) if self._has_rapport else Factor(("affect",), table[0, :, 0])


def observed(values: dict[str, np.ndarray]) -> np.ndarray:
    """The observations in a network's outcomes."""
    return 2 * values["observed_act"] + values["observed_affect"]


def hung_up(values: dict[str, np.ndarray]) -> np.ndarray:
    """Which of a network's outcomes end the dialogue."""
    return values.get("hangs_up", np.zeros_like(values["next_goal"])) == 1
