"""A slot-filling task, from its TOML file."""

import math
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..safety.rules import SafetySettings
from ..safety.support import SUPPORT_TEXTS
from ..text_files import read_lines
from .lexicon import NO, QUIT, YES, Lexicon
from .planning import USER
from .quantities import DATE, NUMBER, TIME
from .slots import TEXT, TYPES, Slot
from .words import Phrase, phrase_of

TUNNEL = Path(__file__).with_name("tunnel.toml")
FORMAT_VERSION = 2
WORDING = {
    "greeting": "",
    "done": "",
    "stop": "I cannot finish this, and will hand you over.",
    "unclear": "Sorry, I did not follow that.",
    "again": "To be sure, please say just yes or no.",
    "read_back": "",
    "change": "What should I change: {slots}?",
    "unavailable": "That is not on offer. I can take {offer}.",
    "identity": "I am a computer program, not a person.",
    "resume": "If you would like to go on:",
}
WARM = ["Thank you.", "I am listening.", "Thank you for bearing with me."]
HELP_LINE_EMERGENCY = "If anyone is hurt or in danger, please also call your local emergency number now."
MOST_DAYS = 36_500
BOUNDS = {
    NUMBER: "a number",
    DATE: "a date such as 2027-03-08, or a count of days from today",
    TIME: 'a time such as "18:30"',
}
_FIELD = re.compile(r"\{([^{}]*)\}")


def fill(wording: str, values: Mapping[str, str]) -> str:
    """The wording with each `{name}` replaced. Nothing else in it, or in a value, is special."""
    return _FIELD.sub(lambda field: values[field[1]], wording)


@dataclass(frozen=True)
class Task:
    """
    Attributes:
        warm: The sentences that take turns to open a warm turn, where the reply model gives none.
        user: The user model's parameters.
        support: Texts in place of the risk screen's own, by risk.
        is_help_line: An emergency is what its users call about.
    """

    slots: tuple[Slot, ...]
    wording: dict[str, str]
    warm: list[str]
    lexicon: Lexicon
    user: dict[str, float]
    support: dict[str, str]
    is_help_line: bool


def load_task(path: str | Path | None = None) -> Task:
    """By default the tunnel."""
    path = path or TUNNEL
    text = "".join(read_lines(path))
    try:
        return _task(tomllib.loads(text))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _task(table: dict[str, Any]) -> Task:
    version = table.get("format_version", FORMAT_VERSION)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"it has format {version}, and this release reads 1 to {FORMAT_VERSION}: upgrade emotion-seq2seq"
        )
    _table(table, "the file", ["format_version", *WORDING, "warm", "help_line", "slots", "user", "words", "support"])
    slots = tuple(_slot(name, slot) for name, slot in _table(table.get("slots", {}), "slots").items())
    if not slots:
        raise ValueError("it has no slot; add a table such as [slots.city], with ask and values")
    words = _table(table.get("words", {}), "words", (YES, NO, QUIT))
    lexicon = Lexicon({key: list(map(phrase_of, _texts(given, f"words.{key}"))) for key, given in words.items()})
    user = USER | _table(table.get("user", {}), "user", [*USER, "p_oe"])
    for name, value in user.items():
        if not _is_number(value) or not 0 <= value <= 1:
            raise ValueError(f"user.{name} must be a probability from 0 to 1, not {value!r}")
    is_help_line = table.get("help_line", False)
    if not isinstance(is_help_line, bool):
        raise ValueError("help_line must be true or false")
    support = {"emergency": HELP_LINE_EMERGENCY} if is_help_line else {}
    support |= _table(table.get("support", {}), "support", SUPPORT_TEXTS)
    SafetySettings(support_texts=support)  # refuses a blank text
    warm = _texts(table.get("warm", WARM), "warm") or [""]
    return Task(slots, _task_wording(table, slots), warm, lexicon, user, support, is_help_line)


def _task_wording(table: dict[str, Any], slots: tuple[Slot, ...]) -> dict[str, str]:
    names = [slot.name for slot in slots]
    wording = WORDING | {
        "done": "Noted: " + ", ".join(f"{{{name}}}" for name in names) + ".",
        "read_back": "I have " + "; ".join(f"{slot.label}: {{{slot.name}}}" for slot in slots) + ". Is that right?",
    }
    fields = {"done": names, "read_back": names, "change": ["slots"], "unavailable": ["offer"]}
    wording |= {key: _wording(table[key], key, fields.get(key, ())) for key in WORDING if key in table}
    _require_fields(wording["read_back"], "read_back", names)
    return wording


def _slot(name: str, table: object) -> Slot:
    place = f"slots.{name}"
    given = _table(table, place, ("ask", "confirm", "values", "type", "min", "max", "decimals"))
    if not given.get("ask"):
        raise ValueError(f"{place} lacks ask")
    if ("values" in given) == ("type" in given):
        raise ValueError(f"{place} needs either values or a type, one of {', '.join(TYPES)}")
    confirm = _wording(given.get("confirm", f"Did you say {{{name}}}?"), f"{place}.confirm", [name])
    _require_fields(confirm, f"{place}.confirm", [name])
    slot = Slot(name, _wording(given["ask"], f"{place}.ask", ()), confirm)
    if "type" in given:
        return _typed(slot, given, place)
    _table(given, place, ("ask", "confirm", "values"))
    return _listed(slot, given["values"], place)


def _listed(slot: Slot, given: object, place: str) -> Slot:
    names = given if isinstance(given, dict) else {value: [] for value in _texts(given, f"{place}.values")}
    if len(names) < 2:
        raise ValueError(f"{place}.values needs at least two values")
    phrases: dict[Phrase, str] = {}
    for value, others in names.items():
        for text in [*_texts([value], f"{place}.values"), *_texts(others, f"{place}.values.{value}")]:
            owner = phrases.setdefault(phrase_of(text), value)
            if owner != value:
                raise ValueError(f"{place}: {text!r} names both {owner!r} and {value!r}")
    return replace(slot, values=tuple(names), phrases=phrases)


def _typed(slot: Slot, given: dict[str, Any], place: str) -> Slot:
    kind = given["type"]
    if kind not in TYPES:
        raise ValueError(f"{place} has the unknown type {kind!r}; choose from {', '.join(TYPES)}")
    own_keys = {TEXT: [], NUMBER: ["min", "max", "decimals"]}.get(kind, ["min", "max"])
    _table(given, place, ["ask", "confirm", "type", *own_keys])
    low, high = (_bound(kind, given[key], f"{place}.{key}") if key in given else None for key in ("min", "max"))
    is_comparable = kind == NUMBER or (kind == DATE and type(given.get("min")) is type(given.get("max")))
    if is_comparable and low is not None and high is not None and given["min"] > given["max"]:
        raise ValueError(f"{place}.min is above its max")
    decimals = given.get("decimals", 0)
    if type(decimals) is not int or decimals < 0:
        raise ValueError(f"{place}.decimals must be a whole number from 0")
    return replace(slot, kind=kind, low=low, high=high, decimals=decimals)


def _bound(kind: str, given: Any, place: str) -> str | int:
    """One end of a range, spelt as the slot's values are."""
    try:
        if kind == NUMBER and _is_number(given) and math.isfinite(given):
            return f"{Decimal(str(given)):f}"
        if kind == DATE and type(given) is int and abs(given) <= MOST_DAYS:
            return given
        if kind == DATE and isinstance(given, str | date) and not isinstance(given, datetime):
            return date.fromisoformat(str(given)).isoformat()
        if kind == TIME and isinstance(given, str | time):
            return f"{time.fromisoformat(str(given).zfill(5)):%H:%M}"
    except ValueError as error:
        raise ValueError(f"{place} must be {BOUNDS[kind]}: {error}") from error
    raise ValueError(f"{place} must be {BOUNDS[kind]}, not {given!r}")


def _is_number(given: object) -> bool:
    return isinstance(given, int | float) and not isinstance(given, bool)


def _table(given: object, place: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError(f"{place} must be a table, such as [{'slots.city' if place == 'slots' else place}]")
    unknown = [key for key in given if keys is not None and key not in keys]
    if unknown:
        raise ValueError(f"{place} has the unknown key {unknown[0]!r}; choose from {', '.join(keys or ())}")
    return given


def _texts(given: object, place: str) -> list[str]:
    if not isinstance(given, list) or not all(isinstance(text, str | int) and phrase_of(str(text)) for text in given):
        raise ValueError(f"{place} must be a list of texts, each with a letter or digit")
    return list(map(str, given))


def _wording(given: object, place: str, fields: Collection[str]) -> str:
    if not isinstance(given, str):
        raise ValueError(f"{place} must be a text in quotes")
    unknown = [field for field in _FIELD.findall(given) if field not in fields]
    if unknown:
        allowed = ", ".join(f"{{{field}}}" for field in fields) or "no value"
        raise ValueError(f"{place} has {{{unknown[0]}}}, but can name {allowed}")
    return given


def _require_fields(wording: str, place: str, names: Collection[str]) -> None:
    for name in names:
        if f"{{{name}}}" not in wording:
            raise ValueError(f"{place} must name the value, as {{{name}}}")
