"""Finding a corpus's files, and reading their lines and rows."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..text_files import read_lines

SUFFIXES = (".csv", ".jsonl", ".parquet", ".tsv", ".txt")
SPLITS = ("train", "validation", "test")
_SPLIT_ALIASES = {"dev": "validation", "val": "validation", "valid": "validation"}

Row = dict[str, Any]


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The given files, and those of a known kind under the given folders, each once."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        files = [path]
        if path.is_dir():
            files = sorted(
                file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts)
            )
        files = [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file()]
        if not files:
            raise ValueError(f"{path} is not a corpus: expected {', '.join(SUFFIXES)} files")
        found += files
    return list({file.resolve(): file for file in found}.values())


def read_rows(path: Path, columns: Iterable[str]) -> Iterator[tuple[str, Row]]:
    """A table's rows under lower-case column names, each with its place for error messages.

    A delimited file's header is its first row that names one of `columns`.
    """
    readers = {".parquet": _parquet_rows, ".jsonl": _json_rows}
    reader = readers.get(path.suffix.lower())
    for place, row in reader(path) if reader else _delimited_rows(path, set(columns)):
        yield f"{path}, {place}", {name.strip().lower(): value for name, value in row.items()}


def split_name(value: object, place: str) -> str | None:
    """`train`, `validation` or `test`; None for an empty cell."""
    name = str(value or "").strip().lower()
    name = _SPLIT_ALIASES.get(name, name)
    if name and name not in SPLITS:
        raise ValueError(f"{place}: unknown split {value!r}; choose from {', '.join(SPLITS)}")
    return name or None


def split_of_file(path: Path) -> str | None:
    """The split that a file is named after, as `dev.tsv` is."""
    name = _SPLIT_ALIASES.get(path.stem.lower(), path.stem.lower())
    return name if name in SPLITS else None


def _parquet_rows(path: Path) -> Iterator[tuple[str, Row]]:
    try:
        rows = (row for batch in pq.ParquetFile(path).iter_batches(4096) for row in batch.to_pylist())
        yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is not a whole Parquet file: {error}") from error


def _json_rows(path: Path) -> Iterator[tuple[str, Row]]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"{path}, line {number}: not JSON ({error.msg})") from error
        if not isinstance(row, dict):
            raise ValueError(f"{path}, line {number}: expected a JSON object")
        yield f"line {number}", row


def _delimited_rows(path: Path, columns: set[str]) -> Iterator[tuple[str, Row]]:
    lines = read_lines(path)
    header_line, delimiter, header = _find_header(path, lines, columns)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        for cells in reader:
            place = f"line {header_line + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"{path}, {place}: more cells than columns; quote text that contains {delimiter!r}")
            if any(cell.strip() for cell in cells) and cells != header:
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        advice = "quote any cell that begins with a quotation mark, and double the marks inside it"
        raise ValueError(f"{path}, line {header_line + reader.line_num}: broken quoting ({error}); {advice}") from error


def _find_header(path: Path, lines: Iterator[str], columns: set[str]) -> tuple[int, str, list[str]]:
    for number, line in zip(range(1, 21), lines, strict=False):
        for delimiter in ",\t;|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter), [])
            names = [name for cell in cells if (name := cell.strip().lower()) in columns]
            if names and len(cells) > 1:
                if len(set(names)) < len(names):
                    raise ValueError(f"{path}, line {number}: a column is named twice")
                return number, delimiter, cells
    raise ValueError(f"{path}: no header row with the columns {', '.join(sorted(columns))}")
