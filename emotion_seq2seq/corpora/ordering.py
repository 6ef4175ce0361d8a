"""Putting turns in the order in which they were spoken, by their numbers or times."""

import re
import warnings
from datetime import UTC, datetime
from itertools import pairwise

from dateutil import parser

from .turns import Turn

NUMBER = re.compile(r"-?\d{1,20}(?:\.\d+)?(?:[eE][+-]?\d\d?)?")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?\s*(?:[ap]\.?m\.?)?", re.IGNORECASE)
_DATE = re.compile(r"\d[/.-]\d+[/.-]\d|\d\d:\d\d|\d{4}$")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]")
_ADVICE = "or keep the file's order with --columns order=-"


def by_number(turns: list[Turn], place: str) -> list[list[Turn]]:
    """The conversations in numbered turns: one, unless the numbers start again."""
    numbers = _numbers(turns)
    if numbers is None:
        return by_time(turns, place)
    starts = [index for index in range(1, len(turns)) if numbers[index] < numbers[index - 1]]
    changes = sum(before != after for before, after in pairwise(numbers))
    if len(set(numbers)) == changes + 1:  # both speakers of an exchange may share a number
        return [_sorted(turns, [numbers], place)]
    first = max(1, min(numbers))
    if any(numbers[start] > first for start in (0, *starts)):
        advice = "name all the columns that tell conversations apart, as in --columns conversation_id=A+B"
        raise ValueError(f"{place}: a turn's number recurs in this conversation; {advice}, {_ADVICE}")
    return [turns[start:end] for start, end in pairwise([0, *starts, len(turns)])]


def by_time(turns: list[Turn], place: str) -> list[list[Turn]]:
    """One conversation, by its times; in the file's order if some turn has none."""
    numbers = _numbers(turns)
    readings = [numbers] if numbers else _times([turn.order or "" for turn in turns])
    # A day's clock starts again at midnight, so only a steady fall says that the order is not the file's.
    if readings and _CLOCK.fullmatch(turns[0].order or "") and not (len(turns) > 2 and _falls(readings[0])):
        return [turns]
    return [_sorted(turns, readings, place)]


def _numbers(turns: list[Turn]) -> list[float] | None:
    values = [turn.order or "" for turn in turns]
    return list(map(float, values)) if all(map(NUMBER.fullmatch, values)) else None


def _times(values: list[str]) -> list[list[float]]:
    """The seconds by each way to read the dates: 03/04/21 has two."""
    if not all(map(_DATE.search, values)):
        return []
    try:
        return [[_seconds(datetime.fromisoformat(value)) for value in values]]
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of time zones that it does not know
            return [[_seconds(parser.parse(value, dayfirst=first)) for value in values] for first in _day_first(values)]
    except (ValueError, OverflowError):
        return []


def _day_first(values: list[str]) -> list[bool]:
    """Whether the day may come first. One 31/01 settles it for all, which dateutil would decide date by date."""
    dates = list(filter(None, map(_DAY_AND_MONTH.match, values)))
    if any(int(date[1]) > 12 for date in dates):
        return [True]
    return [False, True] if dates and all(int(date[2]) <= 12 for date in dates) else [False]


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _falls(keys: list[float]) -> bool:
    return keys[0] > keys[-1] and all(before >= after for before, after in pairwise(keys))


def _sorted(turns: list[Turn], readings: list[list[float]], place: str) -> list[Turn]:
    if not readings or any(keys == sorted(keys) for keys in readings):
        return turns
    if any(map(_falls, readings)):
        return turns[::-1]  # so that turns of one minute are turned round too
    orders = [sorted(range(len(turns)), key=keys.__getitem__) for keys in readings]
    if orders[0] != orders[-1]:
        raise ValueError(f"{place}: the dates may have the day or the month first; write them as 2021-03-04, {_ADVICE}")
    return [turns[index] for index in orders[0]]
