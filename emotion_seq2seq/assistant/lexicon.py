"""The roles of the words around a value, from `english.toml`."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .words import MARKS, Phrase, phrase_of

YES, NO, QUIT, NEGATION, CORRECTION = "yes", "no", "quit", "negation", "correction"
HEDGE, SHIFT, QUESTION, FILLER = "hedge", "shift", "question", "filler"
LOOSE, MARK, VALUE, UNEXPLAINED = "loose", "mark", "value", "unexplained"
# These open many sentences, so they answer a question only where they are a whole clause.
WHOLE_CLAUSE_ONLY = frozenset(
    map(phrase_of, ["i am", "it is", "we are", "i did", "i am not", "im not", "y", "n", "k", "stop"])
)


def _phrases(listed: str) -> list[Phrase]:
    return [phrase_of(text) for text in listed.split(",") if text.strip()]


_ENGLISH = tomllib.loads(Path(__file__).with_name("english.toml").read_text(encoding="utf-8"))
POINTERS = {kind: frozenset(phrase_of(listed)) for kind, listed in _ENGLISH.pop("pointers").items()}
UNITS, WISHES, CHATTER = (
    frozenset(_ENGLISH.pop(name).replace(",", " ").split()) for name in ("unit", "wish", "chatter")
)
PHRASES = {role: _phrases(listed) for role, listed in _ENGLISH.items()}


class Lexicon:
    """English, with a task's own lists in place of those for yes, no or quit."""

    def __init__(self, replaced: Mapping[str, Iterable[Phrase]] | None = None) -> None:
        replaced = replaced or {}
        self.roles = {phrase: role for role, phrases in PHRASES.items() if role not in replaced for phrase in phrases}
        self.roles |= {phrase: role for role, phrases in replaced.items() for phrase in phrases}
        self.longest = max(map(len, self.roles))

    def label(self, words: Sequence[str], taken: Iterable[int] = ()) -> list[str]:
        """Each word's role. The words at the places `taken` name values."""
        roles = [MARK if word in MARKS else UNEXPLAINED for word in words]
        for place in taken:
            roles[place] = VALUE
        for length in range(self.longest, 0, -1):
            for start in range(len(words) - length + 1):
                end = start + length
                phrase = tuple(words[start:end])
                if phrase not in self.roles or set(roles[start:end]) != {UNEXPLAINED}:
                    continue
                is_clause = MARKS.issuperset([*words[max(start - 1, 0) : start], *words[end : end + 1]])
                if is_clause or phrase not in WHOLE_CLAUSE_ONLY:
                    roles[start:end] = [self.roles[phrase]] * length
        return roles

    def knows(self, words: Sequence[str]) -> bool:
        """Whether these are ordinary words, which may be typed without meaning a value of that name."""
        return UNEXPLAINED not in self.label(words)
