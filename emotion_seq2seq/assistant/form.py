"""The form as it is being filled in: what each reading changes, and what the plan does next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pomdp_gym.problems.affect import PLAIN
from pomdp_gym.problems.user_model import ASK
from pomdp_gym.slots.actions import NEXT_TONE, OK, STOP, ends
from pomdp_gym.slots.model import Form
from pomdp_gym.slots.summary import SlotPlan

from .mentions import Context, Sureness
from .planning import size_of
from .reading import Answer, Reading
from .slots import LISTED, TEXT, Slot
from .tracking import TypedBelief

# The assumed chance that a reading is right, beyond the user model's own errors.
WEIGHTS = {Sureness.DOUBTFUL: 0.5, Sureness.LIKELY: 0.9, Sureness.PLAIN: 1.0}
SHOWN_VALUES = 5
LEAST_GAIN = 1e-6  # so that a tie goes to the plain tone


@dataclass
class Entry:
    """One slot's line in the form.

    Attributes:
        value, support: The value that is held, and how plainly it was given.
        is_settled: The user said yes to it, or the plan accepted it.
        displaced: A settled value, which comes back if the doubtful one in its place is denied.
    """

    slot: Slot
    index: int
    value: str | None = None
    support: Sureness = Sureness.DOUBTFUL
    is_settled: bool = False
    displaced: str | None = None
    denied: set[str] = field(default_factory=set)

    def place(self, value: str) -> int:
        """In the belief. A slot without a list keeps the value that it holds first."""
        return self.slot.values.index(value) if self.slot.kind == LISTED else 0


class FormState:
    """The entries, by their slots' names, and the belief behind them."""

    def __init__(self, slots: Sequence[Slot], model: Form, plan: SlotPlan) -> None:
        self.entries = {slot.name: Entry(slot, index) for index, slot in enumerate(slots)}
        self.belief = TypedBelief(model, [size_of(slot) for slot in slots])
        self.plan = plan
        self.is_read_back = len(slots) > 1

    @property
    def held(self) -> dict[str, str]:
        """The values so far."""
        return {name: entry.value for name, entry in self.entries.items() if entry.value is not None}

    def chances(self, entry: Entry) -> dict[str, float]:
        """A slot's likeliest values."""
        chances = self.belief.values[0, entry.index]
        names = entry.slot.values or ([] if entry.value is None else [entry.value])
        order = np.argsort(-chances[: len(names)], stable=True)[:SHOWN_VALUES]
        return {names[place]: float(chances[place]) for place in order}

    def take(self, reading: Reading, context: Context) -> list[str]:
        """Apply a turn's values and denials, and describe those that counted."""
        heard = []
        for name, entry in self.entries.items():
            answer = reading.answers.get(name)
            denials = [value for slot, value in reading.denials if slot == name]
            if name == context.asked and context.proposed:
                is_replaced = answer is not None and answer.sureness > Sureness.DOUBTFUL and not reading.verdict
                is_replaced &= answer is not None and answer.value != entry.value
                is_faulted = reading.verdict is False and not self._is_about_others(reading, name)
                if is_replaced or is_faulted or name in reading.unavailable:
                    denials = list(dict.fromkeys([context.proposed[name], *denials]))
                    answer = None if answer and answer.value in denials else answer
            elif entry.is_settled and not self._reopens(entry, reading, context):
                continue
            elif entry.value and not answer and (name in reading.unavailable or self._is_faulted(entry, reading)):
                self._hold(entry, None)
                heard.append(f"another {entry.slot.label}")
            is_unprompted = entry.is_settled and bool(context.asked or context.proposed) and not reading.corrects
            if answer and answer.value != entry.value and answer.sureness < Sureness.PLAIN and is_unprompted:
                answer = Answer(answer.value, Sureness.DOUBTFUL)
            heard += self._change(entry, answer, denials)
        return heard

    def agree(self, entry: Entry, is_firm: bool) -> None:
        """The user said yes to the entry's value."""
        assert entry.value is not None
        weight = WEIGHTS[Sureness.PLAIN if is_firm else Sureness.LIKELY]
        self.belief.observe(entry.index, 1 + entry.place(entry.value), self.belief.model.user.yes, weight)
        entry.is_settled = is_firm or self.is_read_back

    def next_entry(self) -> tuple[Entry | None, bool]:
        """The entry that still needs a question, doubts first, and whether the plan would rather give up."""
        needed = Sureness.LIKELY if self.is_read_back else Sureness.PLAIN
        for entry in sorted(self.entries.values(), key=lambda entry: entry.value is None):
            if entry.is_settled:
                continue
            (verb,), (best,) = self.plan.choose(self.belief.about(entry.index))
            # No amount of weak evidence stands in for the user's word.
            if verb != OK or entry.value is None or best != entry.place(entry.value) or entry.support < needed:
                return entry, verb == STOP
            entry.is_settled = True
        return None, False

    def tone(self, entry: Entry | None) -> int:
        """The tone of the best plan that begins with a question, about the entry or the one last spoken of."""
        (scores,), order = self.plan.scores(self.belief.about(entry.index) if entry else self.belief.joint)
        verbs, _ = self.plan.decode(self.plan.actions, order.repeat(len(scores), 0))
        tones = verbs // NEXT_TONE
        worths = np.where(ends(verbs), -np.inf, scores - LEAST_GAIN * (tones != PLAIN))
        return int(tones[worths.argmax()])

    def _is_about_others(self, reading: Reading, name: str) -> bool:
        """Whether a no plainly corrects another slot that has a value, as in "no, the day is Friday"."""
        answer = reading.answers.get(name)
        return bool(answer and answer.value == self.entries[name].value and len(reading.answers) > 1)

    def _is_faulted(self, entry: Entry, reading: Reading) -> bool:
        """As in "the day is wrong"."""
        is_about_it = entry.slot.name in reading.named and entry.is_settled
        return is_about_it and reading.corrects and not reading.answers and not reading.denials

    def _reopens(self, entry: Entry, reading: Reading, context: Context) -> bool:
        """Whether the user speaks of a settled slot on purpose."""
        answer = reading.answers.get(entry.slot.name)
        is_denied = (entry.slot.name, entry.value) in reading.denials
        is_given = answer is not None and answer.sureness > Sureness.DOUBTFUL
        return context.asked is None or reading.corrects or is_given or is_denied

    def _change(self, entry: Entry, answer: Answer | None, denials: list[str]) -> list[str]:
        heard = [f"not {value}" for value in denials]
        is_new = answer is not None and answer.value != entry.value
        if answer and is_new:
            earlier = entry.value if entry.is_settled else entry.displaced
            self._hold(entry, answer.value)
            if answer.sureness == Sureness.DOUBTFUL and earlier not in denials:
                entry.displaced = earlier
        entry.denied.update(denials)
        if entry.value in denials:
            earlier = entry.displaced
            self._hold(entry, None)
            if earlier is not None and earlier not in denials:
                self._change(entry, Answer(earlier, Sureness.LIKELY), [])
        for value in denials if entry.slot.kind == LISTED else ():
            self.belief.observe(entry.index, 1 + entry.place(value), self.belief.model.user.no)
        if answer is None or answer.value != entry.value:
            return heard
        # Saying the same unsure thing twice is no more evidence than saying it once.
        if is_new or answer.sureness == Sureness.PLAIN or answer.sureness > entry.support:
            self.belief.observe(entry.index, ASK, entry.place(answer.value), WEIGHTS[answer.sureness])
        entry.support = max(entry.support, answer.sureness)
        entry.denied.discard(answer.value)
        is_sure = answer.sureness == Sureness.PLAIN or entry.slot.kind == TEXT
        return [*heard, answer.value if is_sure else f"perhaps {answer.value}"]

    def _hold(self, entry: Entry, value: str | None) -> None:
        self.belief.forget(entry.index)
        entry.value = value
        entry.support = Sureness.DOUBTFUL
        entry.is_settled = False
        entry.displaced = None
