"""Reading a text file's lines, and showing them safely."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, or of standard input for `-`, with their line ends."""
    is_stdin = str(path) == "-"
    # Unbuffered, or a thread that waits on standard input holds a lock that Python needs in order to exit.
    with open(sys.stdin.fileno() if is_stdin else path, "rb", 0 if is_stdin else -1, closefd=not is_stdin) as file:
        yield from decode_lines(file, "standard input" if is_stdin else str(path), encoding)


def decode_lines(file: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """UTF-8 unless `encoding` says otherwise; nothing is guessed."""
    try:
        for line in io.TextIOWrapper(file, encoding or "utf-8-sig"):
            if "\0" in line:
                raise UnicodeError
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        advice = "save it as UTF-8, or name its encoding with --encoding (Windows has cp1252 and utf-16)"
        raise ValueError(f"{name} is not {encoding or 'UTF-8'} text; {advice}") from error


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
