"""Where `reply` and `tag` write, and in which format."""

import argparse
import csv
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Write = Callable[[list[Row], list[str]], None]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def add_options(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="write JSON Lines")
    formats.add_argument("--csv", action="store_true", help="write CSV")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file; .csv and .jsonl set the format")


def check_target(options: argparse.Namespace) -> None:
    if options.out and options.out.exists():
        raise FileExistsError(f"{options.out} already exists; choose another --out")


@contextmanager
def writer(options: argparse.Namespace, flags: Sequence[str]) -> Iterator[Write]:
    """A function that takes rows, and the same as lines for a person, and writes one of the two at once.

    `flags` are keys that only some rows have. A table has a last column for each.
    """
    ending = options.out.suffix.lower() if options.out and not (options.json or options.csv) else ""
    as_csv, as_json = options.csv or ending == ".csv", options.json or ending in (".json", ".jsonl")
    # Excel reads a file as UTF-8 only if it has the byte-order mark.
    encoding = "utf-8-sig" if as_csv else "utf-8"
    with options.out.open("x", encoding=encoding, newline="") if options.out else nullcontext(sys.stdout) as file:
        table, has_header = csv.writer(file, lineterminator="\n"), False

        def write(rows: list[Row], lines: list[str]) -> None:
            nonlocal has_header
            if as_csv:
                cells = [_cells(row, flags) for row in rows]
                if rows and not has_header:
                    table.writerow(map(_as_text, cells[0]))
                    has_header = True
                table.writerows(map(_as_text, row.values()) for row in cells)
            else:
                file.writelines(f"{line}\n" for line in (map(json.dumps, rows) if as_json else lines))
            file.flush()

        yield write


def _cells(row: Row, flags: Sequence[str]) -> Row:
    """The row with `scores` spread out, and with every flag."""
    plain = {name: value for name, value in row.items() if name != "scores" and name not in flags}
    return plain | row.get("scores", {}) | {flag: row.get(flag, "") for flag in flags}


def _as_text(cell: Any) -> Any:
    """A spreadsheet shows what follows an apostrophe as text. A conversation is written as JSON."""
    if isinstance(cell, list):
        return json.dumps(cell, ensure_ascii=False)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
