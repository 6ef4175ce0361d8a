"""Conversations from SubRip, WebVTT and OPUS subtitles."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from xml.etree import ElementTree

import pysubs2
import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from .conversation import Conversation, in_pieces
from .files import DataFile

LONGEST_PAUSE = 5.0  # seconds; a longer silence ends a conversation
_NOT_SPEECH = re.compile(r"\[[^\]]*\]|^\([^)]*\)|[♪♫].*|^[A-Z][A-Z .]+:(?= )")
_NEW_SPEAKER = re.compile(r"^\s*[-–—]\s*(?!\d)")
_SENTENCE_END = re.compile(r"(?<!\.\.)[.!?。！？؟।][\"')”]*$")

Cue = tuple[float, float, str]  # start, end, text


def read_subtitles(file: DataFile) -> Iterator[Conversation]:
    text = "".join(file.lines()).lstrip()
    try:
        cues = list(_webvtt_cues(text) if file.suffix == ".vtt" else _subrip_cues(text))
    except (MalformedCaptionError, MalformedFileError, pysubs2.Pysubs2Error) as error:
        raise ValueError(f"{file} is not a valid subtitle file: {error}") from error
    if not cues:
        raise ValueError(f"{file} has no subtitle with a time, such as 00:00:01,000 --> 00:00:02,000")
    return _conversations(sorted(cues, key=lambda cue: cue[0]))


def _subrip_cues(text: str) -> Iterator[Cue]:
    return ((cue.start / 1000, cue.end / 1000, cue.plaintext) for cue in pysubs2.SSAFile.from_string(text, "srt"))


def _webvtt_cues(text: str) -> Iterator[Cue]:
    for cue in webvtt.from_string(text).captions:
        # A voice tag marks a change of speaker, as a dash does.
        lines = re.sub(r"<[^>]*>", "", re.sub(r"<v[ .][^>]*>", "\n- ", cue.raw_text))
        yield cue.start_in_seconds, cue.end_in_seconds, html.unescape(lines)


def _conversations(cues: Iterable[Cue]) -> Iterator[Conversation]:
    """A turn is a cue, or one speaker's part of it, joined to the cue before if it goes on with its sentence."""
    turns: list[str] = []
    last_end = -float("inf")
    for start, end, text in cues:
        is_first = True
        for line in text.split("\n"):
            if not (speech := _NOT_SPEECH.sub("", _NEW_SPEAKER.sub("", line).strip()).strip()):
                continue
            if is_first and start - last_end > LONGEST_PAUSE and turns:
                yield Conversation(turns)
                turns = []
            goes_on = not is_first or (
                turns and not _SENTENCE_END.search(turns[-1]) and speech.lstrip(". …")[:1].islower()
            )
            if goes_on and not _NEW_SPEAKER.match(line):
                turns[-1] = f"{turns[-1].rstrip('.…')} {speech.lstrip('. …')}" if is_first else f"{turns[-1]} {speech}"
            else:
                turns.append(speech)
            is_first, last_end = False, end
    yield Conversation(turns)


def read_opus_lines(file: DataFile, ids: DataFile) -> Iterator[Conversation]:
    """A line of `ids` names both languages' films and sentence numbers; another film or a gap ends a conversation."""
    languages = file.plain.stem.rpartition(".")[2].split("-")
    side = int(file.plain.suffix[1:] == languages[-1])

    def numbered() -> Iterator[tuple[int, str]]:
        conversation, film, expected = 0, None, None
        for number, (line, names) in enumerate(zip_longest(file.lines(), ids.lines(), fillvalue=""), 1):
            fields = names.rstrip("\n").split("\t")
            if not line.strip() and not names.strip():
                continue
            if not line or len(fields) < 4:
                raise ValueError(f"{ids}, line {number}: it must have a line of four fields for each line of {file}")
            sentences = [int(one) for one in fields[2 + side].split() if one.isdecimal()] or [0]
            conversation += (fields[side], sentences[0]) != (film, expected)
            film, expected = fields[side], sentences[-1] + 1
            yield conversation, line

    for _, lines in groupby(numbered(), key=lambda pair: pair[0]):
        yield from in_pieces(line for _, line in lines)


def read_opus_xml(file: DataFile) -> Iterator[Conversation]:
    """One film, with a sentence in each `s` element."""
    try:
        with file.open() as opened:
            sentences = ElementTree.parse(opened).iter("s")
    except ElementTree.ParseError as error:
        raise ValueError(f"{file} is not whole XML: {error}") from error
    return in_pieces(" ".join(" ".join(sentence.itertext()).split()) for sentence in sentences)
