"""The texts that a command is given: an argument, a file, a table's column or standard input."""

import argparse
import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import overload

from ..text_files import read_lines
from .options import read_options

LINES_PER_BATCH = 1024

Message = str | list[dict[str, str]]


@overload
def text_batches(options: argparse.Namespace) -> Iterator[list[str]]: ...
@overload
def text_batches(options: argparse.Namespace, *, conversations: bool) -> Iterator[list[Message]]: ...
def text_batches(options: argparse.Namespace, *, conversations: bool = False) -> Iterator[Sequence[Message]]:
    """A file's first batch is read at once, so that a fault in it is told before a model loads."""
    if options.input is None:
        return iter([[checked(options.text)]])
    if options.input == "-" and not options.columns:
        return _as_they_come(read_texts(options))
    texts = read_texts(options, conversations=conversations)
    batches = iter(lambda: list(islice(texts, LINES_PER_BATCH)), [])
    return chain(list(islice(batches, 1)), batches)


def checked(text: str) -> str:
    """A typed text, unless it is empty or has bytes that are no characters."""
    if not text.strip():
        raise ValueError("the text is empty")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError("the text is not valid UTF-8") from error
    return text


@overload
def read_texts(options: argparse.Namespace) -> Iterator[str]: ...
@overload
def read_texts(options: argparse.Namespace, *, conversations: bool) -> Iterator[Message]: ...
def read_texts(options: argparse.Namespace, *, conversations: bool = False) -> Iterator[Message]:
    """A text for each line of `--input`, blank ones too, or for each row if it is a table.

    With `conversations`, a row that has chat messages in a `messages` column gives them in place of a text.
    """
    from ..corpora.files import TABLES, DataFile, local_file
    from ..corpora.messages import read_messages

    if options.input == "-" and not options.columns:
        yield from (line.rstrip("\n") for line in read_lines("-", options.encoding))
        return
    if options.input == "-":
        content = sys.stdin.buffer.read()  # a table's layout is told from more than one pass over it
        file = DataFile("standard input", PurePosixPath("input.txt"), read_options(options), content=content)
    else:
        file = local_file(options.input, read_options(options))
    if file.suffix in TABLES or options.columns:
        yield from read_messages(file, conversations)
    else:
        yield from (line.rstrip("\n") for line in file.lines())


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
