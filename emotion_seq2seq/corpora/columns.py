"""Finding a row's columns by name, and reading its cells. A cell's text is never converted."""

import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache

from ..text_files import printable
from .files import DataFile

Row = dict[str, object]
Rows = Iterator[tuple[str, Row]]  # each with its place, for messages

NO_COLUMN = "-"

_BETWEEN_WORDS = re.compile(r"[\s_-]+")


@lru_cache(4096)
def bare(name: str) -> str:
    """Equal for `Reply To`, `reply-to` and `replyTo`."""
    return _BETWEEN_WORDS.sub("", name).lower()


def columns_named(header: Iterable[str], names: Iterable[str]) -> list[str]:
    """Those of a header's columns that have one of `names`, in the order of `names`."""
    present = {bare(column): column for column in header}
    return [present[name] for name in dict.fromkeys(map(bare, names)) if name in present]


def pick_column(header: Collection[str], role: str, names: Iterable[str], place: str) -> str | None:
    """The column called `role`, or else the only one with another of its `names`."""
    found = columns_named(header, [role]) or columns_named(header, names)
    if len(found) > 1:
        raise ambiguous(role, found, place)
    return found[0] if found else None


def ambiguous(role: str, found: list[str], place: str) -> ValueError:
    """The error for several columns that could have one role."""
    choices = f"{' or '.join(found)}; choose with --columns {role}={found[0]}"
    return ValueError(f"{place}: the {role} could be {printable(choices)}")


def listing(header: Iterable[str]) -> str:
    """A header's names, for a message."""
    return printable(", ".join(name.strip() for name in header if name.strip())[:500])


def cell_text(cell: object, place: str) -> str:
    """A cell that must hold one text."""
    if isinstance(cell, list | dict):
        raise ValueError(f"{place}: expected a text, found {reprlib.repr(cell)}")
    return "" if cell is None else str(cell)


def given_names(file: DataFile) -> list[str]:
    """The columns that `--columns` names. `A+B` may be one column or two."""
    names = [name.strip() for name in file.options.columns.values() if name != NO_COLUMN]
    return list(dict.fromkeys([*names, *(part.strip() for name in names for part in name.split("+"))]))


class Renamer:
    """Gives the rows of a file lower-case column names, and the roles that `--columns` assigns."""

    def __init__(self, file: DataFile, known: Collection[str]) -> None:
        unknown = set(map(bare, file.options.columns)) - set(map(bare, known))
        if unknown:
            raise ValueError(f"--columns has no role {min(unknown)!r} here; choose from {', '.join(list(known)[:12])}")
        self.file = file
        self._unseen = {role: name for role, name in file.options.columns.items() if name != NO_COLUMN}
        self._first_header: Collection[str] = ()
        self._plan = lru_cache(256)(self._make_plan)

    def rename(self, row: Mapping[str, object], place: str) -> Row:
        """The row under its new names. The cells of `A+B` are joined."""
        renamed: Row = {}
        for name, columns in self._plan(tuple(row)).items():
            if len(columns) == 1:
                renamed[name] = row[columns[0]]
            else:
                renamed[name] = " ".join(cell_text(row[column], place) for column in columns)
        return renamed

    def require_named_columns(self) -> None:
        """Refuse a `--columns` name that no row so far has had."""
        if self._unseen and self._first_header:
            missing = min(self._unseen.values())
            raise ValueError(f"{self.file} has no column {missing!r}; it has {listing(self._first_header)}")

    def _make_plan(self, header: tuple[str, ...]) -> dict[str, list[str]]:
        self._first_header = self._first_header or header
        plan: dict[str, list[str]] = {}
        for role, name in self.file.options.columns.items():
            parts = [name] if columns_named(header, [name]) else name.split("+")
            columns = [] if name == NO_COLUMN else columns_named(header, parts)
            if name == NO_COLUMN or len(columns) == len(parts):
                plan[role] = columns
                self._unseen.pop(role, None)
        taken = {column for columns in plan.values() for column in columns}
        roles = set(map(bare, plan))
        for column in header:
            name = column.strip().lower()
            if column not in taken:
                # A column that has the name of a role given to another one steps aside.
                plan[f"({name})" if bare(name) in roles else name] = [column]
        return plan
