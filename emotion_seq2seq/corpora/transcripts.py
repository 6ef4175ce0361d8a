"""Conversations from text files: plain lines, lines that name their speakers, chat exports and numbered lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise

from .files import HEAD_LINES, DataFile
from .roles import as_chat
from .turns import ASSISTANT, USER, Conversation, Turn

_NAME = r"[^\W\d_][\w.'#-]{0,24}(?: [\w.'#-]{1,20}){0,2}"
_SPEAKER = re.compile(
    rf"\s*(?:<(?P<nick>[^<>\s]{{1,30}})>|\**(?P<name>{_NAME})\**(?: \([^()]{{1,40}}\))?\s?[:：](?![\d/()])\**)"
)
_DATE = r"\d{1,4}[/.-] ?\d\d?[/.-] ?\d{1,4}\.?"
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.? ?[Mm]\b\.?)?"
_STAMP = re.compile(
    rf"\u200e?(?:[\[(](?:{_DATE},?\s)?{_TIME}[])]|{_DATE},?[\sT]{_TIME}|\d\d:\d\d(?::\d\d)?(?= <))(?: [-–])?\s"
)
_SENDER = re.compile(r"\s*(?:<(?P<nick>[^<>]{1,30})>|(?P<name>[^:\"“]{1,50}):(?=\s))\s*")
# WhatsApp's stand-ins for what an export lacks. On iOS they begin with a direction mark.
_NO_TEXT = re.compile(r"\u200e.*|<[^<>]*>|.*\(file attached\)|(This message was|You) deleted( this message)?\.?|null")
_EDITED = re.compile(r"\u200e?<This message was edited>")
_DIRECTION = re.compile(r"\s*(\[[^][]*\]|\([^()]*\))\s*")
_NUMBERED = re.compile(r"(\d{1,6})[ \xa0](.*)")


def read_plain_lines(file: DataFile) -> Iterator[Conversation]:
    """A turn per line; a blank line ends a conversation."""
    return (Conversation(map(Turn, lines)) for lines in _paragraphs(file.lines()))


def has_speakers(head: list[str]) -> bool:
    """Whether lines begin with who says them: all do, or half of them, with a name that recurs."""
    lines = [line for line in head if not _DIRECTION.fullmatch(line)]
    names = [_name(match) for match in map(_SPEAKER.match, lines) if match]
    recurs = len(set(names)) < len(names)
    return len(set(names)) > 1 and (len(names) == len(lines) or (recurs and 2 * len(names) >= len(lines) - 1))


def read_speakers(file: DataFile) -> Iterator[Conversation]:
    """`Name: text`. A line without a name goes on with the turn before, unless it is a stage direction."""
    opening = list(islice(file.lines(), 2 * HEAD_LINES))
    # Where every turn is a paragraph of its own, a blank line cannot be the end.
    is_spaced = all(sum(bool(_SPEAKER.match(line)) for line in lines) < 2 for lines in _paragraphs(opening))
    for lines in [file.lines()] if is_spaced else _paragraphs(file.lines()):
        turns: list[Turn] = []
        for line in filter(str.strip, lines):
            match = _SPEAKER.match(line)
            if match:
                turns.append(Turn(line[match.end() :], _name(match)))
            elif turns and not _DIRECTION.fullmatch(line):
                turns.append(Turn(line, turns[-1].speaker))
        yield as_chat(turns)


def is_chat_export(head: list[str]) -> bool:
    """Whether lines begin with a time and a sender, as WhatsApp's and IRC's do."""
    stamps = [stamp for stamp in map(_STAMP.match, head) if stamp]
    messages = sum(bool(_SENDER.match(stamp.string, stamp.end())) for stamp in stamps)
    return messages > 1 or (messages == 1 and bool(_STAMP.match(head[0])))


def read_chat_export(file: DataFile) -> Iterator[Conversation]:
    """One conversation. A line without a time goes on with the message before; one without a sender is a notice."""

    def turns() -> Iterator[Turn]:
        speaker = None
        for line in file.lines():
            stamp = _STAMP.match(line)
            if stamp:
                sender = _SENDER.match(line, stamp.end())
                speaker = _name(sender) if sender else None
                line = line[sender.end() :] if sender else ""
            text = _EDITED.sub("", line).strip()
            if speaker:
                yield Turn("" if _NO_TEXT.fullmatch(text) else text, speaker)

    yield Conversation(turns())


def is_numbered(head: list[str]) -> bool:
    """Whether lines count up from 1 and hold exchanges, as in ParlAI's and bAbI's files."""
    numbers = [int(match[1]) if match else 0 for match in map(_NUMBERED.match, head)]
    breaks = sum(after not in (1, before + 1) for before, after in pairwise(numbers))
    counts_up = numbers[0] == 1 and 2 * breaks < len(numbers)
    return counts_up and any("\t" in line or "persona:" in line for line in head)


def read_numbered(file: DataFile) -> Iterator[Conversation]:
    """A number, a message, a tab and its reply; further cells, and lines without a tab, are not speech."""
    turns: list[Turn] = []
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        match = _NUMBERED.match(line)
        if not match:
            raise ValueError(f"{file}, line {number}: expected a number first, as on the lines above")
        if match[1] == "1":
            yield Conversation(turns)
            turns = []
        cells = re.sub("__SILENCE__|<SILENCE>", "", match[2]).split("\t")
        if len(cells) > 1:
            turns += [Turn(cells[0], USER), Turn(cells[1], ASSISTANT)]
    yield Conversation(turns)


def _paragraphs(lines: Iterable[str]) -> Iterator[Iterator[str]]:
    return (group for has_text, group in groupby(lines, key=lambda line: bool(line.strip())) if has_text)


def _name(match: re.Match[str]) -> str:
    return match["nick"] or match["name"]
