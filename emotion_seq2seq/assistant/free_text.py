"""The value of a text slot: what was typed, without the words that lead up to it or, for a name, surround it."""

import re

from .lexicon import CORRECTION, FILLER, LOOSE, MARK, NEGATION, NO, UNEXPLAINED, YES, Lexicon
from .slots import Slot
from .words import split_words

# A lead-in ends with one of these, so that "A quiet corner" keeps its first word.
LEAD_IN_ENDS = frozenset({"is", "its", "be", "under", "im", "am", "to", "mean", "meant", "said", "use", "put"})
LEAD_IN_WORDS = LEAD_IN_ENDS | {"call", "should", "spelt", "spelled", "down"}
LONGEST_TITLE = 3  # "Mrs."
_COURTESY = re.compile(r"(?:[\s,.!]+(?:please|pls|thanks|thank you|cheers))*[\s,.!?]*$", re.IGNORECASE)


class FreeText:
    """A turn, or a part of one, as the answer to a text slot."""

    def __init__(self, text: str, slot: Slot, lexicon: Lexicon) -> None:
        self.text = text
        self.slot = slot
        self.typed = split_words(text)
        self.words = [word.text for word in self.typed]
        self.roles = lexicon.label(self.words)
        for place, word in enumerate(self.words):
            if self.roles[place] == UNEXPLAINED and (word in slot.pointers or word in LEAD_IN_WORDS):
                self.roles[place] = FILLER
            elif word == "will" and slot.is_name and self._is_capital(place):
                self.roles[place] = UNEXPLAINED

    def values(self) -> list[str]:
        """What it may give, likeliest first. The last is all of it, so that any text can be given in the end."""
        names = self.names()
        if self.slot.is_name and not names and NEGATION in self.roles:
            return []
        values = [*names, self._after_lead_in(), " ".join(self.text.split())]
        return [value for value in dict.fromkeys(values) if value]

    def names(self) -> list[str]:
        """For a slot that is a name, the runs of unknown words that are not denied, likeliest first."""
        places = [place for place, role in enumerate(self.roles) if role == UNEXPLAINED and self.slot.is_name]
        capitals = [place for place in places if self._is_capital(place)]
        runs: list[range] = []
        for place in capitals or places:
            if runs and self._joins(runs[-1].stop, place):
                runs[-1] = range(runs[-1].start, place + 1)
            else:
                runs.append(range(place, place + 1))
        runs = [self._extended(run) for run in runs if not self._is_denied(run)]
        runs.sort(key=self._rank, reverse=True)
        return [self.text[self.typed[run.start].start : self.typed[run[-1]].end] for run in runs]

    def _is_capital(self, place: int) -> bool:
        return self.text[self.typed[place].start].isupper()

    def _joins(self, start: int, end: int) -> bool:
        """Whether the words between two parts belong to the name: "van der", or the stop of "Dr."."""
        is_title = self.words[start:end] == ["."] and len(self.words[start - 1]) <= LONGEST_TITLE
        return is_title or (end - start <= 2 and set(self.roles[start:end]) <= {UNEXPLAINED})

    def _extended(self, run: range) -> range:
        """With a known word that ends it, as in "Ann Best"."""
        is_part = run.stop < len(self.words) and self._is_capital(run.stop) and self.roles[run.stop] != MARK
        return range(run.start, run.stop + (is_part and self.words[run.stop] not in ("i", "im")))

    def _is_denied(self, run: range) -> bool:
        marks = [place for place, role in enumerate(self.roles[: run.start]) if role in (MARK, CORRECTION)]
        before = self.roles[max(marks, default=0) : run.start]
        after = self.roles[run.stop : run.stop + 2]
        return NEGATION in before or (
            after[:1] == [NEGATION] and self.words[run.stop] not in ("not", "rather", "instead")
        )

    def _rank(self, run: range) -> tuple[bool, bool, int]:
        """A corrected name comes first, then one that is more than a sentence's first word."""
        is_correction = bool({CORRECTION, NO} & set(self.roles[: run.start])) and self._is_capital(run.start)
        is_first = run.start == 0 or self.words[run.start - 1] in (".", "!", "?")
        is_opener = is_first and len(run) == 1 and self.roles[run.stop : run.stop + 1] not in ([], [MARK])
        return is_correction, not is_opener, -run.start

    def _after_lead_in(self) -> str:
        start = 0
        for place, (word, role) in enumerate(zip(self.words, self.roles, strict=True)):
            if role not in (FILLER, LOOSE, MARK, YES, NO, CORRECTION):
                break
            is_end = (role == MARK and place > 0) or word in LEAD_IN_ENDS
            if is_end and UNEXPLAINED in self.roles[place + 1 :]:
                start = self.typed[place].end
        return _COURTESY.sub("", " ".join(self.text[start:].split())).lstrip(",.:; ")
