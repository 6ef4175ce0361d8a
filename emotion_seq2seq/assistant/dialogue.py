"""The assistant: typed text becomes evidence, a POMDP policy chooses the act and tone, and the task words it."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path

from pomdp_gym.problems.affect import PLAIN, WARM

from ..hub.loading import load_reply_pipeline
from ..replying.conversation import MAX_CHARACTERS
from ..safety.rules import SafetyRules, SafetySettings
from ..tagging import Tagger
from .clauses import ClauseWriter
from .form import Entry, FormState
from .mentions import Context, Sureness
from .planning import form_model, plan_for
from .reading import Reading, read_turn
from .slots import TEXT, in_words
from .stress import StressReader
from .task import Task, fill, load_task
from .turns import Turn

MOST_UNCLEAR_TURNS = 4
MOST_TURNS_PER_SLOT = 20
EMERGENCY = "emergency"


class Assistant:
    """The plan and models for a task, which any number of dialogues can share.

    Args:
        task: A `Task` or its TOML file; by default the tunnel.
        model: The reply model that opens a warm turn, or None for the task's wording alone.
    """

    def __init__(
        self, task: Task | str | Path | None = None, tagger: str = "emo-tagger", model: str | None = "emo-dec"
    ) -> None:
        self.task = task if isinstance(task, Task) else load_task(task)
        self.seems_stressed = StressReader(Tagger.load(tagger, "cpu"))
        self.write_clause = ClauseWriter(load_reply_pipeline(model, device="cpu"), self.task.slots) if model else None
        self.rules = SafetyRules(SafetySettings(reply_filter=False, support_texts=self.task.support))
        self.model = form_model(self.task.slots, self.task.user)
        self.plan = plan_for(self.model)

    def start(self, today: date | None = None) -> "Dialogue":
        """A new dialogue, whose `turns[0]` is the first question. "Tomorrow" is counted from `today`."""
        if not isinstance(today, date | None):
            raise TypeError(f"today must be a datetime.date, not {type(today).__name__}")
        return Dialogue(self, today.date() if isinstance(today, datetime) else today or date.today())


@dataclass(frozen=True)
class _Move:
    """An act of the assistant's. A question without an `entry` is about the whole form."""

    action: str
    reason: str
    entry: Entry | None = None
    proposed: dict[str, str] = field(default_factory=dict)
    preface: str = ""


class Dialogue:
    """One user's form, and the turns so far."""

    def __init__(self, assistant: Assistant, today: date) -> None:
        self.assistant = assistant
        self.task = assistant.task
        self.today = today
        self.form = FormState(self.task.slots, assistant.model, assistant.plan)
        self.unclear = 0
        self.weak_yes: frozenset[str] | None = None  # its reservations
        self.tone = PLAIN  # nothing is known yet to tell the tones apart
        self.move = self._planned()
        self.turns = [self._turn([self.task.wording["greeting"]])]

    def hear(self, text: str) -> Turn:
        """Take the user's turn, and give the assistant's."""
        if not isinstance(text, str):
            raise TypeError(f"a turn must be a string, not {type(text).__name__}")
        if self.turns[-1].finished:
            raise ValueError("this dialogue has ended; start another")
        # Lone surrogates, from a terminal in another encoding, would stop the tokenizers.
        text = text[:MAX_CHARACTERS].encode(errors="replace").decode()
        stressed = bool(self.assistant.seems_stressed([text])[0])
        risk = self.assistant.rules.read([[text]])[0].risk if text.strip() else None
        self.form.belief.pass_turn(self.move.entry.index if self.move.entry else None, self.tone, stressed)
        is_expected = risk == EMERGENCY and self.task.is_help_line
        heard = self._advance(text, is_at_risk=bool(risk) and not is_expected, is_excused=bool(risk))
        is_question = self.move.action in ("ask", "confirm")
        self.tone = self.form.tone(self.move.entry) if is_question else PLAIN
        clause = ""
        openings = []
        if risk and not (is_expected and any(turn.risk == risk for turn in self.turns)):
            openings.append(self.assistant.rules.text_for(risk))
            if is_question and not is_expected:
                self.move = replace(self.move, preface=self.task.wording["resume"])
        elif self.tone == WARM:
            if self.assistant.write_clause and stressed and not risk:
                clause = self.assistant.write_clause(text, [turn.clause for turn in self.turns])
            if clause and self.move.preface == self.task.wording["unclear"]:  # one apology is enough
                self.move = replace(self.move, preface="")
            earlier = sum(turn.tone != self.turns[0].tone and not turn.clause for turn in self.turns)
            openings.append(clause or self.task.warm[earlier % len(self.task.warm)])
        self.turns.append(
            replace(self._turn(openings), clause=clause, heard=heard, seemed_stressed=stressed, risk=risk)
        )
        return self.turns[-1]

    def _advance(self, text: str, is_at_risk: bool, is_excused: bool) -> list[str]:
        """Read the turn into the form, choose the next move, and return what was heard."""
        asked = self.move.entry.slot.name if self.move.entry else None
        denied = {(name, value) for name, entry in self.form.entries.items() for value in entry.denied}
        context = Context(self.today, asked, self.move.proposed, self.form.held, denied)
        reading = self._read(text, context)
        if is_at_risk and not reading.is_plain:  # "I will end it tomorrow" gives no date
            reading = Reading()
        if reading.quits:
            preface = self.task.wording["identity"] if reading.asks_identity else ""
            self.move = _Move("stop", "the user asked to leave", preface=preface)
            return []
        before = [(entry.value, entry.is_settled) for entry in self.form.entries.values()]
        heard = self.form.take(reading, context)
        is_changed = before != [(entry.value, entry.is_settled) for entry in self.form.entries.values()]
        if self.move.entry:
            self._after_slot_question(self.move.entry, reading, heard, is_changed)
        else:
            self._after_form_question(reading, heard, is_changed)
        if reading.unavailable and self.move.action != "ok":
            offer = self.form.entries[reading.unavailable[0]].slot.offer(self.today)
            self.move = replace(self.move, preface=fill(self.task.wording["unavailable"], {"offer": offer}))
        if reading.asks_identity:
            is_excused = True
            preface = self.move.preface if reading.unavailable else ""
            self.move = replace(self.move, preface=f"{self.task.wording['identity']} {preface}".strip())
        self.unclear = 0 if heard else self.unclear + (not is_excused)
        is_too_long = len(self.turns) > MOST_TURNS_PER_SLOT * len(self.task.slots)
        if self.move.action != "ok" and (self.unclear >= MOST_UNCLEAR_TURNS or is_too_long):
            self.move = _Move("stop", "too many turns have brought no usable answer")
        return heard

    def _read(self, text: str, context: Context) -> Reading:
        """A turn that opens with a correction may be about the answer before, and not about the new question."""
        reading = read_turn(text, self.task.slots, self.task.lexicon, context)
        earlier = self.turns[-2].slot if len(self.turns) > 1 else None
        is_new_question = context.asked is not None and not context.proposed
        if not earlier or earlier not in context.held or not is_new_question or not reading.opens_with_correction:
            return reading
        if context.asked in reading.answers and not reading.restates:  # "sorry, seven" answers the new one
            return reading
        again = read_turn(text, self.task.slots, self.task.lexicon, replace(context, asked=earlier))
        is_text = self.form.entries[earlier].slot.kind == TEXT
        is_about_it = earlier in again.answers or (earlier in again.unavailable and again.verdict is False)
        return again if is_about_it and (reading.restates or not is_text) else reading

    def _after_slot_question(self, entry: Entry, reading: Reading, heard: list[str], is_changed: bool) -> None:
        proposed = self.move.proposed.get(entry.slot.name)
        is_standing = proposed is not None and proposed == entry.value
        answer = reading.answers.get(entry.slot.name)
        is_repeated = answer is not None and answer.sureness == Sureness.PLAIN
        if is_standing and (reading.verdict or is_repeated):
            self.form.agree(entry, self._is_firm(reading))
            heard[:] = ["yes", *(act for act in heard if act not in (proposed, f"perhaps {proposed}"))]
        else:
            self.weak_yes = None
        self.move = self._planned()
        if is_standing and self.move.entry is entry:
            self._insist()
        elif not heard and not is_changed:
            self._repeat("unclear")

    def _after_form_question(self, reading: Reading, heard: list[str], is_changed: bool) -> None:
        was_read_back = bool(self.move.proposed)
        if not is_changed and not was_read_back and reading.named and not reading.verdict and not reading.answers:
            heard += self.form.take(replace(reading, corrects=True), Context(self.today))
            is_changed = bool(heard)
        if is_changed or (not was_read_back and (heard or reading.verdict is not None)):
            self.weak_yes = None
            self.move = self._planned()
        elif reading.verdict is False or (was_read_back and reading.corrects):
            self.weak_yes = None
            heard.append("no")
            self.move = _Move("ask", "the user turned the form down, without saying what is wrong")
        elif reading.verdict and self._is_firm(reading):
            heard.append("yes")
            self.move = _Move("ok", "the user agreed to the form as it was read back")
        elif was_read_back:
            heard += ["perhaps yes"] * bool(reading.verdict)
            self._insist()
        else:
            self.move = self._planned()
            self._repeat("unclear")

    def _is_firm(self, reading: Reading) -> bool:
        """A yes among words that were not understood counts only when it is given again without them."""
        is_renewed = self.weak_yes is not None and self.weak_yes.isdisjoint(reading.reservations)
        is_firm = (reading.is_plain and not reading.reservations) or is_renewed
        is_last_word = self.move.entry is None or not self.form.is_read_back
        self.weak_yes = reading.reservations if is_last_word and not is_firm else None
        return is_firm

    def _insist(self) -> None:
        self.move = replace(self.move, preface=self.task.wording["again"], reason="that was not a plain yes or no")

    def _repeat(self, wording: str) -> None:
        reason = "the turn had no answer, so the question stands"
        self.move = replace(self.move, preface=self.task.wording[wording], reason=reason)

    def _planned(self) -> _Move:
        entry, gives_up = self.form.next_entry()
        if entry is None and self.form.is_read_back:
            return _Move("confirm", "every slot has a value, so the form is read back", proposed=self.form.held)
        if entry is None:
            return _Move("ok", "the answer is sure enough that another question is not worth its turn")
        label = entry.slot.label
        if gives_up:
            return _Move("stop", f"more questions about the {label} are not expected to help")
        if entry.value is None:
            return _Move("ask", f"the {label} is not known yet", entry)
        if entry.support == Sureness.PLAIN:
            doubt = "the user may be stressed, and have misspoken"
        else:
            doubt = "the turn did not give it plainly"
        reason = f"the {label} may be {entry.slot.said(entry.value)}, but {doubt}"
        return _Move("confirm", reason, entry, {entry.slot.name: entry.value})

    def _sentence(self) -> str:
        move = self.move
        slots = self.task.slots
        said = {name: self.form.entries[name].slot.said(value) for name, value in self.form.held.items()}
        if move.entry:
            return fill(move.entry.slot.confirm if move.proposed else move.entry.slot.ask, said)
        if move.action == "ask":
            return fill(self.task.wording["change"], {"slots": in_words((slot.label for slot in slots), "or")})
        return fill(self.task.wording[{"confirm": "read_back", "ok": "done", "stop": "stop"}[move.action]], said)

    def _turn(self, openings: list[str]) -> Turn:
        move = self.move
        belief = self.form.belief
        mood = belief.model.user.describe_mood(belief.moods[0])
        return Turn(
            text=" ".join(filter(None, [*openings, move.preface, self._sentence()])),
            clause="",
            action=move.action,
            slot=move.entry.slot.name if move.entry else None,
            heard=[],
            seemed_stressed=None,
            belief={name: self.form.chances(entry) for name, entry in self.form.entries.items()},
            stress=mood["stressed"],
            reason=move.reason,
            values=self.form.held if move.action == "ok" else None,
            proposed=dict(move.proposed),
            tone=belief.model.user.affect.tones[self.tone],
            tender=mood["tender"],
            risk=None,
        )
