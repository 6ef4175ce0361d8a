"""How the user of the affective dialogue behaves and is perceived, for one question with n possible values.

Acts are answer(v) for each value, yes, no. Questions are ask, then confirm(v) for each value. An observation is
`2 * act + affect`, as heard and seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import probability, whole_number
from .factors import Factor

STRESS, NO_STRESS = range(2)
NOT_STATED, STATED = range(2)
ASK = 0
PARAMETERS = ("p_gc", "p_ec", "p_e", "p_oa", "p_oe")
REWARDS = {"turn": -1.0, "early_confirm": -2.0, "stop": -5.0, "right": 10.0, "wrong": -10.0}


@dataclass(frozen=True)
class NoisyCopy:
    """The same one of `size` values, or with probability `error` any other. Every step of the model is one."""

    size: int
    error: float

    @property
    def stray(self) -> float:
        """The chance of one particular other value."""
        return self.error / (self.size - 1)

    @property
    def surplus(self) -> float:
        """How much likelier the same value is than that."""
        return 1 - self.error - self.stray

    @cached_property
    def table(self) -> np.ndarray:
        return np.where(np.eye(self.size, dtype=bool), 1 - self.error, self.stray)

    def draw(self, values: Any, uniforms: Any) -> Any:
        if not self.error:
            return values
        return (values + (uniforms < self.error) * (1 + np.int64(uniforms / self.stray) % (self.size - 1))) % self.size

    def spread(self, chances: np.ndarray) -> np.ndarray:
        """`chances @ table`, in time linear in `size`."""
        return self.surplus * chances + self.stray * chances.sum(-1, keepdims=True) if self.error else chances


class UserModel:
    """The tunnel's tables, the many-slot simulator and its filter all come from these five noisy copies."""

    def __init__(self, n_values: int, p_gc: float, p_ec: float, p_e: float, p_oa: float, p_oe: float) -> None:
        given = dict(zip(PARAMETERS, (p_gc, p_ec, p_e, p_oa, p_oe), strict=True))
        self.parameters = {name: probability(name, value) for name, value in given.items()}
        self.n_values = self.yes = whole_number("n_values", n_values, 2)
        self.no, self.n_acts = self.yes + 1, self.yes + 2
        self.goal_change, self.affect_change = NoisyCopy(self.n_values, p_gc), NoisyCopy(2, p_ec)
        self.speech = NoisyCopy(self.n_acts, p_e), NoisyCopy(self.n_acts, 0.0)  # by affect
        self.hearing, self.seeing = NoisyCopy(self.n_acts, p_oa), NoisyCopy(2, p_oe)

    def meant(self, questions: Any, goals: Any) -> Any:
        """The act that a user with that goal means to give."""
        return (questions == ASK) * goals + (questions != ASK) * (self.no - (questions - 1 == goals))

    def grounds(self, acts: Any) -> Any:
        """Whether really saying the act makes the goal stated."""
        return acts < self.n_values

    def user_factors(self) -> dict[str, Factor]:
        """The user's next goal, affect, act and grounding."""
        meant = self.meant(np.arange(self.n_values + 1)[:, None], np.arange(self.n_values))
        said = np.stack([speech.table[meant] for speech in self.speech], axis=2)
        stated = np.arange(2)[:, None] | self.grounds(np.arange(self.n_acts))
        return {
            "next_goal": Factor(("goal",), self.goal_change.table),
            "next_affect": Factor(("affect",), self.affect_change.table),
            "next_act": Factor(("action", "next_goal", "next_affect"), said),
            "next_grounding": Factor(("grounding", "next_act"), np.eye(2)[stated]),
        }

    def perception_factors(self) -> dict[str, Factor]:
        """What the system hears and sees of the user."""
        return {
            "observed_act": Factor(("next_act",), self.hearing.table),
            "observed_affect": Factor(("next_affect",), self.seeing.table),
        }

    def respond(self, questions: Any, goals: Any, affects: Any, uniforms: Any) -> tuple[Any, Any, Any, Any]:
        """Next goals, next affects, acts and observations, from five uniform numbers each. Scalars or arrays."""
        goals, affects = self.goal_change.draw(goals, uniforms[0]), self.affect_change.draw(affects, uniforms[1])
        meant = self.meant(questions, goals)
        acts = meant + (affects == STRESS) * (self.speech[STRESS].draw(meant, uniforms[2]) - meant)
        return goals, affects, acts, 2 * self.hearing.draw(acts, uniforms[3]) + self.seeing.draw(affects, uniforms[4])

    def evidence(self, questions: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """(rows, next affect, whether the act grounds, next goal): the chance of that and of the observation."""
        heard, seen = np.divmod(observations, 2)
        same = self.meant(questions[:, None], np.arange(self.n_values)) == heard[:, None]
        table = self._evidence_table[seen, self.grounds(heard).astype(int), (questions == ASK).astype(int)]
        return np.where(same[:, None, None], table[..., 1:], table[..., :1])

    def advance(self, joint: np.ndarray, questions: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """Bayes' rule on beliefs (rows, affect, grounding, goal). Each row then sums to its observation's chance."""
        moved = self.goal_change.spread(joint)
        moved = moved + self.affect_change.error * (moved[:, ::-1] - moved)
        after = self.evidence(questions, observations)
        after[:, :, STATED] *= moved[:, :, NOT_STATED] + moved[:, :, STATED]
        after[:, :, STATED] += after[:, :, NOT_STATED] * moved[:, :, STATED]
        after[:, :, NOT_STATED] *= moved[:, :, NOT_STATED]
        return after

    @cached_property
    def _evidence_table(self) -> np.ndarray:
        """Speech times hearing, summed over the acts that do or do not ground. Only these six facts matter."""
        seen, heard_grounds, meant_grounds, affect, grounds, same = np.indices((2,) * 6)
        stray, surplus = np.array([(speech.stray, speech.surplus) for speech in self.speech]).T[:, affect]
        acts, meant_there, heard_there = (
            np.where(grounds, self.n_values, 2),
            meant_grounds == grounds,
            heard_grounds == grounds,
        )
        by_mishearing = self.hearing.stray * (stray * acts + surplus * meant_there)
        as_said = self.hearing.surplus * heard_there * (stray + surplus * same * meant_there)
        return np.maximum(by_mishearing + as_said, 0) * self.seeing.table[affect, seen]
