"""How the user of every dialogue here behaves and is perceived, for one question with n possible values.

Acts are answer(v) for each value, yes, no. Questions are ask, then confirm(v) for each value, and the same again in
each further tone. An observation is `2 * act + affect`, as heard and seen. A mood is all that is hidden about the
user beside the goal and the grounding: the level of affect, the temperament, and the last act if a factor reads it.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real

import numpy as np

from ..checks import probability, whole_number
from .affect import NO_STRESS as NO_STRESS
from .affect import STRESS as STRESS
from .affect import Affect, paper_affect
from .draws import NoisyCopy, Numbers, Table, stray
from .factors import Factor
from .user_network import UserNetwork

NOT_STATED, STATED = range(2)
ASK = 0
PARAMETERS = ("p_gc", "p_ec", "p_e", "p_oa", "p_oe")
REWARDS = {"turn": -1.0, "early_confirm": -2.0, "stop": -5.0, "right": 10.0, "wrong": -10.0}
PANIC_REWARDS = REWARDS | {"stop": -20.0, "wrong": -20.0}
RAPPORT_REWARDS = REWARDS | {"stop": -10.0, "right": 20.0, "wrong": -60.0, "hang_up": -20.0}


def changed_rewards(defaults: Mapping[str, float], changes: Mapping[str, float] | None) -> dict[str, float]:
    """The named rewards, with the caller's in place of the defaults."""
    if not isinstance(changes, Mapping | None):
        raise ValueError(f"rewards must give numbers for some of {', '.join(defaults)}, not {changes!r}")
    for name, amount in (changes or {}).items():
        if name not in defaults or not isinstance(amount, Real) or not math.isfinite(amount):
            raise ValueError(f"cannot set the reward {name!r} to {amount!r}; give numbers for {', '.join(defaults)}")
    return {name: float(amount) for name, amount in {**defaults, **(changes or {})}.items()}


def question_reward(rewards: Mapping[str, float], confirms: Numbers, stated: Numbers, hung_up: Numbers = 0) -> Numbers:
    """What a question earns. `hung_up` may be a chance, for the expected reward."""
    is_early = confirms > stated
    cost = rewards["turn"] * (1 - is_early) + rewards["early_confirm"] * is_early
    return cost + hung_up * rewards.get("hang_up", 0.0)


class User:
    """The flat models' tables, the many-slot simulator, its filter and fitting all come from here.

    Without `factors`, a turn is drawn in constant time and filtered in time linear in `n_values`. With them, both
    go through `network`.

    Attributes:
        mood_shape: Levels, temperaments, and acts or 1.
        start_moods, stressed: [mood].
        affect_change: [tone * moods + mood, next mood], for a user who does not hang up.
        seeing: [mood, affect as seen].
    """

    def __init__(
        self, n_values: int, affect: Affect, p_gc: float, p_oa: float, factors: Mapping[str, Factor] | None = None
    ) -> None:
        self.affect = affect
        if not isinstance(factors, Mapping | None):
            raise ValueError(f"factors must map names to Factor(parents, table), not {factors!r}")
        self.replaced = dict(factors or {})
        self.n_values = self.yes = whole_number("n_values", n_values, 2)
        self.no = self.yes + 1
        self.n_acts = self.yes + 2
        self.n_tones, levels, temperaments = affect.hang_up.shape
        self.per_tone = self.n_values + 1
        self.n_questions = self.n_tones * self.per_tone
        self.goal_change = NoisyCopy(self.n_values, probability("p_gc", p_gc))
        self.hearing = NoisyCopy(self.n_acts, probability("p_oa", p_oa))
        self.parameters = {"p_gc": self.goal_change.error, "p_oa": self.hearing.error} | affect.parameters
        self.can_hang_up = bool(affect.hang_up.any()) or "hangs_up" in self.replaced

        level_of = np.repeat(np.arange(levels), temperaments)
        changes = np.einsum("klxm,xy->klxmy", affect.change, np.eye(temperaments))
        self.affect_change = Table(changes.reshape(-1, len(level_of)))
        self.seeing = Table(affect.seen[level_of])
        self._hang_ups = affect.hang_up.ravel()
        self._slips = affect.slip[level_of]
        self._misplaced = affect.misplaced[level_of]
        self._is_misplaced = bool(affect.misplaced.any())

        reads_act = bool(self.replaced) and self.network.reads_act
        self.mood_shape = (levels, temperaments, self.n_acts if reads_act else 1)
        self.n_moods = math.prod(self.mood_shape)
        self.start_moods = np.repeat(affect.start / (self.n_moods // levels), self.n_moods // levels)
        self.stressed = np.repeat(affect.stressed, self.n_moods // levels)
        self.n_uniforms = len(self.network.factors) if self.replaced else 5 + self.can_hang_up

    @cached_property
    def network(self) -> UserNetwork:
        """The same user as conditional probability tables, whose size is cubic in `n_values`."""
        return UserNetwork(self)

    @property
    def is_symmetric(self) -> bool:
        """Whether the values are sure to be interchangeable."""
        return not self.replaced and not self._is_misplaced

    def meant(self, questions: Numbers, goals: Numbers, shifts: Numbers = 0) -> Numbers:
        """The act that a user means to give, who believes in the value `shifts` on from the goal."""
        if self._is_misplaced:
            goals = (goals + shifts) % self.n_values
        if self.n_tones > 1:
            questions = questions % self.per_tone
        return (questions == ASK) * goals + (questions != ASK) * (self.no - (questions - 1 == goals))

    def grounds(self, acts: Numbers) -> Numbers:
        """Whether really saying the act makes the goal stated."""
        return acts < self.n_values

    def respond(
        self, questions: Numbers, goals: Numbers, moods: Numbers, stated: Numbers, uniforms: Numbers
    ) -> tuple[Numbers, Numbers, Numbers, Numbers, Numbers]:
        """Next goals, moods and groundings, observations, and who hung up, from `n_uniforms` numbers each."""
        if self.replaced:
            return self.network.respond(questions, goals, moods, stated, uniforms)
        rows = questions // self.per_tone * self.n_moods + moods if self.n_tones > 1 else moods
        hung_up = self.can_hang_up and uniforms[5] < self._hang_ups[rows]
        if self.goal_change.error:
            goals = stray(goals, uniforms[0], self.goal_change.error, self.n_values)
        moods = self.affect_change.draw(rows, uniforms[1])
        meant = self.meant(questions, goals, self._is_misplaced and self._misplaced[moods])
        acts = stray(meant, uniforms[2], self._slips[moods], self.n_acts)
        heard = stray(acts, uniforms[3], self.hearing.error, self.n_acts)
        return goals, moods, stated | self.grounds(acts), 2 * heard + self.seeing.draw(moods, uniforms[4]), hung_up

    @cached_property
    def staying(self) -> np.ndarray:
        """[tone, mood, next mood]: the chance of that and of not hanging up."""
        chances = self.affect_change.table * (1 - self._hang_ups[:, None])
        return chances.reshape(self.n_tones, -1, chances.shape[1])

    def evidence(self, questions: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """(rows, next mood, whether the act grounds, next goal): the chance of that and of the observation."""
        heard, seen = np.divmod(observations, 2)
        meant = self.meant(questions[:, None, None], np.arange(self.n_values), self._misplaced[:, None])
        is_ask = questions % self.per_tone == ASK
        table = self._evidence_table[seen, self.grounds(heard).astype(int), is_ask.astype(int)]
        return np.where((meant == heard[:, None, None])[:, :, None], table[..., 1:], table[..., :1])

    def advance(self, joint: np.ndarray, questions: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """Bayes' rule on beliefs (rows, mood, grounding, goal).

        Each row then sums to the chance that the user stayed and gave its observation.
        """
        if self.replaced:
            return self.network.advance(joint, questions, observations)
        spread = self.goal_change.spread(joint).reshape(len(joint), self.n_moods, 2 * self.n_values)
        staying = self.staying.transpose(0, 2, 1)[questions // self.per_tone]
        moved = (staying @ spread).reshape(joint.shape)
        after = self.evidence(questions, observations)
        after[:, :, STATED] *= moved[:, :, NOT_STATED] + moved[:, :, STATED]
        after[:, :, STATED] += after[:, :, NOT_STATED] * moved[:, :, STATED]
        after[:, :, NOT_STATED] *= moved[:, :, NOT_STATED]
        return after

    def describe_mood(self, chances: np.ndarray) -> dict[str, float]:
        """Named probabilities from a belief over the moods."""
        named = {"stressed": float(chances @ self.stressed)}
        if self.mood_shape[1] > 1:
            named[self.affect.temperaments[1]] = float(chances.reshape(self.mood_shape)[:, 1].sum())
        return named

    @cached_property
    def _evidence_table(self) -> np.ndarray:
        """Speech times hearing, summed over the acts that do or do not ground. Only these six facts matter."""
        seen, heard_grounds, meant_grounds, mood, grounds, same = np.indices((2, 2, 2, len(self._slips), 2, 2))
        astray = self._slips[mood] / (self.n_acts - 1)
        surplus = 1 - self._slips[mood] - astray
        acts = np.where(grounds, self.n_values, 2)
        meant_there = meant_grounds == grounds
        by_mishearing = self.hearing.stray * (astray * acts + surplus * meant_there)
        as_said = self.hearing.surplus * (heard_grounds == grounds) * (astray + surplus * same * meant_there)
        return np.maximum(by_mishearing + as_said, 0) * self.seeing.table[mood, seen]


class UserModel(User):
    """The paper's user, from its five parameters; see `AffectiveTunnel`."""

    def __init__(
        self,
        n_values: int,
        p_gc: float,
        p_ec: float,
        p_e: float,
        p_oa: float,
        p_oe: float,
        panic: bool = False,
        factors: Mapping[str, Factor] | None = None,
    ) -> None:
        if panic not in (True, False):
            raise ValueError(f"panic must be true or false, not {panic!r}")
        self.panic = panic
        super().__init__(n_values, paper_affect(p_ec, p_e, p_oe, panic), p_gc, p_oa, factors)
        self.parameters = {name: self.parameters[name] for name in PARAMETERS}

    def with_parameters(self, parameters: np.ndarray) -> "UserModel":
        """The same kind of user, with other values for `PARAMETERS`."""
        named = dict(zip(PARAMETERS, parameters, strict=True))
        return UserModel(self.n_values, **named, panic=self.panic, factors=self.replaced)
