"""The days that words can mean. Each pattern's function gives them, likeliest first."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from re import Match

from dateutil.parser import parse, parserinfo
from dateutil.relativedelta import relativedelta

MONTHS = {name.lower(): number for number, names in enumerate(parserinfo.MONTHS, 1) for name in names}
WEEKDAYS = {name.lower(): number for number, names in enumerate(parserinfo.WEEKDAYS) for name in names}
WEEKDAYS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
NEAR_DAYS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1, "tomoz": 1}
LEAP_CYCLE = 8  # the most years from one 29 February to the next

_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_ON_WEEKDAY = f"(?:{_WEEKDAY} (?:, )?)?"
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?: (?:, )?(?P<year>(?:19|20)\d\d)| (?P<which_year>this|next) year)?"
_COUNT = r"(?P<count>\d{1,3}|a) (?P<unit>day|week|fortnight|month)s?"
_NEAR = f"(?P<near>{'|'.join(NEAR_DAYS)})"


def _in_figures(match: Match[str], today: date) -> list[date]:
    text = match[0]
    days = []
    for is_day_first in (False,) if "-" in text else ("." in text, "." not in text):
        with suppress(ValueError, OverflowError):
            day = parse(text, dayfirst=is_day_first, default=datetime(today.year, 1, 1)).date()
            has_passed = text.count("/") == 1 and day < today
            days.append(day + relativedelta(years=int(has_passed)))
    return days


def _on_calendar(match: Match[str], today: date) -> list[date]:
    """Without a year or a month, the next such day. A weekday that is not that day's leaves none."""
    parts = match.groupdict()
    if parts.get("month"):
        years = list(range(today.year, today.year + LEAP_CYCLE + 1))
        if parts["year"] or parts["which_year"]:
            years = [int(parts["year"] or today.year + (parts["which_year"] == "next"))]
        months = [date(year, MONTHS[parts["month"]], 1) for year in years]
    else:
        ahead = {"this": [0], "next": [1]}.get(parts["which"], [0, 1, 2])
        months = [today + relativedelta(months=count) for count in ahead]
    days = []
    for month in months:
        with suppress(ValueError):
            days.append(month.replace(day=int(parts["day"])))
    days = [day for day in days if day >= today or len(months) == 1][:1]
    return [day for day in days if not parts["weekday"] or day.weekday() == WEEKDAYS[parts["weekday"]]]


def _by_weekday(match: Match[str], today: date) -> list[date]:
    parts = match.groupdict()
    offset = WEEKDAYS[parts["weekday"]] - today.weekday()
    coming = offset % 7 or 7
    if parts.get("week"):
        ahead = [offset + 7 * (parts["week"] == "next")]
    elif parts["which"] == "next":  # people differ on this one
        ahead = [offset + 7, coming]
    elif parts["which"] == "last":
        ahead = [offset % 7 - 7]
    elif parts["which"] == "this":
        ahead = [offset % 7, coming]
    else:
        ahead = [coming, offset % 7]
    return [today + timedelta(days) for days in ahead]


def _counted(match: Match[str], today: date) -> list[date]:
    parts = match.groupdict()
    start = today + timedelta(NEAR_DAYS.get(parts.get("near") or "today", 0))
    if parts.get("weekday"):
        start += timedelta((WEEKDAYS[parts["weekday"]] - today.weekday()) % 7 or 7)
    count = int(parts["count"]) if (parts.get("count") or "").isdigit() else 1
    count *= -1 if parts.get("way") == "before" else 1
    unit = parts.get("unit")
    if unit == "month":
        return [start + relativedelta(months=count)]
    return [start + timedelta(count * {"day": 1, "week": 7, "fortnight": 14}.get(unit or "", 0))]


DATE_PATTERNS: dict[str, Callable[[Match[str], date], list[date]]] = {
    r"\d{4}-\d\d?-\d\d?|\d\d?/\d\d?(?:/\d{2,4})?|\d\d?\.\d\d?\.\d{4}": _in_figures,
    rf"{_ON_WEEKDAY}{_MONTH} (?:the )?{_DAY}{_YEAR}(?! [ap]m )": _on_calendar,
    rf"{_ON_WEEKDAY}(?:the )?{_DAY} (?:day )?(?:of )?{_MONTH}{_YEAR}": _on_calendar,
    rf"{_ON_WEEKDAY}(?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)(?: (?:of )?(?P<which>this|next) month)?"
    "(?! (?:one|option|choice|time|of all) )": _on_calendar,
    rf"(?:(?P<which>this|next|last) )?(?:coming )?{_WEEKDAY}": _by_weekday,
    rf"{_WEEKDAY} (?:, )?(?:of )?(?P<week>this|next) week": _by_weekday,
    rf"(?P<week>this|next) weeks? (?:, )?(?:on )?{_WEEKDAY}": _by_weekday,
    rf"(?:later )?{_NEAR}|this (?:morning|afternoon|evening)": _counted,
    rf"in {_COUNT}(?: time)?": _counted,
    rf"(?:the )?(?:(?P<count>\d{{1,3}}|a) )?(?P<unit>day|week|fortnight)s? (?P<way>after|before|from|on) "
    rf"(?:now|{_NEAR}|{_WEEKDAY})": _counted,
}
