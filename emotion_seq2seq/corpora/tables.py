"""The rows of a table in any format, under lower-case column names. A cell's text is never converted."""

import csv
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from .files import SPLITS, DataFile

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]

DELIMITERS = ",\t;|"
HEADER_WITHIN = 20
SPEAKER_KEYS = ("role", "from", "speaker")

csv.field_size_limit(2**31 - 1)  # an overlong text is dropped or cut later, with a word to the user


def read_rows(file: DataFile, columns: Collection[str]) -> Rows:
    """Each row with its place for error messages. A delimited file's header is the first row to name `columns`."""
    roles = {name.strip().lower(): role for role, name in file.options.columns.items()}
    readers = {".parquet": _arrow_rows, ".json": _json_rows, ".jsonl": _json_lines, ".ndjson": _json_lines}
    rows = readers[file.suffix](file) if file.suffix in readers else _delimited_rows(file, columns, roles)
    names: dict[tuple[str, ...], list[str]] = {}
    for place, row in rows:
        if (given := tuple(row)) not in names:
            lowered = [name.strip().lower() for name in given]
            if missing := [name for name in roles if name not in lowered and not names]:
                raise ValueError(f"{file} has no column {missing[0]!r}; it has {', '.join(given)}")
            # A column that has the name of a role given to another one steps aside.
            names[given] = [roles.get(name, f"({name})" if name in roles.values() else name) for name in lowered]
        yield f"{file}, {place}", dict(zip(names[given], row.values(), strict=True))


def pick_column(row: Row, role: str, names: Collection[str], place: str) -> str | None:
    """The column called `role`, or else the only one with another of its `names`."""
    found = [role] if role in row else [name for name in row if name in names]
    if len(found) > 1:
        raise ValueError(f"{place}: the {role} could be {' or '.join(found)}; choose with --columns {role}={found[0]}")
    return found[0] if found else None


def cell_text(cell: Any, place: str) -> str:
    if isinstance(cell, list | dict):
        raise ValueError(f"{place}: expected a text, found {json.dumps(cell, default=str)[:60]}")
    return "" if cell is None else str(cell)


def _arrow_rows(file: DataFile) -> Rows:
    import pyarrow as pa  # slow to import, and `reply` reads tables too
    import pyarrow.parquet as pq
    from datasets import Features

    if file.rows is not None:
        yield from _named_labels(file.rows.with_format("arrow").iter(4096), file.rows.features)
        return
    try:
        with file.open() as opened:
            table = pq.ParquetFile(opened)
            yield from _named_labels(table.iter_batches(4096), Features.from_arrow_schema(table.schema_arrow))
    except pa.ArrowInvalid as error:
        raise ValueError(f"{file} is not a whole Parquet file: {error}") from error


def _named_labels(batches: Iterable[Any], features: Any) -> Rows:
    """A data set stores labels as numbers, and their names beside them."""
    inner = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    names = {column: dict(enumerate(feature.names)) for column, feature in inner.items() if hasattr(feature, "names")}
    for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
        for column, known in names.items():
            row[column] = list(map(known.get, row[column])) if isinstance(row[column], list) else known.get(row[column])
        yield f"row {number}", row


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _json_lines(file: DataFile) -> Rows:
    for number, line in enumerate(file.lines(), 1):
        try:
            if line.strip():
                yield f"line {number}", _as_row(_parse_json(line), f"{file}, line {number}")
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{file}, line {number}: not JSON ({getattr(error, 'msg', 'too deep')})") from error


def _json_rows(file: DataFile) -> Rows:
    """A list of rows, an object of such lists (by split, say), one conversation, or JSON Lines."""
    lines = file.lines()
    head = list(islice(filter(str.strip, lines), 2))
    if len(head) == 2 and head[0].rstrip()[-1] in "}]" and head[1].lstrip()[0] in "{[":
        yield from _json_lines(file)
        return
    try:
        content = _parse_json("".join(file.lines()))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{file}: not JSON ({error})") from error
    groups = content if isinstance(content, dict) else {"": content}
    lists = {
        key: items for key, items in groups.items() if isinstance(items, list) and items and not _is_turn(items[0])
    }
    for key, items in (lists or {"": [content]}).items():
        split = {"split": key} if key in (*SPLITS, "dev", "val", "valid") else {}
        for number, item in enumerate(items, 1):
            place = f"{key} item {number}".strip()
            yield place, split | _as_row(item, f"{file}, {place}")


def _is_turn(item: Any) -> bool:
    is_speech = isinstance(item, dict) and any(key in item for key in SPEAKER_KEYS)
    return isinstance(item, str) or (is_speech and not any(key.endswith("_id") for key in item))


def _as_row(item: Any, place: str) -> Row:
    if not isinstance(item, dict | list):
        raise ValueError(f"{place}: expected a JSON object, or a list of turns")
    return item if isinstance(item, dict) else {"turns": item}


def _delimited_rows(file: DataFile, columns: Collection[str], roles: Collection[str]) -> Rows:
    lines = file.lines()
    head = list(islice(lines, HEADER_WITHIN))
    if not any(map(str.strip, head)):
        raise ValueError(f"{file} is empty")
    if roles and all(name.isdecimal() for name in roles):
        delimiter = (
            "\t" if file.suffix != ".csv" else max(DELIMITERS, key=lambda mark: sum(mark in line for line in head))
        )
        width = max(len(_cells(line, delimiter)) for line in head)
        skipped, header = 0, [str(number) for number in range(1, width + 1)]
    else:
        skipped, delimiter, header = _find_header(file, head, roles or columns)
    # EmpatheticDialogues escapes its commas, has stray quotation marks, and appends unnamed cells to some rows.
    is_raw = header[:2] == ["conv_id", "utterance_idx"] or (delimiter == "\t" and "fitting" in header)
    body = chain(head[skipped:], lines)
    reader = csv.reader(body, delimiter=delimiter, strict=True, quoting=csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL)
    padding, width = [""] * len(header), len(header)
    try:
        for cells in reader:
            place = f"line {skipped + reader.line_num}"
            if len(cells) > width and not is_raw and any(map(str.strip, cells[width:])):
                raise ValueError(f"{file}, {place}: more cells than columns; quote text that contains {delimiter!r}")
            if any(map(str.strip, cells)) and cells != header:
                yield place, dict(zip(header, cells + padding, strict=False))
    except csv.Error as error:
        advice = "quote any cell that begins with a quotation mark, and double the marks inside it"
        raise ValueError(f"{file}, line {skipped + reader.line_num}: broken quoting ({error}); {advice}") from error


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])


def _find_header(file: DataFile, head: list[str], columns: Collection[str]) -> tuple[int, str, list[str]]:
    """The first line that names two of the columns, or else one. A title such as "Messages" names only one."""
    options = [
        (number, delimiter, cells, [name for cell in cells if (name := cell.strip().lower()) in columns])
        for number, line in enumerate(head, 1)
        for delimiter in sorted(DELIMITERS, key=lambda mark: mark != "\t" or file.suffix != ".tsv")
        for cells in [_cells(line, delimiter)]
    ]
    number, delimiter, cells, names = max(options, key=lambda option: (min(len(option[3]), 2), -option[0]))
    if not names:
        wanted = list(columns)
        advice = f"name them, as in --columns {wanted[0]}=NAME, or number them from 1 if there is no header"
        raise ValueError(f"{file}: no header row with a column {' or '.join(wanted[:3])}; {advice}")
    if len(set(names)) < len(names):
        raise ValueError(f"{file}, line {number}: a column is named twice; rename one")
    return number, delimiter, cells
