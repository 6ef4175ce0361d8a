"""Reading a typed turn, and knowing how sure that reading is.

Every word must be accounted for: as a value, as a word of the lexicon or as an echo of the question. Only then is a
turn plain. What the reader does not understand can therefore cost a confirmation, but cannot settle a value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from .free_text import FreeText
from .identity import without_identity_question
from .lexicon import (
    CHATTER,
    CORRECTION,
    FILLER,
    HEDGE,
    MARK,
    NEGATION,
    NO,
    QUESTION,
    QUIT,
    UNEXPLAINED,
    VALUE,
    YES,
    Lexicon,
)
from .mentions import PREPOSITIONS, Context, Mention, Sureness
from .parsing import ParsedTurn
from .slots import LISTED, TEXT, Slot
from .words import MARKS

MAX_CHARACTERS = 1000
MOST_WORDS_IN_A_NAME = 2
PHRASE_OPENERS = frozenset({"the", "a", "my", "to"})
HARMLESS = frozenset({VALUE, FILLER, MARK, YES})


@dataclass(frozen=True)
class Answer:
    """A value, and how plainly it was given."""

    value: str
    sureness: Sureness


@dataclass
class Reading:
    """What a turn says. Slots go by name.

    Attributes:
        unavailable: Slots for which it gives a value that is not on offer.
        named: Slots that it speaks of without giving a value, as in "the day is wrong".
        verdict: A yes or a no. A yes with a reservation is neither.
        is_plain: Every word was understood.
        reservations: The words that keep a yes from being a plain yes to the whole question.
        corrects: It takes back something said before.
        opens_with_correction: It does so before it gives any value, and so may mean an earlier turn.
        restates: It says what the user meant.
        asks_identity: It asks who or what is answering.
    """

    answers: dict[str, Answer] = field(default_factory=dict)
    denials: list[tuple[str, str]] = field(default_factory=list)
    unavailable: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    verdict: bool | None = None
    is_plain: bool = False
    reservations: frozenset[str] = frozenset()
    corrects: bool = False
    opens_with_correction: bool = False
    restates: bool = False
    quits: bool = False
    asks_identity: bool = False


def read_turn(text: str, slots: Sequence[Slot], lexicon: Lexicon, context: Context) -> Reading:
    """Reads the first `MAX_CHARACTERS`. A turn that is not read whole is never plain."""
    start = text[:MAX_CHARACTERS]
    rest = without_identity_question(start, slots)
    return _Reader(ParsedTurn(rest, slots, lexicon, context, is_cut=rest != text)).read(asks_identity=rest != start)


class _Reader:
    def __init__(self, turn: ParsedTurn) -> None:
        self.turn = turn
        self.slots = turn.slots
        self.context = turn.context
        self.words = turn.words
        self.roles = turn.roles
        self.mentions = turn.mentions

    def read(self, asks_identity: bool) -> Reading:
        reading = Reading(is_plain=self.turn.is_plain, asks_identity=asks_identity)
        denied = [one for one in self.mentions if self.turn.is_denied(one)]
        reading.denials = list(dict.fromkeys((one.slot.name, one.values[0]) for one in denied if one.values))
        for slot in self.slots:
            stated = [one for one in self.mentions if one.slot is slot and one not in denied]
            self._settle(slot, [one for one in stated if not self.turn.is_asked_about(one)], reading)
        reading.verdict = self._verdict(reading)
        reading.corrects = reading.verdict is False or CORRECTION in self.roles or QUIT in self.roles
        opening = set(takewhile(lambda role: role not in (VALUE, UNEXPLAINED), self.roles))
        reading.opens_with_correction = bool(opening & {CORRECTION, NO})
        reading.restates = not {"mean", "meant", "said"}.isdisjoint(self.words)
        spoken = {word for word, role in zip(self.words, self.roles, strict=True) if role != VALUE}
        given = {one.slot.name for one in self.mentions}
        reading.named = [slot.name for slot in self.slots if slot.pointers & spoken and slot.name not in given]
        reading.reservations = self._reservations(reading)
        reading.quits = not reading.answers and any(map(self._quits, range(len(self.words))))
        if asks_identity:  # the rest may belong to that question, as in "you're a bot, right"
            return replace(reading, verdict=None)
        for slot in self.slots:
            if slot.kind == TEXT and not reading.quits:
                self._take_text(slot, reading)
            elif slot.name == self.context.asked and slot.kind == LISTED and self._is_other_name(reading):
                reading.unavailable.append(slot.name)
        return reading

    def _settle(self, slot: Slot, stated: list[Mention], reading: Reading) -> None:
        """One answer from a slot's mentions: the last if it corrects the others, or else a guess at best."""
        stated = [one for one in stated if not one.values or (slot.name, one.values[0]) not in reading.denials]
        if not stated:
            return
        chosen = stated[-1]
        rivals = [one for one in stated if one.values[:1] != chosen.values[:1]]
        if rivals:
            between = slice(rivals[-1].end, chosen.start)
            held = self.context.proposed.get(slot.name) or self.context.held.get(slot.name)
            fresh = [one for one in stated if held not in one.values] or stated
            if {CORRECTION, NO} & set(self.roles[between]):
                reading.denials += [(slot.name, one.values[0]) for one in rivals if one.values]
            elif self.words[between] == ["or"]:
                return
            else:
                chosen = replace(max(fresh, key=self.turn.fit), sureness=Sureness.DOUBTFUL)
        sureness = min(chosen.sureness, self.turn.sureness(chosen))
        if len(stated) > 1 and not rivals and self.words[chosen.start].isdigit():  # "2 and 2"
            sureness = min(sureness, Sureness.LIKELY)
        values = [value for value in chosen.values if (slot.name, value) not in self.context.denied]
        # A near spelling does not bring back a value that was turned down.
        values = values or list(chosen.values if chosen.sureness > Sureness.DOUBTFUL else ())
        proposed = self.context.proposed.get(slot.name)
        if proposed in values and NO not in self.roles:
            values = [proposed]
        if values:
            reading.answers[slot.name] = Answer(values[0], sureness)
        elif slot.name == self.context.asked or self.turn.sureness(chosen) > Sureness.DOUBTFUL:
            reading.unavailable.append(slot.name)

    def _verdict(self, reading: Reading) -> bool | None:
        for place, role in enumerate(self.roles):
            # "There is no light" and "oh no" are no answers.
            is_noun = self.words[place] == "no" and self.roles[place + 1 : place + 2] == [UNEXPLAINED] and place > 0
            is_cry = self.words[max(place - 1, 0) : place + 1] == ["oh", "no"]
            if (role == NO and not is_noun and not is_cry) or (role == YES and self.turn.is_negated(place)):
                return False
        if NEGATION in self.roles and HARMLESS.issuperset(set(self.roles) - {NEGATION}) and not self.mentions:
            return None if YES in self.roles else False
        has_reservation = self.turn.is_question or not {*HARMLESS, UNEXPLAINED}.issuperset(self.roles)
        for quantity in self.turn.finder.quantities:
            has_reservation |= UNEXPLAINED in self.turn.roles_in(quantity.start)
        has_reservation |= bool(reading.unavailable)
        # "Good" and "right" are a yes only in a clause that is understood; "yes" itself may open any.
        is_yes = any(
            role == YES and (UNEXPLAINED not in self.turn.roles_in(place) or place == 0)
            for place, role in enumerate(self.roles)
        )
        return True if is_yes and not has_reservation else None

    def _reservations(self, reading: Reading) -> frozenset[str]:
        """Unknown words; a yes inside a phrase ("the right day"); and, of a form, one part ("the time is fine")."""
        is_form = self.context.asked is None
        words = {word for word, role in zip(self.words, self.roles, strict=True) if role == UNEXPLAINED}
        for slot in self.slots:
            if is_form and slot.name in reading.named:
                words |= slot.pointers.intersection(self.words)
        starts = [place for place, role in enumerate(self.roles) if role == YES]
        starts = [place for place in starts if place - 1 not in starts]

        def is_partial(place: int) -> bool:
            before = [self.roles[other] for other in self.turn.clause(place) if other < place]
            return self.turn.finder.word(place - 1) in PHRASE_OPENERS or (is_form and VALUE in before)

        if all(map(is_partial, starts)):
            words.update(self.words[place] for place in starts)
        return frozenset(words)

    def _quits(self, place: int) -> bool:
        if self.roles[place] != QUIT or self.turn.is_negated(place):
            return False
        words = [self.words[other] for other in self.turn.clause(place)]
        is_supposed = HEDGE in self.turn.roles_in(place) or self.turn.is_shifted(place)
        if is_supposed or (self.turn.is_enquiry(place) and "there" not in words):  # "is there an operator" asks for one
            return False
        asks_for_text = any(slot.kind == TEXT and slot.name == self.context.asked for slot in self.slots)
        unexplained = [other for other in self.turn.clause(place) if self.roles[other] == UNEXPLAINED]
        return len(unexplained) <= (0 if asks_for_text else 1)

    def _is_other_name(self, reading: Reading) -> bool:
        """Whether the turn has the shape of an answer, with an unknown name where the value would be."""
        unknown = [place for place, role in enumerate(self.roles) if role == UNEXPLAINED]
        if not 0 < len(unknown) <= MOST_WORDS_IN_A_NAME or unknown[-1] - unknown[0] >= len(unknown):
            return False
        finder = self.turn.finder
        is_capital = finder.text[finder.typed[unknown[0]].start].isupper()
        is_placed = is_capital or finder.word(unknown[0] - 1) in {"", ",", "its", *PREPOSITIONS}
        is_simple = {*HARMLESS, UNEXPLAINED, NO, CORRECTION}.issuperset(self.roles) and not self.mentions
        is_awaited = not self.context.proposed or reading.verdict is False
        return is_simple and is_awaited and is_placed and not reading.verdict

    def _take_text(self, slot: Slot, reading: Reading) -> None:
        """Any words can be a text, so one is never plain, and is taken only where it is asked for or named."""
        is_asked = slot.name == self.context.asked
        is_awaited = is_asked and not self.context.proposed
        whole = FreeText(self.turn.finder.text, slot, self.turn.finder.lexicon)
        is_understood = UNEXPLAINED not in self.roles
        if is_awaited:
            is_about_other = reading.corrects and bool(reading.answers)
            is_aside = self.turn.is_question or bool({HEDGE, QUESTION, CORRECTION} & set(self.roles))
            if (CHATTER | MARKS).issuperset(self.words) or (is_understood and (is_about_other or is_aside)):
                return
            values = whole.values()
            if not slot.is_name or len(values) < 2 or is_understood:  # else "Ana, for 4 people" gives both
                reading.answers.clear()
            reading.denials.clear()
            reading.unavailable.clear()
        elif is_understood or (reading.verdict and slot.name not in reading.named):
            return
        elif is_asked:
            values = whole.values() if reading.corrects or slot.is_name else []
        else:
            values = self._unasked_text(whole, reading)
        fresh = [value for value in values if (slot.name, value) not in self.context.denied]
        if values:
            is_likely = (is_awaited or slot.name in reading.named) and QUESTION not in self.roles
            is_likely &= not self.turn.is_enquiry(0)
            sureness = Sureness.LIKELY if is_likely else Sureness.DOUBTFUL
            reading.answers[slot.name] = Answer((fresh or values)[0], sureness)

    def _unasked_text(self, whole: FreeText, reading: Reading) -> list[str]:
        """What follows the slot's own word, as in "the name is Ana"; or a name in a correction of the form."""
        slot = whole.slot
        starts = [place for place, word in enumerate(self.words) if word in slot.pointers]
        if not starts:
            is_about_it = self.context.asked is None and reading.corrects and not self.mentions
            return [name for name in whole.names() if is_about_it and name.istitle()]
        rest = self.turn.clause(starts[0])[-1] + 1
        clause = self.roles[starts[0] : rest]
        if UNEXPLAINED not in clause or {NEGATION, NO} & set(clause):
            return [name for name in whole.names() if name.istitle()]
        text = whole.text[whole.typed[starts[0]].start : whole.typed[rest - 1].end]
        return FreeText(text, slot, self.turn.finder.lexicon).values()
