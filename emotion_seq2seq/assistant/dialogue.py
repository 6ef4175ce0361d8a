"""The assistant: typed text becomes evidence, a POMDP policy chooses the act, and the task's wording says it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pomdp_gym.problems.user_model import ASK, NO_STRESS, STRESS, UserModel
from pomdp_gym.slots.belief import SlotsBelief
from pomdp_gym.slots.model import CONFIRM, OK, STOP, VERBS, AffectiveSlots
from pomdp_gym.slots.summary import SlotPlan, plan_slot

from ..hub.loading import load_reply_pipeline
from ..tagging import Tagger
from .clauses import ClauseWriter
from .reading import Reading, read_turn
from .stress import StressReader
from .task import Task, fill, load_task

MOST_UNCLEAR_TURNS, MOST_TURNS_PER_SLOT = 4, 20
SHOWN_VALUES = 5
# No typed turn may be impossible, even where the task rules errors out.
LEAST_ERROR = 1e-4


@dataclass(frozen=True)
class Turn:
    """
    Attributes:
        text: What the assistant says: `clause`, which is generated, then the task's wording.
        action: `ask`, `confirm`, `ok` or `stop`; `slot` is the one that a question is about.
        heard: The acts read from the user's turn.
        belief: The likeliest values of each slot, with their probabilities.
        stress: The probability that the user is stressed.
        values: The filled form, once the action is `ok`.
    """

    text: str
    clause: str
    action: str
    slot: str | None
    heard: list[str]
    seemed_stressed: bool | None
    belief: dict[str, dict[str, float]]
    stress: float
    reason: str
    values: dict[str, str] | None

    @property
    def finished(self) -> bool:
        return self.action in ("ok", "stop")

    def explanation(self) -> str:
        lines = []
        if self.seemed_stressed is not None:
            affect = "stressed" if self.seemed_stressed else "calm"
            lines.append(f"Heard: {'; '.join(self.heard) or 'no answer'} (seems {affect})")
        for slot, chances in self.belief.items():
            lines.append(
                f"Belief in {slot}: " + ", ".join(f"{value} {chance:.2f}" for value, chance in chances.items())
            )
        return "\n".join([*lines, f"Stress: {self.stress:.2f}", f"Why: {self.reason}"])


class Assistant:
    """The plans and models for a task, which any number of dialogues can share.

    Args:
        task: A `Task` or its TOML file; by default the tunnel.
        model: The reply model that may add a clause, or None for the task's wording alone.
    """

    def __init__(
        self, task: Task | str | Path | None = None, tagger: str = "emo-tagger", model: str | None = "emo-dec"
    ) -> None:
        self.task = task if isinstance(task, Task) else load_task(task)
        self.seems_stressed = StressReader(Tagger.load(tagger, "cpu"))
        self.write_clause = ClauseWriter(load_reply_pipeline(model, device="cpu"), self.task) if model else None
        user = self.task.user | {
            name: float(np.clip(self.task.user[name], LEAST_ERROR, 1 - LEAST_ERROR)) for name in ("p_oa", "p_oe")
        }
        sizes = [len(slot.values) for slot in self.task.slots]
        self.models = [AffectiveSlots(len(sizes), size, **user) for size in sizes]
        plans = {model: plan_slot(model, tolerance=0.01 * len(sizes))[0] for model in dict.fromkeys(self.models)}
        self.plans: list[SlotPlan] = [plans[model] for model in self.models]
        # Further acts in the same turn: no time passes, and the affect is not seen again.
        self.same_turn = [UserModel(size, **user | {"p_gc": 0, "p_ec": 0, "p_oe": 0.5}) for size in sizes]

    def start(self) -> "Dialogue":
        """A new dialogue, whose `turns[0]` is the first question."""
        return Dialogue(self)


@dataclass
class _Choice:
    verb: int
    value: int = 0
    reason: str = ""
    form: list[int] = field(default_factory=list)


class Dialogue:
    """One user's state: a belief (1, affect, grounding, value) for each slot, and the turns so far."""

    def __init__(self, assistant: Assistant) -> None:
        self.assistant, self.task = assistant, assistant.task
        self.joints = [SlotsBelief(model).joint for model in assistant.models]
        self.slot = self.unclear = 0
        self.answers: dict[int, int] = {}  # the last that was given for each slot, latest last
        self.choice = self._choose()
        self.turns = [self._turn(self.task.wording["greeting"], "", [], None)]

    def hear(self, text: str) -> Turn:
        """Take the user's turn, and give the assistant's."""
        if self.turns[-1].finished:
            raise ValueError("this dialogue has ended; start another")
        assistant, reading = self.assistant, self._read(text)
        stressed, acts = bool(assistant.seems_stressed([text])[0]), self._acts(reading)
        affect = STRESS if stressed else NO_STRESS
        for number, (slot, question, act, _) in enumerate(acts):
            self._focus(slot)
            user = assistant.same_turn[slot] if number else assistant.models[slot].user
            joint = user.advance(self.joints[slot], np.array([question]), np.array([2 * act + affect]))
            self.joints[slot] = joint / joint.sum()
        if not acts:
            user = assistant.models[self.slot].user
            joint = np.einsum(
                "regv,ef,f->rfgv", self.joints[self.slot], user.affect_change.table, user.seeing.table[:, affect]
            )
            self.joints[self.slot] = joint / joint.sum()
        self.unclear = 0 if acts else self.unclear + 1
        if reading.quits and not acts:
            self.choice = _Choice(STOP, reason="the user asked to leave")
        elif self.unclear >= MOST_UNCLEAR_TURNS or len(self.turns) > MOST_TURNS_PER_SLOT * len(self.joints):
            self.choice = _Choice(STOP, reason="too many turns have brought no usable answer")
        elif acts:
            self.choice = self._choose()
        else:
            self.choice.reason = "the turn had no answer, so the question stands"
        said = [turn.clause for turn in self.turns]
        is_due = stressed and self._stress() > 0.5 and not said[-1]
        clause = assistant.write_clause(text, said) if assistant.write_clause and is_due else ""
        opening = ""
        if not acts and not clause and self.choice.verb < OK:
            opening = self.task.wording["unclear"]
        elif self.choice.verb == ASK and self.slot in reading.answers:
            opening = self.task.wording["again"]
        self.turns.append(self._turn(opening, clause, [act[-1] for act in acts], stressed))
        return self.turns[-1]

    def _read(self, text: str) -> Reading:
        """A correction also takes back the earlier answer: this slot's, or the last one's if this has none yet."""
        reading = read_turn(text, self.task, self.slot)
        if reading.corrects and self.answers and self.slot not in self.answers and self.choice.verb == ASK:
            latest = next(reversed(self.answers))
            earlier = read_turn(text, self.task, latest)
            reading = earlier if latest in earlier.answers else reading
        for slot, value in reading.answers.items():
            before = self.answers.pop(slot, value)
            if reading.corrects and before != value and (slot, before) not in reading.denials:
                reading.denials.append((slot, before))
            self.answers[slot] = value
        return reading

    def _acts(self, reading: Reading) -> list[tuple[int, int, int, str]]:
        """Slot, question, act and description. "No, the second" is a no, and then an answer as if asked for."""
        slots, denials, answers = self.task.slots, list(reading.denials), dict(reading.answers)
        acts = []
        if self.choice.verb == CONFIRM:
            asked, named = self.choice.value, answers.get(self.slot)
            if named == asked or (named is None and reading.verdict and (self.slot, asked) not in denials):
                answers.pop(self.slot, None)
                acts.append((self.slot, 1 + asked, len(slots[self.slot].values), "yes"))
            elif named is not None or (reading.verdict is False and not denials):
                denials = list(dict.fromkeys([(self.slot, asked), *denials]))
        for slot, value in denials:
            acts.append((slot, 1 + value, len(slots[slot].values) + 1, f"not {slots[slot].values[value]}"))
        return acts + [(slot, ASK, value, slots[slot].values[value]) for slot, value in answers.items()]

    def _focus(self, slot: int) -> None:
        """Carry the affect over to another slot, as `SlotsBelief` does."""
        if slot != self.slot:
            affect = self.joints[self.slot].sum((2, 3), keepdims=True)
            self.slot, self.joints[slot] = slot, affect * self.joints[slot].sum(1, keepdims=True)

    def _choose(self) -> _Choice:
        """The first slot's act that is not to accept it. An accepted slot is left with the belief that it had."""
        form = []
        for slot, plan in enumerate(self.assistant.plans):
            (verb,), (value,) = plan.choose(self.joints[slot])
            if verb != OK:
                self._focus(slot)
                (verb,), (value,) = plan.choose(self.joints[slot])
            if verb != OK:
                return _Choice(int(verb), int(value), self._worths(slot))
            form.append(int(value))
        return _Choice(OK, reason=self._worths(self.slot), form=form)

    def _worths(self, slot: int) -> str:
        plan, about = self.assistant.plans[slot], self.task.slots[slot]
        (scores,), order = plan.scores(self.joints[slot])
        verbs, values = plan.decode(plan.actions, order.repeat(len(scores), 0))
        best = sorted(
            (np.where(verbs == verb, scores, -np.inf).argmax() for verb in set(verbs)), key=lambda i: -scores[i]
        )
        names = {ASK: "ask", CONFIRM: "confirm {}", OK: "accept {}", STOP: "stop"}
        worths = (f"{names[verbs[i]].format(about.values[values[i]])} {scores[i]:.1f}" for i in best)
        return f"for {about.name}, the best plans are worth: {', '.join(worths)}"

    def _stress(self) -> float:
        return float(self.joints[self.slot][0, STRESS].sum())

    def _turn(self, opening: str, clause: str, heard: list[str], stressed: bool | None) -> Turn:
        slots, choice, slot = self.task.slots, self.choice, self.task.slots[self.slot]
        form = {one.name: one.values[value] for one, value in zip(slots, choice.form, strict=False)}
        wording = (slot.ask, slot.confirm, self.task.wording["done"], self.task.wording["stop"])[choice.verb]
        sentence = fill(wording, form or {slot.name: slot.values[choice.value]})
        belief = {
            one.name: {
                one.values[index]: float(chances[index]) for index in np.argsort(-chances, stable=True)[:SHOWN_VALUES]
            }
            for one, chances in zip(slots, (joint.sum((0, 1, 2)) for joint in self.joints), strict=True)
        }
        text, name = " ".join(filter(None, [clause, opening, sentence])), slot.name if choice.verb < OK else None
        return Turn(
            text, clause, VERBS[choice.verb], name, heard, stressed, belief, self._stress(), choice.reason, form or None
        )
