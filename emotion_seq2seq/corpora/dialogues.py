"""Choosing the reader for a file of dialogues."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from . import distributions, subtitles
from .conversation import Conversation, in_pieces
from .dialogue_tables import read_table
from .files import TABLES, DataFile

_HEADER = re.compile(r"\W*message\W*[,;\t]\W*reply\b", re.IGNORECASE)


def dialogue_files(files: list[DataFile]) -> list[DataFile]:
    """Without those that only accompany another."""
    opus = [file for file in files if file.is_opus and "-" in file.plain.stem]
    if len({file.plain.with_suffix("") for file in opus}) < len(opus):
        raise ValueError(f"{opus[0]} and {opus[1]} are two languages of one corpus; give the file of one")
    return [file for file in files if not distributions.COMPANIONS.fullmatch(file.plain.name)] or files[:1]


def read_conversations(file: DataFile) -> Iterator[Conversation]:
    if file.suffix in TABLES:
        return read_table(file)
    if file.suffix in (".srt", ".vtt"):
        return subtitles.read_subtitles(file)
    if file.suffix == ".xml":
        return subtitles.read_opus_xml(file)
    if file.is_opus and (ids := file.beside(f"{file.plain.stem}.ids")):
        return subtitles.read_opus_lines(file, ids)
    if file.plain.name in ("movie_lines.txt", "movie_conversations.txt"):
        return distributions.read_cornell(file)
    head = list(islice(filter(str.strip, file.lines()), 20))
    if not head:
        return iter(())
    if distributions.CORNELL_MARK in head[0]:
        return distributions.read_cornell(file)
    if distributions.DAILYDIALOG_MARK in head[0]:
        return distributions.read_dailydialog(file)
    if distributions.ID_PAIR.fullmatch(head[0]):
        return distributions.read_id_pairs(file)
    if file.options.columns or _HEADER.match(head[0]):
        return read_table(file)
    if all("\t" in line.strip() for line in head):
        raise ValueError(f"{file} has a tab in every line; if it is a table, give --columns message=1,reply=2")
    return _plain_lines(file)


def _plain_lines(file: DataFile) -> Iterator[Conversation]:
    """A turn per line; a blank line ends a conversation."""
    for has_text, lines in groupby(file.lines(), key=lambda line: not line.isspace()):
        if has_text:
            yield from in_pieces(lines)
