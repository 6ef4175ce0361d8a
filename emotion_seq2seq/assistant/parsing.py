"""A turn's words with their roles and clauses, and what those say about each mention of a value."""

import re
from collections.abc import Sequence
from itertools import takewhile

from .lexicon import (
    CORRECTION,
    FILLER,
    HEDGE,
    LOOSE,
    MARK,
    NEGATION,
    NO,
    QUESTION,
    QUIT,
    SHIFT,
    UNEXPLAINED,
    VALUE,
    WISHES,
    Lexicon,
)
from .mentions import Context, Mention, MentionFinder, Sureness
from .quantities import DATE, NUMBER, TIME
from .slots import LISTED, Slot

REACH = 4  # how many words before a value can bear on it
CLAUSE_OPENERS = frozenset({"but", "so", "because", "though"})
QUESTION_OPENERS = frozenset({"is", "am", "are", "do", "can", "could"})
ENQUIRY = re.compile(r"(is|isnt|are|arent|was|does|am i|do (i|we|you|u)) ")  # unlike "can I", it requests nothing


class ParsedTurn:
    """
    Attributes:
        words, roles, clauses: Each word, its role in the lexicon, and the number of its clause.
        is_plain: Every word is accounted for, and none asks or hedges.
    """

    def __init__(self, text: str, slots: Sequence[Slot], lexicon: Lexicon, context: Context, is_cut: bool) -> None:
        self.finder = MentionFinder(text, slots, lexicon, context)
        self.slots = slots
        self.context = context
        self.words = self.finder.words
        self.mentions = self.finder.find()
        self.roles = self._label()
        self.clauses = []
        clause = 0
        for place, word in enumerate(self.words):
            clause += word in CLAUSE_OPENERS and self.roles[place] != NEGATION
            self.clauses.append(clause)
            clause += self.roles[place] == MARK
        self.is_question = any(self._asks(place) for place in range(len(self.words)))
        self.is_plain = not (is_cut or self.is_question or {UNEXPLAINED, HEDGE, QUESTION} & set(self.roles))
        self.used_negations: set[int] = set()

    def _label(self) -> list[str]:
        """The lexicon's roles, as this turn and this question change them."""
        taken = [place for one in self.mentions for place in range(one.start, one.end)]
        roles = self.finder.lexicon.label(self.words, taken)
        asked = self.context.asked
        topics = [slot for slot in self.slots if slot.name == asked] + [one.slot for one in self.mentions]
        echoes = {word for slot in topics for word in slot.wording} - {"you", "your"}
        echoes |= {word for slot in self.slots if asked is None for word in slot.pointers}
        for place, word in enumerate(self.words):
            is_apology = word == "sorry" and place > max(taken, default=-1)
            if is_apology or (roles[place] in (UNEXPLAINED, LOOSE) and word in echoes):
                roles[place] = FILLER
            elif roles[place] == LOOSE:
                roles[place] = UNEXPLAINED if taken else FILLER
            elif roles[place] == FILLER and asked is None and any((word,) in slot.phrases for slot in self.slots):
                roles[place] = UNEXPLAINED  # it may be meant as that value after all
        for match in re.finditer(f"(?:{NEGATION} )+(?:{FILLER} )*(?:{QUIT} )+", line := " ".join([*roles, ""])):
            start, length = line.count(" ", 0, match.start()), match[0].count(" ")
            roles[start : start + length] = [FILLER] * length  # "don't cancel" leaves everything as it is
        return roles

    def clause(self, place: int) -> list[int]:
        """The places of the words in that word's clause."""
        return [other for other, clause in enumerate(self.clauses) if clause == self.clauses[place]]

    def roles_in(self, place: int) -> set[str]:
        """The roles in that word's clause."""
        return {self.roles[other] for other in self.clause(place)}

    def _asks(self, place: int) -> bool:
        is_first = place == 0 or self.roles[place - 1] == MARK
        is_inverted = is_first and self.words[place] in QUESTION_OPENERS and self.roles[place] == FILLER
        return is_inverted or self.words[place] == "?"

    def is_enquiry(self, place: int) -> bool:
        """Whether that word's clause asks what is so, as in "are you open on Sunday"."""
        return bool(ENQUIRY.match(" ".join(self.words[other] for other in self.clause(place))))

    def is_shifted(self, place: int) -> bool:
        """Whether that word's clause has a word such as "later" or "more"."""
        return any(
            self.roles[other] == SHIFT and self.words[other] not in CLAUSE_OPENERS for other in self.clause(place)
        )

    def is_asked_about(self, mention: Mention) -> bool:
        """As in "what is v1?"."""
        before = [place for place in self.clause(mention.start) if mention.start - REACH <= place < mention.start]
        return any(self.roles[place] == QUESTION for place in before)

    def fit(self, mention: Mention) -> tuple[bool, bool, int, int]:
        """How well a mention fits as the answer, among others for the same slot."""
        before = self.words[max(mention.start - REACH, 0) : mention.start]
        pointers = len(mention.slot.pointers.intersection(before))
        unknown = [self.roles[place] for place in self.clause(mention.start)].count(UNEXPLAINED)
        is_conclusion = self.words[self.clause(mention.start)[0]] == "so"
        return bool(mention.values), is_conclusion, pointers, -unknown

    def is_denied(self, mention: Mention) -> bool:
        """A negation takes the next value and those joined to it or, with none after it, the one before."""
        clause = self.clause(mention.start)
        for place in reversed([place for place in clause if place < mention.start]):
            if self.roles[place] == NEGATION:
                self.used_negations.update(clause)
                return True
            is_joined = self.finder.word(place + 1) in ("or", "and") or self.roles[place + 1] == VALUE
            is_joined &= place + 1 != mention.start
            if self.roles[place] == CORRECTION or (self.roles[place] == VALUE and not is_joined):
                break
        return self._is_faulted(mention, until="and")

    def _is_faulted(self, mention: Mention, until: str | None = None) -> bool:
        """Whether the rest of its clause, up to that word, finds fault and has no other value to find it with."""
        later = [place for place in self.clause(mention.start) if place >= mention.end]
        near = takewhile(lambda place: self.words[place] != until, later)
        is_faulted = any(self.roles[place] == NEGATION or self.words[place] == "wrong" for place in near)
        return is_faulted and all(self.roles[place] != VALUE for place in later)

    def sureness(self, mention: Mention) -> Sureness:
        """How plainly the words around a mention give it. Call `is_denied` for every mention first."""
        around = self.roles_in(mention.start)
        later = set(self.roles[mention.end :])
        is_taken_back = bool(later & {NO, QUIT}) and VALUE not in later
        is_taken_back |= self._is_faulted(mention)  # "my dog is ill and won't eat" may or may not deny it
        after = self.roles[mention.end : mention.end + 1]
        counts_other = self.words[mention.end - 1].isdigit() and after == [UNEXPLAINED]
        is_shifted = self.is_shifted(mention.start)
        is_queried = self.finder.word(mention.end) == "?" and around <= {VALUE, MARK}
        is_queried |= self.is_enquiry(mention.start)
        if is_taken_back or is_queried or counts_other or is_shifted or HEDGE in around or self._is_aside(mention):
            return Sureness.DOUBTFUL
        if UNEXPLAINED in around and mention.slot.name != self.context.asked:
            neighbours = [one for one in self.mentions if self.clauses[one.start] == self.clauses[mention.start]]
            is_meant = self.finder.is_marked(mention) or (mention.kind != LISTED and len(neighbours) > 1)
            return Sureness.LIKELY if is_meant else Sureness.DOUBTFUL
        is_unasked = mention.kind == LISTED and mention.slot.name != self.context.asked
        if is_unasked and FILLER in around and not self.finder.is_marked(mention):  # "I am reading it"
            return Sureness.LIKELY
        has_loose_end = any(self._is_loose(place, mention) for place in range(len(self.words)))
        return Sureness.PLAIN if self.is_plain and not has_loose_end else Sureness.LIKELY

    def _is_aside(self, mention: Mention) -> bool:
        """Whether words that are harmless elsewhere make this kind of value something other than the answer."""
        places = [place for place in self.clause(mention.start) if self.roles[place] == FILLER]
        fillers = {self.words[place] for place in places}
        if mention.slot.is_state and fillers & WISHES and "say" not in fillers:  # "I want to be at v1"
            return True
        if mention.kind in (DATE, TIME):  # "it's 3pm now"
            return bool(fillers & {"now", "currently"})
        if mention.kind != NUMBER and not self.words[mention.start].isdigit():
            return False
        before = [self.words[place] for place in places if mention.start - 2 <= place < mention.start]
        is_of_speaker = before[-1:] == ["im"] or before == ["i", "am"]  # "I'm 40"
        is_of_speaker &= not (mention.slot.is_state and mention.slot.kind == NUMBER)
        is_headcount = before[-1:] == ["we"] or before == ["we", "are"]
        clause = " ".join(self.words[place] for place in self.clause(mention.start) if self.roles[place] != MARK)
        is_summand = bool(re.search(r"\b(and me|me and|and i$)\b", clause))  # "4 of us and me"
        return is_summand or is_of_speaker or (is_headcount and "people" not in mention.slot.pointers)

    def _is_loose(self, place: int, mention: Mention) -> bool:
        """Whether a known word has a part that this reading does not account for."""
        role = self.roles[place]
        if role == NEGATION:
            return place not in self.used_negations or self.clauses[place] == self.clauses[mention.start]
        if role == NO:  # "no Paris" may be either
            return place >= mention.end or self.clauses[place] == self.clauses[mention.start]
        if role == CORRECTION:
            return place >= mention.end and VALUE not in self.roles[place:]
        return role == QUIT or (role == SHIFT and (self.words[place] != "but" or place >= mention.end))

    def is_negated(self, place: int) -> bool:
        """Whether a negation comes before that word in its clause."""
        return any(self.roles[other] == NEGATION for other in self.clause(place) if other < place)
