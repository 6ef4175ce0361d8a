"""Where a turn names values, and for which slots. Whether it means them is for `reading` to judge."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from enum import IntEnum
from itertools import groupby

from rapidfuzz.distance import OSA

from .dates import MONTHS, WEEKDAYS
from .lexicon import POINTERS, UNITS, Lexicon
from .quantities import DATE, NUMBER, TIME, Quantity, find_quantities
from .slots import LISTED, Slot
from .times import HALVES, in_half
from .words import MARKS, split_words

SHORTEST_MISSPELT = 4
LIKENESS = 0.75
DIRECTIONS = frozenset({"from", "to"})
PREPOSITIONS = DIRECTIONS | {"in", "at", "on", "for"}
BEFORE_A_TIME = frozenset({"at", "around", "by"})
LINKS = frozenset({"is", "be", "should", "the", "of", "to", "was", "us", "on"})
AFTER_A_PLACE = MARKS | {"one", "option", "choice", "please", "i", ""}
CALENDAR_WORDS = [name for name in (*WEEKDAYS, *MONTHS, "tomorrow") if len(name) > 5]


class Sureness(IntEnum):
    """How plainly a turn gives something."""

    DOUBTFUL = 0
    LIKELY = 1
    PLAIN = 2


@dataclass(frozen=True)
class Context:
    """Where the dialogue stands. Slots go by name.

    Attributes:
        asked: The slot that the question is about, or None if it is about the whole form.
        proposed: The values that the question asks the user to confirm.
        held: The values that the assistant believes in so far.
        denied: The slots and values that the user has turned down.
    """

    today: date
    asked: str | None = None
    proposed: Mapping[str, str] = field(default_factory=dict)
    held: Mapping[str, str] = field(default_factory=dict)
    denied: Collection[tuple[str, str]] = ()


@dataclass(frozen=True)
class Mention:
    """The words from `start` to before `end` can mean these values of the slot; none if they are not on offer."""

    start: int
    end: int
    slot: Slot
    values: tuple[str, ...]
    sureness: Sureness = Sureness.PLAIN
    kind: str = LISTED


class MentionFinder:
    """The mentions of one turn."""

    def __init__(self, text: str, slots: Sequence[Slot], lexicon: Lexicon, context: Context) -> None:
        self.text = text
        self.slots = slots
        self.lexicon = lexicon
        self.context = context
        self.typed = split_words(text)
        self.words = [word.text for word in self.typed]
        respelt = [_respelt(word) for word in self.words]
        breaks = [
            place
            for place, word in enumerate(self.typed)
            if word.start > 1 and re.fullmatch(r"\d-\d", text[word.start - 2 : word.start + 1])
        ]
        self.quantities = [
            one if respelt[one.start : one.end] == self.words[one.start : one.end] else replace(one, is_literal=False)
            for one in find_quantities(respelt, context.today, breaks)
        ]

    def find(self) -> list[Mention]:
        """In the order typed, with one slot for each stretch of words. Longer ones win: "New York" is not "York"."""
        found = []
        for slot in self.slots:
            found += [*self._named(slot), *self._measured(slot), *self._picked(slot), *self._half_of_day(slot)]
        found = [one for one in found if self._is_meant(one, found)]
        spans = [(one.start, one.end) for one in found] + [(one.start, one.end) for one in self.quantities]
        covered = {place for span in spans for place in range(*span)}
        found += [one for slot in self.slots for one in self._misspelt(slot, covered)]
        found.sort(key=lambda one: (one.start - one.end, one.start))
        groups: list[list[Mention]] = []
        for (start, end), rivals in groupby(found, lambda one: (one.start, one.end)):
            if all(end <= group[0].start or group[0].end <= start for group in groups):
                groups.append(list(rivals))
        return sorted((self._assigned(group, groups) for group in groups), key=lambda one: one.start)

    def word(self, place: int) -> str:
        """The word there, or nothing beyond the turn's ends."""
        return self.words[place] if 0 <= place < len(self.words) else ""

    def _named(self, slot: Slot) -> Iterator[Mention]:
        places = [place for place, word in enumerate(self.words) if word not in MARKS]
        for length in set(map(len, slot.phrases)):
            for first in range(len(places) - length + 1):
                span = places[first : first + length]
                value = slot.phrases.get(tuple(self.words[place] for place in span))
                if value is None:
                    continue
                mention = Mention(span[0], span[-1] + 1, slot, (value,))
                wider = [one for one in self.quantities if _is_inside(mention, one)]
                if not wider:
                    yield mention
                elif wider[0].kind == DATE and DATE in slot.meanings:
                    yield self._within_date(mention, wider[0])

    def _within_date(self, mention: Mention, day: Quantity) -> Mention:
        """ "This Friday" may be the listed Friday, and "the day after tomorrow" is not tomorrow."""
        alone = find_quantities(self.words[mention.start : mention.end], self.context.today)
        is_same = any(set(one.values) & set(day.values) for one in alone)
        return Mention(day.start, day.end, mention.slot, mention.values if is_same else (), Sureness.LIKELY)

    def _measured(self, slot: Slot) -> Iterator[Mention]:
        for one in self.quantities:
            if one.kind == slot.kind or one.kind in slot.meanings:
                values = slot.offered(one.kind, self._in_month_spoken_of(one, slot), self.context.today)
                sureness = Sureness.PLAIN if one.is_literal and len(values) == 1 else Sureness.LIKELY
                yield Mention(one.start, one.end, slot, values, sureness, one.kind)

    def _in_month_spoken_of(self, quantity: Quantity, slot: Slot) -> Iterable[str]:
        """After a day in April, in this turn or held, a bare "the 2nd" is first taken for April's."""
        day = re.fullmatch(r"(?:the )?(\d\d?)(?:st|nd|rd|th)", " ".join(self.words[quantity.start : quantity.end]))
        earlier = [one for one in self.quantities if one.kind == DATE and one.values and one.end <= quantity.start]
        spoken = earlier[-1].values[0] if earlier else self.context.held.get(slot.name)
        if day and spoken and slot.kind == DATE:
            with suppress(ValueError):
                meant = date.fromisoformat(spoken).replace(day=int(day[1]))
                if meant >= self.context.today:
                    return dict.fromkeys([meant.isoformat(), *quantity.values])
        return quantity.values

    def _half_of_day(self, slot: Slot) -> Iterator[Mention]:
        """ "No, pm" is the time that is held, in that half of the day."""
        held = self.context.held.get(slot.name)
        is_open = slot.kind == TIME and self.context.asked in (slot.name, None)
        if not held or not is_open or any(one.kind == TIME for one in self.quantities):
            return
        for place, word in enumerate(self.words):
            is_verb = word == "am" and "i" in (self.word(place - 1), self.word(place + 1))
            if word in HALVES and not is_verb and self.word(place - 1) != "good":
                values = slot.offered(TIME, [in_half(held, word)], self.context.today)
                yield Mention(place, place + 1, slot, values, Sureness.LIKELY, TIME)

    def _picked(self, slot: Slot) -> Iterator[Mention]:
        """A place in the list: "the second one", "number two"."""
        if slot.name != self.context.asked or slot.kind != LISTED:
            return
        for place, word in enumerate(self.words):
            ordinal = re.fullmatch(r"([0-9]{1,3})(st|nd|rd|th)|last", word)
            if ordinal and self.word(place + 1) in AFTER_A_PLACE and self.word(place - 1) != "at":
                rank = int(ordinal[1] or len(slot.values))
            elif re.fullmatch("[0-9]{1,3}", word) and self.word(place - 1) in ("number", "option", "choice"):
                rank = 0 if NUMBER in slot.meanings else int(word)
            else:
                continue
            if 1 <= rank <= len(slot.values):
                start = place - (self.word(place - 1) == "the")
                # Among days, "the 2nd" is as likely a date.
                sureness = Sureness.DOUBTFUL if DATE in slot.meanings else Sureness.PLAIN
                end = place + 1 + (self.word(place + 1) == "one")
                yield Mention(start, end, slot, (slot.values[rank - 1],), sureness)

    def _misspelt(self, slot: Slot, covered: set[int]) -> Iterator[Mention]:
        if self.context.asked not in (slot.name, None):
            return
        names = {"".join(phrase): value for phrase, value in slot.phrases.items() if "".join(phrase).isalpha()}
        for length in {1, *map(len, slot.phrases)} if names else ():
            for start in range(len(self.words) - length + 1):
                words = self.words[start : start + length]
                typed = "".join(words)
                if len(typed) < SHORTEST_MISSPELT or not typed.isalpha() or typed in slot.wording:
                    continue
                if covered.isdisjoint(range(start, start + length)) and not self.lexicon.knows(words):
                    likeness, name = max((OSA.normalized_similarity(typed, name), name) for name in names)
                    if likeness >= LIKENESS:
                        yield Mention(start, start + length, slot, (names[name],), Sureness.DOUBTFUL)

    def _is_meant(self, mention: Mention, found: list[Mention]) -> bool:
        """False for a measure ("3 hours"), and for an ordinary word that is also a value ("would be nice")."""
        words = self.words[mention.start : mention.end]
        after = self.word(mention.end)
        if words[-1][-1].isdigit() and after in UNITS and after not in mention.slot.wording:
            return False
        is_asked = mention.slot.name == self.context.asked
        if mention.kind == TIME and len(words) == 1 and words[0].isdigit():
            return self._is_hour(mention, is_asked)
        if mention.kind != LISTED or not self.lexicon.knows(words) or self.is_marked(mention):
            return True
        rivals = [one for one in found if one.slot is mention.slot and one.start != mention.start]
        is_outdone = any(not self.lexicon.knows(self.words[one.start : one.end]) for one in rivals)
        return is_asked and not self.context.proposed and not is_outdone

    def _is_hour(self, mention: Mention, is_asked: bool) -> bool:
        """Whether a bare number may be a time. Beside a written-out time, it is one only as its correction."""
        before = self.word(mention.start - 1)
        if before in BEFORE_A_TIME:
            return True
        if self.word(mention.end) in POINTERS["people"] or not (mention.values or is_asked):
            return False
        counts = {one.start for one in self.quantities if one.kind == NUMBER}
        written = [one for one in self.quantities if one.kind == TIME and one.start not in counts]
        return not written or (before != "for" and written[0].start < mention.start)

    def is_marked(self, mention: Mention) -> bool:
        """Whether a preposition, a capital within a sentence or the slot's own word shows that it is a name."""
        before = self.word(mention.start - 1)
        is_capital = self.text[self.typed[mention.start].start].isupper() and not self.text.isupper()
        is_name = is_capital and before not in ("", ".", "!", "?")
        return is_name or before in PREPOSITIONS or self._pointing(mention) > 1

    def _pointing(self, mention: Mention) -> int:
        """How strongly the words beside a mention point to its slot."""
        slot = mention.slot
        before = self.word(mention.start - 1)
        place = mention.start - 1
        while self.word(place) in LINKS:
            place -= 1
        is_of_us = self.words[mention.end : mention.end + 2] == ["of", "us"] and "people" in slot.pointers
        is_introduced = self.word(place) in slot.pointers and self.word(place - 1) not in ("this", "last", "next")
        if is_of_us or is_introduced or self.word(mention.end) in slot.pointers:
            return 4
        if (before in DIRECTIONS and before in slot.wording) or (before in BEFORE_A_TIME and mention.kind == TIME):
            return 3
        return int(before == "for" and mention.kind != TIME)

    def _assigned(self, rivals: list[Mention], groups: list[list[Mention]]) -> Mention:
        """The slot that the words point to, or else the one asked about. A mere guess at the slot is doubtful."""
        start = rivals[0].start
        answered = {
            group[0].slot.name
            for group in groups
            if group is not rivals
            and len({one.slot.name for one in group}) == 1
            and MARKS.isdisjoint(self.words[min(start, group[0].start) : max(start, group[0].start)])
        }

        def claim(one: Mention) -> tuple[int, bool]:
            is_awaited = one.slot.name == self.context.asked and one.slot.name not in answered
            is_open = any((one.slot.name, value) not in self.context.denied for value in one.values)
            # As the 7 in "noon instead of 7".
            is_replaced = one.slot.name in answered and self.context.held.get(one.slot.name) in one.values
            return self._pointing(one) + 2 * is_awaited + is_replaced, is_open

        best = max(rivals, key=lambda one: (claim(one), one.kind != TIME, one.slot.name not in self.context.held))
        is_tied = any(one.slot is not best.slot and claim(one) == claim(best) for one in rivals)
        is_stray = not claim(best)[0] and best.slot.name != self.context.asked and self.word(start).isdigit()
        is_stray &= best.end == start + 1 and self.context.asked is not None
        return replace(best, sureness=Sureness.DOUBTFUL) if is_tied or is_stray else best


def _is_inside(mention: Mention, quantity: Quantity) -> bool:
    is_longer = quantity.end - quantity.start > mention.end - mention.start
    return is_longer and quantity.start <= mention.start and mention.end <= quantity.end


def _respelt(word: str) -> str:
    """The day or month that a word misspells, or the word."""
    if len(word) <= 5 or word in CALENDAR_WORDS:
        return word
    name = min(CALENDAR_WORDS, key=lambda name: OSA.distance(word, name))
    return name if word[0] == name[0] and OSA.distance(word, name) <= len(name) // 4 else word
