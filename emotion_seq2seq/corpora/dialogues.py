"""Choosing the reader for a file of dialogues."""

import re
from collections.abc import Iterator

from ..text_files import printable
from . import distributions, transcripts
from .columns import columns_named, listing
from .dialogue_tables import read_table
from .files import SUBTITLES, TABLES, DataFile, tell_passed_over
from .grids import DELIMITERS, split_line
from .layouts import KNOWN_NAMES
from .subtitles import read_subtitles
from .tables import is_json
from .turns import Conversation

_CUE_TIMES = re.compile(r"\s*[\d:]+[.,]\d+ *--> *[\d:]+")
_JSON_OBJECT = re.compile(r'\s*\[?\{\s*"[^"]+"\s*:')


def dialogue_files(files: list[DataFile]) -> list[DataFile]:
    """Without those that only accompany another."""
    opus = [file for file in files if file.is_opus and "-" in file.plain.stem]
    if len({file.plain.with_suffix("") for file in opus}) < len(opus):
        raise ValueError(f"{opus[0]} and {opus[1]} are two languages of one corpus; give the file of one")
    main = [file for file in files if not _is_companion(file)]
    if main:
        tell_passed_over(
            [file for file in files if _is_companion(file)], "no dialogues of its own; it accompanies another file"
        )
    return main or files[:1]


def read_conversations(file: DataFile) -> Iterator[Conversation]:
    """The conversations of a file in any format. Each one's turns must be read before the next is asked for."""
    try:
        if file.suffix in TABLES:
            yield from read_table(file)
        elif file.suffix in SUBTITLES:
            yield from read_subtitles(file)
        else:
            yield from _read_text(file)
    except RecursionError as error:
        raise ValueError(f"{file} is nested too deeply") from error


def _is_companion(file: DataFile) -> bool:
    if file.plain.name in distributions.CONVOKIT_COMPANIONS:
        return file.beside("utterances.jsonl") is not None
    return bool(distributions.COMPANIONS.fullmatch(file.plain.name))


def _read_text(file: DataFile) -> Iterator[Conversation]:
    if file.is_opus:
        ids = file.beside(f"{file.plain.stem}.ids")
        return distributions.read_opus_lines(file, ids) if ids else transcripts.read_plain_lines(file)
    if file.plain.name in ("movie_lines.txt", "movie_conversations.txt"):
        return distributions.read_cornell(file)
    head = file.head()
    if file.options.plain_lines or not head:
        return transcripts.read_plain_lines(file)
    if distributions.CORNELL_MARK in head[0]:
        return distributions.read_cornell(file)
    if distributions.DAILYDIALOG_MARK in head[0]:
        return distributions.read_dailydialog(file)
    if distributions.ID_PAIR.fullmatch(head[0]):
        return distributions.read_id_pairs(file)
    if file.options.columns or is_json(file) or any(map(_is_header, head[:3])):
        return read_table(file)
    if transcripts.is_numbered(head):
        return transcripts.read_numbered(file)
    if transcripts.is_chat_export(head):
        return transcripts.read_chat_export(file)
    if transcripts.has_speakers(head):
        return transcripts.read_speakers(file)
    _require_plain(file, head)
    return transcripts.read_plain_lines(file)


def _is_header(line: str) -> bool:
    return any(len(columns_named(split_line(line, delimiter), KNOWN_NAMES)) > 1 for delimiter in DELIMITERS)


def _require_plain(file: DataFile, head: list[str]) -> None:
    """Refuse lines that look like more than turns."""
    otherwise = "if each line is a turn, give --plain-lines"
    if any(map(_CUE_TIMES.match, head)):
        raise ValueError(f"{file} has subtitles' times; rename it to end in .srt or .vtt; {otherwise}")
    if any(map(_JSON_OBJECT.match, head)):
        raise ValueError(f"{file} has JSON after other lines; remove those; {otherwise}")
    rows = [line.rstrip("\n").split("\t") for line in head if "\t" in line.strip()]
    if 2 * len(rows) <= len(head):
        return
    where = "every line" if len(rows) == len(head) else "most lines"
    table = f"if it is a table, give --columns {_likely_columns(rows)} or the like"
    raise ValueError(f"{file} has a tab in {where}, and begins with {listing(rows[0])}; {table}; {otherwise}")


def _likely_columns(rows: list[list[str]]) -> str:
    """The first two columns of sentences, by name if the first row is one of names. Ids and labels have no spaces."""
    has_header = len(rows) > 1 and all(re.fullmatch(r"[^\W\d]\w*|", cell.strip()) for cell in rows[0])
    names = rows[0] if has_header else [str(number) for number in range(1, len(rows[0]) + 1)]
    columns = zip(names, zip(*rows[has_header:], strict=False), strict=False)
    sentences = [name.strip() for name, cells in columns if any(" " in cell.strip() for cell in cells)]
    if len(sentences) == 1 and sentences[0] != names[0] and len({row[0] for row in rows}) < len(rows):
        return printable(f"speaker={names[0]},text={sentences[0]}")
    if len(sentences) < 2:
        return "message=1,reply=2" if len(names) == 2 and not has_header else "message=NAME,reply=NAME"
    return printable(f"message={sentences[0]},reply={sentences[1]}")
