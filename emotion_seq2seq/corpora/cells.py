"""What the cells of a dialogue's row hold."""

import ast
import json
import re

from .columns import Row, cell_text
from .layouts import Layout
from .names import MISSING, emotion_name
from .ordering import NUMBER
from .turns import Conversation, Turn

# Reddit puts a kind before an id, and pandas turns a column of numbers with gaps into decimals.
_ID_DECORATION = re.compile(r"^t[13]_|(?<=\d)\.0$")
_SCORE = re.compile(r"[01](\.\d+)?|true|false", re.IGNORECASE)


def cell(row: Row, layout: Layout, role: str) -> object:
    """The first filled cell of a role. Parquet gives every chat message the keys of all the others."""
    for column in layout.found[role]:
        if row[column] is not None:
            return row[column]
    return None


def label(value: object, place: str) -> str | None:
    """The emotion in a cell, under its canonical name."""
    return None if value is None else emotion_name(cell_text(value, place))


def persona(row: Row, layout: Layout) -> str:
    """A row's system prompt, which may be a list of sentences."""
    value = cell(row, layout, "persona")
    return " ".join(part for part in (value if isinstance(value, list) else [value]) if isinstance(part, str))


def as_list(value: object) -> list[object] | None:
    """A cell's list. CSV holds one as JSON or, from pandas, as Python; `datasets` may hold a list for each key."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        return _parsed(value.strip())
    if isinstance(value, dict) and value and all(isinstance(column, list) for column in value.values()):
        is_table = len(value) > 1 and len(set(map(len, value.values()))) == 1
        is_flat = not any(isinstance(item, dict) for column in value.values() for item in column[:1])
        if is_table and is_flat:
            return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
    return value if isinstance(value, list) else None


def read_turn(row: Row, layout: Layout, text: object, place: str) -> Turn:
    """The turn in a row, whose text the caller has found."""
    speaker = cell(row, layout, "speaker")
    return Turn(
        text=speech(text, place),
        speaker=None if speaker in (None, []) else str(speaker).strip() or None,
        emotion=label(cell(row, layout, "emotion"), place),
        order=_order(row, layout) or None,
        id=_identity(cell(row, layout, "id")),
        parent=_identity(cell(row, layout, "parent")),
    )


def speech(value: object, place: str) -> str:
    """A turn's text, which may come in lines or in parts, some of them pictures."""
    if not isinstance(value, list):
        return cell_text(value, place)
    return " ".join(cell_text(part.get("text") if isinstance(part, dict) else part, place) for part in value)


def read_wide(row: Row, layout: Layout, place: str) -> Conversation:
    """A message with a reply in each emotion's column. All of them go to one split."""
    message = cell_text(row[layout.only("message", place) or ""], place)
    fitting = label(cell(row, layout, "fitting"), place)
    if fitting is not None and fitting not in layout.replies:
        raise ValueError(
            f"{place}: fitting is {fitting!r}, which is no column; choose from {', '.join(layout.replies)}"
        )
    turns = [Turn(message, id="message")]
    for emotion, column in layout.replies.items():
        reply = cell_text(row[column], place).strip()
        if _SCORE.fullmatch(reply):
            raise ValueError(f"{place}: {emotion} is {reply}, not a reply; labelled texts are for train-tagger")
        if reply:
            fits = emotion == fitting or not layout.found["fitting"]
            turns.append(Turn(reply, emotion=emotion, parent="message", fitting=fits))
    return Conversation(turns, dealt_by=message)


def _order(row: Row, layout: Layout) -> str:
    """A turn's number, or its time if it has no number, or only a name such as `u7`."""
    time = " ".join(str(row[column]) for column in layout.time if row[column] is not None).strip()
    if layout.number is None:
        return time
    number = str(row[layout.number]).strip()
    return time if time and number and not NUMBER.fullmatch(number) else number


def _parsed(text: str) -> list[object] | None:
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            continue
        return value if isinstance(value, list) else None
    return None


def _identity(value: object) -> str | None:
    text = "" if value is None else str(value).strip()
    return None if text.lower() in (*MISSING, "none") else _ID_DECORATION.sub("", text)
