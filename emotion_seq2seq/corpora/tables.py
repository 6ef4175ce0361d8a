"""The rows of a table in any format."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from ..text_files import printable
from .columns import Renamer, Row, Rows
from .files import JSON_FILES, WORKBOOKS, DataFile
from .grids import Strictness, delimited_rows, sheet_rows
from .names import SPLIT_WORDS

ROWS_PER_BATCH = 4096

_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*(\{|\[\s*["{]|"))')


def read_rows(file: DataFile, columns: Collection[str], strictness: Strictness = Strictness.USUAL) -> Rows:
    """Each row, under lower-case names and the roles of `--columns`. A header is a row that names `columns`."""
    renamer = Renamer(file, columns)
    for place, row in _json_rows(file) if is_json(file) else stored_rows(file, columns, strictness):
        renamed = renamer.rename(row, place)
        renamer.require_named_columns()
        yield place, renamed


def stored_rows(file: DataFile, columns: Collection[str], strictness: Strictness = Strictness.USUAL) -> Rows:
    """The rows of a table that is not JSON, under the file's own column names."""
    if file.suffix == ".parquet":
        return _arrow_rows(file)
    read = sheet_rows if file.suffix in WORKBOOKS else delimited_rows
    return read(file, columns, strictness)


def is_json(file: DataFile) -> bool:
    """By its ending or, for a text file, by how it begins."""
    return file.suffix in JSON_FILES or (file.suffix == ".txt" and bool(_JSON_START.match("".join(file.head()))))


def is_json_lines(file: DataFile) -> bool:
    """Whether a JSON file has a value on each line, whatever its ending says."""
    head = [line.strip() for line in file.head()]
    if len(head) < 2:
        return file.suffix != ".json"
    return head[0][-1] in "}]" and head[1][0] in "{["


def json_lines(file: DataFile) -> Iterator[tuple[str, object]]:
    """The place and value of each line of JSON Lines."""
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"{file}, line {number}", _parse_json(line.strip(), file, number)


def json_document(file: DataFile) -> object:
    """The one value in a JSON file."""
    return _parse_json("".join(file.lines()), file, 1)


def _parse_json(text: str, file: DataFile, first_line: int) -> object:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise ValueError(f"{file}, line {first_line + error.lineno - 1}: not JSON ({error.msg})") from error
    except RecursionError as error:
        raise ValueError(f"{file}, line {first_line}: not JSON (nested too deeply)") from error


def _json_rows(file: DataFile) -> Rows:
    values = json_lines(file) if is_json_lines(file) else _document_rows(json_document(file), str(file))
    for place, value in values:
        if isinstance(value, list):
            yield from ((place, _as_row(item, place)) for item in value)
        else:
            yield place, _as_row(value, place)


def _document_rows(content: object, place: str) -> Iterator[tuple[str, object]]:
    """A list of rows, an object of such lists (by split, say), an object of rows, or one row."""
    groups = content if isinstance(content, dict) else {"": content}
    lists = {key: items for key, items in groups.items() if isinstance(items, list) and _has_rows(key, items)}
    if not lists and groups:
        is_keyed = all(isinstance(value, dict) for value in groups.values())
        lists = {"": list(groups.values()) if is_keyed else content if isinstance(content, list) else [content]}
    for key, items in lists.items():
        split = {"split": key} if key in SPLIT_WORDS else {}
        for number, item in enumerate(items, 1):
            item_place = f"{place}, {printable(f'{key} item {number}'.strip())}"
            yield item_place, split | _as_row(item, item_place)


def _has_rows(key: str, items: list[object]) -> bool:
    is_chat = key == "messages" and all(isinstance(item, dict) and "role" in item for item in items)
    return bool(items) and isinstance(items[0], dict) and not is_chat


def _as_row(value: object, place: str) -> Row:
    if not isinstance(value, dict):
        raise ValueError(f"{place}: expected a JSON object")
    return value


def _arrow_rows(file: DataFile) -> Rows:
    import pyarrow as pa  # slow to import, and `reply` reads tables too
    import pyarrow.parquet as pq
    from datasets import Features

    def decoded(batches: Iterable[pa.Table], features: Features) -> Rows:
        decode = _decoder(features) or (lambda row: row)
        place = str(file)
        for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
            yield f"{place}, row {number}", _as_row(decode(row), place)

    if file.rows is not None:
        yield from decoded(file.rows.with_format("arrow").iter(ROWS_PER_BATCH), file.rows.features)
        return
    try:
        with file.open() as opened:
            table = pq.ParquetFile(opened)
            yield from decoded(table.iter_batches(ROWS_PER_BATCH), Features.from_arrow_schema(table.schema_arrow))
    except pa.ArrowException as error:
        raise ValueError(f"{file} is not a whole Parquet file: {printable(str(error))}") from error


def _decoder(feature: object) -> Callable | None:
    """Undoes how `datasets` stores a column, if it has labels as numbers, or objects with differing keys as JSON."""
    if isinstance(feature, dict):
        fields = {name: decode for name, inner in feature.items() if (decode := _decoder(inner))}
        if fields:
            return lambda cell: cell and cell | {name: decode(cell[name]) for name, decode in fields.items()}
    elif hasattr(feature, "feature"):
        decode_item = _decoder(feature.feature)
        if decode_item:
            return lambda cell: cell and list(map(decode_item, cell))
    elif hasattr(feature, "names"):
        return dict(enumerate(feature.names)).get
    elif type(feature).__name__ == "Json":  # older releases of `datasets` have no such class
        return lambda cell: cell and json.loads(cell)
    return None
