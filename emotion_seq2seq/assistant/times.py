"""The times of day that words can mean. Each pattern's function gives them, likeliest first."""

import re
from collections.abc import Callable
from re import Match

DAY = 24 * 60
NOON = 12 * 60
EARLIEST_LIKELY = 9 * 60  # without am or pm, "8" is first taken for the evening and "9" for the morning

_PARTS = "morning|afternoon|evening|night"
HALVES = frozenset({"am", "pm", *_PARTS.split("|")})
_BEFORE = f"(?:(?P<before>{_PARTS}) (?:at )?)?"
_AFTER = f"(?: o ?clock)?(?: ish)?(?: (?P<half>am|pm|a m|p m|p))?(?: (?:in the |at )?(?P<after>{_PARTS}|noon))?"
_HOUR = r"(?P<hour>\d\d?|noon|midday|midnight)"
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_FRACTIONS = {"quarter": 15, "half": 30}


def in_half(time: str, half: str) -> str:
    """The same reading of the clock, in the half of the day that one of `HALVES` names."""
    hour = int(time[:2]) % 12
    return f"{hour + 12 * _is_late(half, hour):02}{time[2:]}"


def _on_clock(match: Match[str]) -> list[str]:
    parts = match.groupdict()
    minute = int(parts.get("minute") or 0)
    hour = _NAMED_HOURS[parts["hour"]] if parts["hour"] in _NAMED_HOURS else int(parts["hour"])
    if minute > 59 or hour > 24:
        return []
    amount = parts.get("amount") or "0"
    shift = _FRACTIONS.get(amount) or int(amount)
    if parts.get("way") in ("to", "till", "before"):
        shift = -shift
    is_24_hour = hour > 12 or parts["hour"] in _NAMED_HOURS or parts["hour"].startswith("0")
    part = parts["half"] or parts["after"] or parts["before"]
    if is_24_hour and not (1 <= hour <= 12 and part):
        hours = [hour]
    elif part:
        hours = [hour % 12 + 12 * _is_late(part, hour)]
    else:
        hours = _either_half(hour, match.string)
    minutes = [(60 * one + minute + shift) % DAY for one in hours]
    if shift < 0 and hour == 12 and part in ("morning", "night"):  # "quarter to 12 in the morning"
        minutes = [NOON + shift + NOON * (part == "night")]
    return [f"{count // 60:02}:{count % 60:02}" for count in minutes]


def _is_late(part: str, hour: int) -> bool:
    if part == "night":
        return 5 <= hour < 12
    return part not in ("am", "a m", "morning")


def _either_half(hour: int, turn: str) -> list[int]:
    """Both readings of the hour. A part of the day that is named elsewhere in the turn decides which is first."""
    early = hour % 12
    elsewhere = re.search(rf"\b({_PARTS}|tonight|dinner)\b", turn)
    is_late = _is_late(elsewhere[1], hour) if elsewhere else 60 * early < EARLIEST_LIKELY
    return [early + 12, early] if is_late else [early, early + 12]


TIME_PATTERNS: dict[str, Callable[[Match[str]], list[str]]] = {
    rf"{_BEFORE}{_HOUR}(?:(?:[:.]| | oh | 0 | h )(?P<minute>\d\d|(?<= oh )\d))?{_AFTER}": _on_clock,
    rf"{_BEFORE}(?P<hour>\d\d?)(?P<minute>[0-5][05])(?: hours| hrs)?{_AFTER}": _on_clock,
    rf"{_BEFORE}(?:a )?(?P<amount>quarter|half|5|10|20|25|\d\d?(?= min))(?: minutes?| mins?)? "
    rf"(?P<way>past|after|to|till|before) {_HOUR}{_AFTER}": _on_clock,
    rf"{_BEFORE}(?P<amount>half) {_HOUR}{_AFTER}": _on_clock,
}
