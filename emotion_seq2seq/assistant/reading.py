"""Reading a typed turn into acts."""

from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches

from .task import Slot, Task, words_of

MAX_CHARACTERS = 1000
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
PLACES = {word: index for index, word in enumerate(ORDINALS)} | {"1st": 0, "2nd": 1, "3rd": 2, "last": -1}
# "The second one" picks a value; "wait a second" and "the second time" do not.
AFTER_ORDINAL = {"one", "option", "choice", "please", "i", ",", ";", ".", "!", "?"}
NEGATIONS = {"not", "never", "isnt", "arent", "wasnt", "dont", "didnt", "except", "instead", "than"}
CORRECTIONS = {"actually", "mean", "meant", "correction", "rather"}
NEGATION_REACH = 3
CLAUSE_ENDS = {",", ";", ".", "!", "?", "but"}
DOUBTS = (("not", "sure"), ("dont", "know"), ("no", "idea"), ("no", "clue"), ("not", "know"), ("maybe",))
# These open many sentences, so they answer a question only where they are a whole clause.
WHOLE_CLAUSE_ONLY = {
    ("i", "am"),
    ("i", "am", "not"),
    ("im", "not"),
    ("y",),
    ("n",),
    ("sure",),
    ("ok",),
    ("okay",),
    ("no",),
}
SHORTEST_MISSPELT, LIKENESS = 5, 0.8


@dataclass
class Reading:
    """Values are indices, by the slot's index. `verdict` is a yes or a no."""

    answers: dict[int, int] = field(default_factory=dict)
    denials: list[tuple[int, int]] = field(default_factory=list)
    verdict: bool | None = None
    corrects: bool = False
    quits: bool = False


def read_turn(text: str, task: Task, current: int) -> Reading:
    """A word that could be a value of several slots is the current slot's. Two values for one slot are no answer."""
    words, reading = list(words_of(text[:MAX_CHARACTERS])), Reading()
    taken: set[int] = set()
    for index in sorted(range(len(task.slots)), key=lambda index: index != current):
        slot = task.slots[index]
        others = [other for other in task.slots if other is not slot]
        mentions = _named(words, slot, taken)
        if index == current:
            mentions = mentions or _picked(words, slot) or _misspelt(words, slot, others)
        else:
            mentions = [(start, value) for start, value in mentions if _is_own(value, slot, others, words[start])]
        denied = {value for start, value in mentions if _is_negated(words, start)}
        reading.denials += [(index, value) for value in sorted(denied)]
        if len(stated := {value for _, value in mentions} - denied) == 1:
            reading.answers[index] = stated.pop()
    rest = ["_" if place in taken else word for place, word in enumerate(words)]
    reading.quits = any(not _is_negated(rest, start) for start in _starts(rest, task.words["quit"]))
    if not _starts(rest, DOUBTS):
        said = {verdict: _starts(rest, task.words["yes" if verdict else "no"]) for verdict in (True, False)}
        verdicts = {verdict and not _is_negated(rest, start) for verdict, starts in said.items() for start in starts}
        reading.verdict = verdicts.pop() if len(verdicts) == 1 else None
    reading.corrects = reading.verdict is False or not CORRECTIONS.isdisjoint(rest)
    return reading


def _named(words: list[str], slot: Slot, taken: set[int]) -> list[tuple[int, int]]:
    """Where a value is named, and which. Longer names come first, so that "New York" is not also "York"."""
    places = [place for place, word in enumerate(words) if word not in ",;.!?"]
    found = []
    for length in sorted(set(map(len, slot.phrases)), reverse=True):
        for start in range(len(places) - length + 1):
            span = places[start : start + length]
            value = slot.phrases.get(tuple(words[place] for place in span))
            if value is not None and taken.isdisjoint(span):
                found.append((span[0], value))
                taken.update(span)
    return found


def _is_own(value: int, slot: Slot, others: list[Slot], first_word: str) -> bool:
    """Whether a value given unasked is plainly this slot's: no other has it, and it is no stray number or letter."""
    names = {phrase for phrase, index in slot.phrases.items() if index == value}
    return len(first_word) > 2 and not first_word.isdigit() and all(names.isdisjoint(other.phrases) for other in others)


def _picked(words: list[str], slot: Slot) -> list[tuple[int, int]]:
    count = len(slot.values)
    return [
        (place, PLACES[word] % count)
        for place, (before, word, after) in enumerate(zip([".", *words], words, [*words[1:], "."], strict=False))
        if PLACES.get(word, count) < count and after in AFTER_ORDINAL and before not in ("a", "one", "at")
    ]


def _misspelt(words: list[str], slot: Slot, others: list[Slot]) -> list[tuple[int, int]]:
    names = {phrase[0]: value for phrase, value in slot.phrases.items() if len(phrase) == 1 and phrase[0].isalpha()}
    return [
        (place, names[match])
        for place, word in enumerate(words)
        if len(word) >= SHORTEST_MISSPELT and all((word,) not in other.phrases for other in others)
        for match in get_close_matches(word, [name for name in names if name[0] == word[0]], 1, LIKENESS)
    ]


def _starts(words: list[str], phrases: Collection[tuple[str, ...]]) -> list[int]:
    padded = [".", *words, "."]
    return [
        start
        for phrase in phrases
        for start in range(len(words) - len(phrase) + 1)
        if tuple(words[start : start + len(phrase)]) == phrase
        and (phrase not in WHOLE_CLAUSE_ONLY or _is_clause(padded[start], padded[start + len(phrase) + 1], phrase))
    ]


def _is_clause(before: str, after: str, phrase: tuple[str, ...]) -> bool:
    if phrase == ("no",):  # "no it isn't" is an answer, and "there is no light" is not
        return before in CLAUSE_ENDS or (after in CLAUSE_ENDS and before != "oh")
    return before in CLAUSE_ENDS and after in CLAUSE_ENDS


def _is_negated(words: list[str], start: int) -> bool:
    for place in range(start - 1, max(start - NEGATION_REACH, 0) - 1, -1):
        if words[place] in CLAUSE_ENDS:
            break
        if words[place] in NEGATIONS:
            return tuple(words[place : place + 2]) not in DOUBTS
    return False
