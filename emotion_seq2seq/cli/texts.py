"""The texts that a command is given: an argument, a file, a table's column or standard input."""

import argparse
import queue
import threading
from collections.abc import Iterator
from itertools import chain, islice

from ..text_files import read_lines
from .options import read_options

LINES_PER_BATCH = 1024
TEXT_COLUMNS = ("message", "text", "prompt", "input", "sentence", "utterance", "content")


def text_batches(options: argparse.Namespace) -> Iterator[list[str]]:
    """A file's first batch is read at once, so that a fault in it is told before a model loads."""
    if options.input == "-":
        return _as_they_come(read_texts(options))
    texts = read_texts(options) if options.input is not None else iter([checked(options.text)])
    batches = iter(lambda: list(islice(texts, LINES_PER_BATCH)), [])
    return chain(list(islice(batches, 1)), batches)


def checked(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is empty")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError("the text is not valid UTF-8") from error
    return text


def read_texts(options: argparse.Namespace) -> Iterator[str]:
    """A text for each line of `--input`, blank ones too, or for each row if it is a table."""
    from ..corpora.files import TABLES, local_file
    from ..corpora.tables import cell_text, pick_column, read_rows

    if options.input == "-":
        yield from (line.rstrip("\n") for line in read_lines("-", options.encoding))
        return
    file = local_file(options.input, read_options(options))
    if file.suffix not in TABLES:
        yield from (line.rstrip("\n") for line in file.lines())
        return
    role = "text" if "text" in file.options.columns else "message"
    for place, row in read_rows(file, TEXT_COLUMNS):
        if (column := pick_column(row, role, TEXT_COLUMNS, place)) is None:
            raise ValueError(f"{place}: no column message or text among {', '.join(row)}; give --columns text=NAME")
        yield cell_text(row[column], place)


def _as_they_come(texts: Iterator[str]) -> Iterator[list[str]]:
    """Batches of what has arrived so far: a program may wait for one answer before it writes its next line."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(2 * LINES_PER_BATCH)

    def read() -> None:
        try:
            for text in texts:
                arrived.put(text)
            arrived.put(None)
        except (OSError, ValueError) as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [arrived.get(), *(arrived.get() for _ in range(min(arrived.qsize(), LINES_PER_BATCH)))]
        if batch := [item for item in items if isinstance(item, str)]:
            yield batch
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return
