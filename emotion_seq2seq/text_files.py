"""Reading a text file's lines."""

import sys
from collections.abc import Iterator
from pathlib import Path


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a UTF-8 file, or of standard input for `-`, with their line ends."""
    is_stdin = str(path) == "-"
    try:
        with open(sys.stdin.fileno() if is_stdin else path, encoding="utf-8-sig", closefd=not is_stdin) as file:
            for line in file:
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
