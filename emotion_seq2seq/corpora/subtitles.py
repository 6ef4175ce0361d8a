"""Conversations from subtitles. Each format gives cues, and one reader makes turns of them."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree

import pysubs2
from pysubs2.time import TIMESTAMP, timestamp_to_ms

from ..text_files import printable
from .files import DataFile
from .turns import Conversation, Turn

LONGEST_PAUSE = 5000  # milliseconds; a longer silence ends a conversation
MOST_ROLLING_LINES = 4

_WORD_TIME = re.compile(r"<[\d:]+\.\d+>")
_TAG = re.compile(r"<(?!v[ .])/?[a-zA-Z][^<>]*>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? ?([^<>]*)>")
_NAME = re.compile(r"([A-Z][A-Z .]{1,30}):(?= |$)")
_SOUND = re.compile(r"\[[^][]*\]|[♪♫].*")
_ASIDE = re.compile(r"^\([^()]*\)")
_NEW_SPEAKER = re.compile(r"(?:>>+|[-–—](?!\d))\s*")
_SPEAKER_WITHIN = re.compile(r"(?<!>)(?=>>)|(?=<v[ .])|(?<=[.!?]) (?=[-–—] ?[A-Z])")
_SENTENCE_END = re.compile(r"(?<!\.\.)[.!?。！？؟।][\"')”」]*$")
_DOTS = ". …"


class Cue(NamedTuple):
    """Lines that are shown together, from `start` to `end` in milliseconds."""

    start: int
    end: int
    lines: tuple[str, ...]
    speaker: str | None = None


class _Line(NamedTuple):
    speech: str
    speaker: str | None
    is_marked: bool  # as another speaker's, by a dash or chevrons


def read_subtitles(file: DataFile) -> Iterator[Conversation]:
    """SubRip, WebVTT, SubStation or a film of OPUS."""
    cues = _opus_cues(file) if file.suffix == ".xml" else _timed_cues(file)
    return _conversations(_unrolled(cues))


def _timed_cues(file: DataFile) -> list[Cue]:
    text = _WORD_TIME.sub("", "".join(file.lines()))  # pysubs2 would take two of them in a line for a cue's times
    try:
        events = pysubs2.SSAFile.from_string(text, file.suffix[1:], keep_html_tags=True).get_text_events()
    except (pysubs2.Pysubs2Error, ValueError, LookupError) as error:
        raise ValueError(f"{file} is not a valid subtitle file: {printable(str(error))}") from error
    if not events:
        raise ValueError(f"{file} has no subtitle with a time, such as 00:00:01,000 --> 00:00:02,000")
    cues = (Cue(one.start, one.end, _cue_lines(one.plaintext, file.suffix), one.name or None) for one in events)
    return sorted(dict.fromkeys(cues), key=lambda cue: cue.start)  # SubStation repeats a line for each layer


def _cue_lines(text: str, suffix: str) -> tuple[str, ...]:
    """pysubs2 gives all that stands between two times, with the notes, names and numbers before the next cue."""
    first, *others = re.split(r"\n[ \t]*\n", text.strip())
    if suffix == ".vtt":
        kept = [] if first.startswith("NOTE") else [first]
    else:
        kept = [first, *(paragraph for paragraph in others if not paragraph.strip().isdecimal())]
    lines = html.unescape(_TAG.sub("", "\n".join(kept))).split("\n")
    return tuple(filter(None, map(str.strip, lines)))


def _opus_cues(file: DataFile) -> list[Cue]:
    """A sentence is in each `s` element, and marks in or between sentences tell when cues start and end."""
    try:
        with file.open() as opened:
            sentences = ElementTree.parse(opened).iter("s")
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{file} is not whole XML: {error}") from error
    cues = []
    now = 0
    is_between_cues = False
    for sentence in sentences:
        stamps = [(TIMESTAMP.match(mark.get("value", "")), mark.get("id", "")) for mark in sentence.iter("time")]
        marks = [(timestamp_to_ms(stamp.groups()), name.endswith("E")) for stamp, name in stamps if stamp]
        start = marks[0][0] if marks and is_between_cues else now
        if marks:
            now, is_between_cues = marks[-1]
        cues.append(Cue(start, now, (" ".join(" ".join(sentence.itertext()).split()),)))
    return cues


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Live captions roll up: each cue begins with the last lines of the one before."""
    repeats = [_repeated_lines(before, cue) for before, cue in pairwise(cues)]
    rolling = sum(0 < count < len(cue.lines) for count, cue in zip(repeats, cues[1:], strict=True))
    if not rolling or 5 * rolling < len(repeats):
        return cues
    return [cue._replace(lines=cue.lines[count:]) for count, cue in zip([0, *repeats], cues, strict=True)]


def _repeated_lines(before: Cue, cue: Cue) -> int:
    counts = range(min(len(before.lines), len(cue.lines), MOST_ROLLING_LINES), 0, -1)
    return next((count for count in counts if cue.lines[:count] == before.lines[-count:]), 0)


def _conversations(cues: list[Cue]) -> Iterator[Conversation]:
    """A turn is a cue, or one speaker's part of it, joined to the cue before if it goes on with its sentence."""
    spoken = [(cue, lines) for cue in cues if (lines := list(_spoken_lines(cue)))]
    is_punctuated = 3 * sum(bool(_SENTENCE_END.search(lines[-1].speech)) for _, lines in spoken) >= len(spoken)
    has_case = any(line.speech != line.speech.upper() for _, lines in spoken for line in lines)
    turns: list[tuple[str | None, list[str]]] = []
    last_end = 0
    for cue, lines in spoken:
        if turns and cue.start - last_end > LONGEST_PAUSE:
            yield _conversation(turns)
            turns = []
        last_end = max(last_end, cue.end)
        for index, line in enumerate(lines):
            speaker, parts = turns[-1] if turns else (None, [])
            may_go_on = parts and not line.is_marked and line.speaker in (None, speaker)
            if may_go_on and index:
                parts.append(line.speech)
            elif may_go_on and _goes_on(parts[-1], line.speech, is_punctuated, has_case):
                parts[-1] = parts[-1].rstrip(_DOTS)
                parts.append(line.speech.lstrip(_DOTS))
            else:
                turns.append((line.speaker, [line.speech]))
    yield _conversation(turns)


def _conversation(turns: list[tuple[str | None, list[str]]]) -> Conversation:
    return Conversation([Turn(" ".join(parts), speaker) for speaker, parts in turns])


def _spoken_lines(cue: Cue) -> Iterator[_Line]:
    """Without sounds, songs and the marks of who speaks. A mark on a line without speech holds for the next."""
    speaker = cue.speaker
    is_marked = False
    text = _SPEAKER_WITHIN.sub("\n", _SOUND.sub("", "\n".join(cue.lines)))
    for line in map(str.strip, text.split("\n")):
        if voice := _VOICE.match(line):
            speaker = voice[1].strip() or None
            line = line[voice.end() :].lstrip()
        if mark := _NEW_SPEAKER.match(line):
            speaker = speaker if voice else None
            is_marked = True
            line = line[mark.end() :]
        if name := _NAME.match(line):
            speaker = name[1]
            line = line[name.end() :]
        speech = _ASIDE.sub("", line.strip()).strip()
        if speech:
            yield _Line(speech, speaker, is_marked)
            is_marked = False


def _goes_on(before: str, speech: str, is_punctuated: bool, has_case: bool) -> bool:
    """Whether a cue finishes the sentence of the one before. Without letter case, only punctuation can tell."""
    if _SENTENCE_END.search(before):
        return False
    start = speech.lstrip(_DOTS)
    if start[:1].islower() or before.endswith((",", "，", "、", "،")):
        return True
    is_caseless = start[:1].isalpha() and not (has_case and start[0].isupper())
    return is_punctuated and before[-1:].isalpha() and (is_caseless or start.startswith(("I ", "I'")))
