"""From a conversation's turns to examples. Every format comes through here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ..emotions import NON_EMOTION
from .cleaning import capitalise, clean, comparison_key, is_english
from .roles import ASSISTANTS, role_of
from .splits import draw_split, hash_keys
from .turns import Conversation, Turn, has_links

MAX_CHARACTERS = 1000
HISTORY_TURNS = 8
# A film is one long conversation; it is dealt to the splits in blocks of this many pairs.
PAIRS_PER_BLOCK = 50


class Example(NamedTuple):
    """A prepared pair's columns, and what places it.

    Attributes:
        draw: The hash of its conversation, by which it was dealt to `split`, unless that `is_named`.
    """

    message: str
    reply: str
    emotion: str | None
    source: str
    history: list[str]
    persona: str
    fitting: bool
    split: str
    is_named: bool
    draw: int
    fingerprint: int


@dataclass(slots=True)
class _Speech:
    """All that one speaker says in a row, cleaned.

    Attributes:
        last: The last of its turns.
        earlier: The usable texts that lead up to it, oldest first.
        fault: Why it cannot be used, if so.
    """

    text: str
    key: str
    is_english: bool
    emotion: str | None
    last: Turn
    earlier: list[str]
    fault: str | None


Exchange = tuple[_Speech, _Speech]


@dataclass
class ExampleMaker:
    """Makes the examples of one file, and counts what it reads and drops.

    Attributes:
        split: The one that the file is named after.
        in_english: Whether most of the file is.
    """

    source: str
    split: str | None = None
    in_english: bool = True
    min_words: int = 1
    both_sides: bool = False
    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)

    def examples(self, conversation: Conversation) -> Iterator[Example]:
        """An example for each turn that answers another speaker's."""
        persona = conversation.persona and clean(conversation.persona, english=False)
        source = conversation.source or self.source
        named = conversation.split or self.split
        for thread in self._threads(conversation.turns):
            last_split = None
            reach = HISTORY_TURNS
            for block in _blocks(thread):
                draw = _draw(block, conversation.dealt_by)
                split = named or draw_split(draw)
                if last_split not in (None, split):
                    reach = 0  # or a held-out pair would be trained on as history
                last_split = split
                for message, reply in block:
                    history = message.earlier[-reach:] if reach else []
                    reach += 1
                    if self._is_usable(message, reply, conversation.fault):
                        text = capitalise(reply.text) if reply.is_english else reply.text
                        columns = (message.text, text, reply.emotion, source, history, persona, reply.last.fitting)
                        yield Example(*columns, split, named is not None, draw, hash_keys([message.key, reply.key]))

    def _is_usable(self, message: _Speech, reply: _Speech, fault: str | None) -> bool:
        if not reply.last.is_reply:
            return False
        self.read += 1
        fault = fault or message.fault or reply.fault
        if not fault and min(message.text.count(" "), reply.text.count(" ")) + 1 < self.min_words:
            fault = f"with a turn under {self.min_words} words"
        is_users = reply.last.speaker is not None and role_of(reply.last) not in ASSISTANTS
        if is_users and role_of(message.last) in ASSISTANTS and not self.both_sides:
            fault = "in which a user answers an assistant (--both-sides keeps them)"
        if fault:
            self.dropped[fault] += 1
        return not fault

    def _threads(self, turns: Iterable[Turn]) -> Iterator[Iterator[Exchange]]:
        """Each speech with its answer: a thread for each turn that answers none, if there are links, or else one."""
        if not isinstance(turns, list) or not has_links(turns):
            yield self._in_sequence(turns)
            return
        ids = {turn.id for turn in turns if turn.id}
        answers: dict[str | None, list[Turn]] = defaultdict(list)
        for turn in sorted(turns, key=lambda turn: turn.id or ""):
            answers[turn.parent if turn.parent in ids and turn.parent != turn.id else None].append(turn)
        for root in answers.pop(None, []):
            yield self._by_links(root, answers)
        for circle in answers.values():
            self.dropped["turns whose links go round in a circle"] += len(circle)

    def _in_sequence(self, turns: Iterable[Turn]) -> Iterator[Exchange]:
        message = None
        count = 0
        for run in _runs(turns):
            speech = self._speech(run, message)
            count += 1
            if message is not None:
                yield message, speech
            message = speech
        if count == 1:
            self.dropped["turns that nobody answers"] += 1

    def _by_links(self, root: Turn, answers: dict[str | None, list[Turn]]) -> Iterator[Exchange]:
        waiting: list[tuple[_Speech | None, Turn]] = [(None, root)]
        while waiting:
            message, turn = waiting.pop()
            run = [turn]
            following = answers.pop(turn.id, [])
            while len(following) == 1 and _same_speaker(turn, following[0]):
                run += following
                following = answers.pop(run[-1].id, [])
            speech = self._speech(run, message)
            if message is not None:
                yield message, speech
            elif not following:
                self.dropped["turns that nobody answers"] += 1
            waiting += [(None if _same_speaker(turn, answer) else speech, answer) for answer in reversed(following)]

    def _speech(self, run: list[Turn], message: _Speech | None) -> _Speech:
        raw = " ".join([turn.text for turn in run])
        short = raw[: 2 * MAX_CHARACTERS]
        english = is_english(short, self.in_english)
        text = clean(short, english)
        fault = None
        if not text:
            fault = "with an empty turn"
        elif len(text) > MAX_CHARACTERS or len(raw) > len(short):
            fault = f"with a turn over {MAX_CHARACTERS:,} characters"
        earlier = [] if message is None or message.fault else [*message.earlier, message.text][-HISTORY_TURNS:]
        emotion = run[0].emotion if len(run) == 1 else _first_emotion(run)
        return _Speech(text, comparison_key(text), english, emotion, run[-1], earlier, fault)


def _same_speaker(one: Turn, other: Turn) -> bool:
    return one.speaker is not None and role_of(one) == role_of(other)


def _runs(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    run: list[Turn] = []
    for turn in turns:
        if run and not _same_speaker(run[-1], turn):
            yield run
            run = []
        run.append(turn)
    if run:
        yield run


def _first_emotion(run: list[Turn]) -> str | None:
    """The first emotion that shows in a speaker's turns."""
    labels = [turn.emotion for turn in run if turn.emotion]
    return min(labels, key=lambda label: label == NON_EMOTION, default=None)


def _blocks(exchanges: Iterator[Exchange]) -> Iterator[list[Exchange]]:
    while block := list(islice(exchanges, PAIRS_PER_BLOCK)):
        yield block


def _draw(block: list[Exchange], dealt_by: str | None) -> int:
    """From the texts alone, so that neither other files nor options that drop pairs can change it."""
    if dealt_by is not None:
        return hash_keys([comparison_key(dealt_by)])
    return hash_keys([block[0][0].key, *(reply.key for _, reply in block)])
