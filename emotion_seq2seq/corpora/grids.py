"""Tables that are a grid of cells, with a header somewhere near the top: delimited text and workbooks."""

import csv
import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import TYPE_CHECKING

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..text_files import printable
from .columns import Rows, bare, given_names, listing
from .files import HEAD_LINES, DataFile, tell_passed_over
from .names import SPLIT_WORDS

if TYPE_CHECKING:
    from _csv import Reader

logger = logging.getLogger(__name__)

DELIMITERS = "\t;|,"
Grid = Iterable[tuple[int, list[str]]]  # each row's number and cells

csv.field_size_limit(2**31 - 1)  # an overlong text is dropped or cut later, with a word to the user


class Strictness(Enum):
    """What becomes of odd rows. Usually, empty rows and repeated headers are skipped, and too many cells refused."""

    USUAL = auto()
    KEEP_EMPTY = auto()  # the output must line up with the input
    DROP_TOO_WIDE = auto()


@dataclass(frozen=True)
class _Header:
    """`known` counts the names that were looked for, and `end` the rows before the data."""

    names: list[str]
    known: int
    end: int


def delimited_rows(file: DataFile, columns: Collection[str], strictness: Strictness) -> Rows:
    """The rows of CSV, TSV and the like."""
    head = list(islice(file.lines(), HEAD_LINES))
    if not any(map(str.strip, head)):
        raise ValueError(f"{file} is empty")
    grids = {delimiter: [split_line(line, delimiter) for line in head] for delimiter in _likely_delimiters(file, head)}
    headers = {delimiter: _find_header(file, grid, columns) for delimiter, grid in grids.items()}
    delimiter = max(headers, key=lambda mark: (min(headers[mark].known, 2), -headers[mark].end))
    header = headers[delimiter]
    _require_header(str(file), header, grids[delimiter], given_names(file), columns)
    yield from _rows(f"{file}, line", header, _delimited_grid(file, header, delimiter), strictness)


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, read on its own."""
    return next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])


def sheet_rows(file: DataFile, columns: Collection[str], strictness: Strictness) -> Rows:
    """The rows of each visible sheet that has a header. A sheet may be named after a split."""
    sheets = _read_sheets(file)
    headers = {name: _find_header(file, grid[:HEAD_LINES], columns) for name, grid in sheets.items()}
    best = max(headers, key=lambda name: headers[name].known)
    # A sheet of notes may well have one cell that says "Text".
    tables = [name for name, header in headers.items() if header.known >= min(headers[best].known, 2)]
    tell_passed_over([f"{file}, sheet {name}" for name in sheets if name not in tables], "no header")
    for name in tables:
        place = f"{file}, sheet {printable(name)}"
        header = headers[name]
        _require_header(place, header, sheets[name], given_names(file), columns)
        shared = {"sheet": name} if len(tables) > 1 else {}
        if name.strip().lower() in SPLIT_WORDS:
            shared["split"] = name
        grid = islice(enumerate(sheets[name], 1), header.end, None)
        yield from ((where, row | shared | row) for where, row in _rows(f"{place}, row", header, grid, strictness))


def _read_sheets(file: DataFile) -> dict[str, list[list[str]]]:
    sheets = {}
    try:
        with file.open() as opened, CalamineWorkbook.from_filelike(opened) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.visible != SheetVisibleEnum.Visible:
                    tell_passed_over([f"{file}, sheet {sheet.name}"], "hidden")
                    continue
                rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                if rows:
                    sheets[sheet.name] = [list(map(_as_typed, row)) for row in rows]
    except CalamineError as error:
        raise ValueError(f"{file} is not a readable workbook ({printable(str(error))}); save it again") from error
    if not sheets:
        raise ValueError(f"{file} is empty")
    return sheets


def _as_typed(cell: object) -> str:
    """A workbook stores 7 as 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _likely_delimiters(file: DataFile, head: list[str]) -> list[str]:
    """First the one that parts the most lines. Of equals, the one that is rarer in prose, unless the ending tells."""
    usual = "," if file.suffix == ".csv" else "\t"

    def likelihood(delimiter: str) -> tuple[int, bool]:
        widths = [len(split_line(line, delimiter)) for line in head if line.strip()]
        even = max((widths.count(width) for width in widths if width > 1), default=0)
        return (even if 2 * even > len(widths) else 0), delimiter == usual and not even

    return sorted(DELIMITERS, key=likelihood, reverse=True)


def _find_header(file: DataFile, head: list[list[str]], columns: Collection[str]) -> _Header:
    """The first row that names two of the columns, or else one. A title such as "Messages" names only one."""
    given = given_names(file)
    if given and all(part.strip().isdecimal() for name in given for part in name.split("+")):
        width = max(map(len, head))
        return _Header([str(number) for number in range(1, width + 1)], len(given), 0)
    wanted = set(map(bare, given or columns))
    best = _Header([], 0, 0)
    widest_above = 0
    for number, cells in enumerate(head, 1):
        known = sum(bare(cell) in wanted for cell in cells)
        filled = sum(bool(cell.strip()) for cell in cells)
        # Below rows as wide as itself, a lone "Message" may be one of the texts.
        is_header = known > 1 or filled > widest_above or bool(given)
        if is_header and min(known, 2) > min(best.known, 2):
            best = _Header(cells, known, number)
        widest_above = max(widest_above, filled)
    return best


def _require_header(
    place: str, header: _Header, head: list[list[str]], given: list[str], columns: Collection[str]
) -> None:
    filled = [(number, cells) for number, cells in enumerate(head[:HEAD_LINES], 1) if any(map(str.strip, cells))]
    if not header.known:
        wanted = given or list(columns)
        roles = ["message", "reply"] if "reply" in columns else ["text", "label"] if "label" in columns else ["text"]
        named = ",".join(f"{role}=NAME" for role in roles)
        numbered = ",".join(f"{role}={number}" for number, role in enumerate(roles, 1))
        first = f"the first row has {listing(filled[0][1] if filled else [])}"
        advice = f"name them, as in --columns {named}, or number them if there is no header: --columns {numbered}"
        raise ValueError(f"{place}: no header row with a column {' or '.join(wanted[:2])}; {first}; {advice}")
    wanted_names = set(map(bare, given or columns))
    names = [name for name in map(bare, header.names) if name in wanted_names]
    if len(set(names)) < len(names):
        raise ValueError(f"{place}: a column is named twice in row {header.end}; rename one")
    if filled and filled[0][0] < header.end:
        logger.info(f"{place}: took row {header.end} as the header, and left out what stands above it.")


def _delimited_grid(file: DataFile, header: _Header, delimiter: str) -> Grid:
    # EmpatheticDialogues escapes its commas, has stray quotation marks, and appends unnamed cells to some rows.
    is_empathetic = header.names[:2] == ["conv_id", "utterance_idx"] and "selfeval" in header.names
    if is_empathetic or (delimiter != "," and _is_unquoted(file, header, delimiter)):
        for number, line in islice(enumerate(file.lines(), 1), header.end, None):
            cells = line.rstrip("\n").split(delimiter) if line != "\n" else []
            yield number, cells[: len(header.names)] if is_empathetic else cells
        return
    reader = _csv_reader(file, header, delimiter)
    last_whole = 0
    try:
        for cells in reader:
            last_whole = reader.line_num
            # A file of one column has no delimiter, so its writer may not have quoted one.
            is_one_text = len(header.names) == 1 and len(cells) > 1
            yield header.end + last_whole, [delimiter.join(cells)] if is_one_text else cells
    except csv.Error as error:
        advice = "quote any cell that begins with a quotation mark, and double the marks inside it"
        raise ValueError(f"{file}, line {header.end + last_whole + 1}: broken quoting ({error}); {advice}") from error


def _csv_reader(file: DataFile, header: _Header, delimiter: str) -> "Reader":
    lines = islice(file.lines(), header.end, None)
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=len(header.names) > 1)


def _is_unquoted(file: DataFile, header: _Header, delimiter: str) -> bool:
    """Whether quotation marks are just text: each line is a row, and taking them as quoting would spoil that."""
    width = len(header.names)
    lines = filter(str.strip, islice(file.lines(), header.end, None))
    if not all(min(width - 1, 1) <= line.count(delimiter) < width for line in lines):
        return False
    try:
        for cells in _csv_reader(file, header, delimiter):
            swallowed = [cell for cell in cells if delimiter in cell]
            runs_on = any(cell.count("\n") for cell in swallowed) and delimiter == "\t"
            if runs_on or len(cells) > width or (swallowed and len(cells) < width):
                return True
    except csv.Error:
        return True
    return False


def _rows(place: str, header: _Header, grid: Grid, strictness: Strictness) -> Rows:
    width = len(header.names)
    named_width = max(index for index, name in enumerate(header.names, 1) if name.strip())
    too_wide = []
    kept = 0
    for number, cells in _wanted_rows(header, grid, strictness is Strictness.KEEP_EMPTY):
        if len(cells) > width and any(map(str.strip, cells[named_width:])):
            too_wide.append(number)
            if strictness is not Strictness.DROP_TOO_WIDE:
                break
        else:
            kept += 1
            yield f"{place} {number}", dict(zip(header.names, cells + [""] * width, strict=False))
    if too_wide:
        fault = f"{place} {too_wide[0]}: more cells than columns; quote text that contains the delimiter"
        if strictness is not Strictness.DROP_TOO_WIDE or len(too_wide) >= kept:
            raise ValueError(fault)
        logger.warning(f"{fault}. Dropped {len(too_wide):,} of {len(too_wide) + kept:,} rows for this.")


def _wanted_rows(header: _Header, grid: Grid, keep_empty: bool) -> Iterator[tuple[int, list[str]]]:
    blank_lines: list[tuple[int, list[str]]] = []
    for number, cells in grid:
        if not keep_empty:
            if any(map(str.strip, cells)) and cells != header.names:
                yield number, cells
        elif len(cells) > 1 or any(map(str.strip, cells)) or (cells and len(header.names) == 1):
            yield from blank_lines
            blank_lines.clear()
            yield number, cells
        elif len(header.names) == 1:
            blank_lines.append((number, cells))  # an empty cell, unless only the end of the file follows
