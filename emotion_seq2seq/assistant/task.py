"""A slot-filling task, from its TOML file."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..text_files import read_lines

TUNNEL = Path(__file__).with_name("tunnel.toml")
FORMAT_VERSION = 1
# p_oe is the measured error of `StressReader` with emo-tagger; p_oa is low, as typed text is seldom misread.
USER = {"p_gc": 0.0, "p_ec": 0.1, "p_e": 0.4, "p_oa": 0.02, "p_oe": 0.25}
WORDING = {
    "greeting": "",
    "done": "",
    "stop": "I cannot finish this, and will hand you over.",
    "unclear": "Sorry, I did not follow that.",
    "again": "Once more, to be sure.",
}
WORDS = {
    "yes": ["yes", "y", "yeah", "yep", "yup", "correct", "that's right", "exactly", "sure", "ok", "okay", "i am"],
    "no": ["no", "n", "nope", "nah", "wrong", "incorrect", "i am not", "i'm not"],
    "quit": ["operator", "human", "cancel", "quit"],
}
_FIELD = re.compile(r"\{([^{}]*)\}")


def words_of(text: str) -> tuple[str, ...]:
    """Words and clause marks, without case or accents. Scripts without spaces go character by character."""
    text = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text)).casefold()
    return tuple(
        re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|\d+(?:[.:]\d+)+|[^\W\u0e00-\u0e7f\u3040-\u9fff]+|[,;.!?]", text)
    )


def phrase_of(text: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(text) if word not in ",;.!?")


def fill(wording: str, values: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: values[field[1]], wording)


@dataclass(frozen=True)
class Slot:
    """`phrases` maps each way of naming a value to its index."""

    name: str
    ask: str
    confirm: str
    values: tuple[str, ...]
    phrases: dict[tuple[str, ...], int]


@dataclass(frozen=True)
class Task:
    slots: tuple[Slot, ...]
    wording: dict[str, str]
    words: dict[str, list[tuple[str, ...]]]
    user: dict[str, float]


def load_task(path: str | Path | None = None) -> Task:
    """By default the tunnel."""
    path = path or TUNNEL
    text = "".join(read_lines(path))
    try:
        return _task(tomllib.loads(text))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _task(table: dict[str, Any]) -> Task:
    if (version := table.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"it has format {version}, and this release reads {FORMAT_VERSION}: upgrade emotion-seq2seq")
    _table(table, "the file", ["format_version", *WORDING, "slots", "user", "words"])
    slots = tuple(_slot(name, slot) for name, slot in _table(table.get("slots", {}), "slots").items())
    if not slots:
        raise ValueError("it has no slot; add a table such as [slots.city], with ask and values")
    names = [slot.name for slot in slots]
    wording = WORDING | {"done": "Noted: " + ", ".join(f"{{{name}}}" for name in names) + "."}
    wording |= {key: _wording(table[key], key, names if key == "done" else ()) for key in WORDING if key in table}
    words = WORDS | _table(table.get("words", {}), "words", WORDS)
    user = USER | _table(table.get("user", {}), "user", USER)
    for name, value in user.items():
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ValueError(f"user.{name} must be a probability from 0 to 1, not {value!r}")
    phrases = {key: list(map(phrase_of, _texts(given, f"words.{key}"))) for key, given in words.items()}
    return Task(slots, wording, phrases, user)


def _slot(name: str, table: Any) -> Slot:
    place = f"slots.{name}"
    _table(table, place, ("ask", "confirm", "values"))
    if missing := [key for key in ("ask", "values") if not table.get(key)]:
        raise ValueError(f"{place} lacks {missing[0]}")
    given = table["values"]
    entries = (
        list(given.items()) if isinstance(given, dict) else [(value, []) for value in _texts(given, f"{place}.values")]
    )
    if len(entries) < 2:
        raise ValueError(f"{place}.values needs at least two values")
    phrases: dict[tuple[str, ...], int] = {}
    for index, (value, others) in enumerate(entries):
        for text in [value, *_texts(others, f"{place}.values.{value}")]:
            if (owner := phrases.setdefault(phrase_of(text), index)) != index:
                raise ValueError(f"{place}: {text!r} names both {entries[owner][0]!r} and {value!r}")
    confirm = _wording(table.get("confirm", f"Did you say {{{name}}}?"), f"{place}.confirm", [name])
    if f"{{{name}}}" not in confirm:
        raise ValueError(f"{place}.confirm must name the value, as {{{name}}}")
    return Slot(
        name, _wording(table["ask"], f"{place}.ask", ()), confirm, tuple(value for value, _ in entries), phrases
    )


def _table(given: Any, place: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError(f"{place} must be a table, such as [{'slots.city' if place == 'slots' else place}]")
    if unknown := [key for key in given if keys is not None and key not in keys]:
        raise ValueError(f"{place} has the unknown key {unknown[0]!r}; choose from {', '.join(keys or ())}")
    return given


def _texts(given: Any, place: str) -> list[str]:
    if not isinstance(given, list) or not all(isinstance(text, str | int) and phrase_of(str(text)) for text in given):
        raise ValueError(f"{place} must be a list of texts, each with a letter or digit")
    return list(map(str, given))


def _wording(given: Any, place: str, fields: Collection[str]) -> str:
    if not isinstance(given, str):
        raise ValueError(f"{place} must be a text in quotes")
    if unknown := [field for field in _FIELD.findall(given) if field not in fields]:
        allowed = ", ".join(f"{{{field}}}" for field in fields) or "no value"
        raise ValueError(f"{place} has {{{unknown[0]}}}, but can name {allowed}")
    return given
