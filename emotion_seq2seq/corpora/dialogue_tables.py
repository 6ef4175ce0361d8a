"""Conversations from a table: a row for each pair, for each conversation, or for each turn."""

import ast
import json
from collections.abc import Callable, Iterator
from typing import Any

from ..emotions import EMOTIONS, NON_EMOTION, normalise_label
from .conversation import Conversation
from .files import DataFile, split_name
from .tables import SPEAKER_KEYS, Row, cell_text, pick_column, read_rows

COLUMNS = {
    "message": ("prompt", "input", "question", "query", "context", "instruction", "source", "user"),
    "reply": ("response", "answer", "output", "completion", "target", "assistant"),
    "turns": ("messages", "dialog", "dialogue", "conversation", "conversations", "utterances"),
    "conversation_id": ("conv_id", "dialogue_id", "dialog_id", "chat_id", "thread_id"),
    "text": ("utterance", "content", "message"),
    "emotion": ("emotions", "label", "reply_emotion"),
}
TURN_TEXT_KEYS = ("content", "text", "value", "utterance", "message")
UNSPOKEN_ROLES = ("system", "developer", "tool", "function")

REPLY_COLUMNS = (*EMOTIONS, NON_EMOTION)

Reader = Callable[[Row, str], Conversation | None]


def read_table(file: DataFile) -> Iterator[Conversation]:
    readers: dict[tuple[str, ...], Reader] = {}
    last_turns: dict[str, str] = {}
    names = dict.fromkeys([*COLUMNS, *(name for others in COLUMNS.values() for name in others), *REPLY_COLUMNS])
    for place, row in read_rows(file, names):
        if "message" in row and "reply" not in row and sum(name in row for name in REPLY_COLUMNS) > 1:
            yield from _wide(row, place)
            continue
        if (columns := tuple(row)) not in readers:
            readers[columns] = _reader(row, place, last_turns)
        if conversation := readers[columns](row, place):
            conversation.split = split_name(row["split"], place) if "split" in row else None
            yield conversation


def _wide(row: Row, place: str) -> Iterator[Conversation]:
    message = cell_text(row["message"], place)
    fitting = _label(row.get("fitting"), place)
    split = split_name(row.get("split"), place)
    for emotion in REPLY_COLUMNS:
        reply = cell_text(row.get(emotion), place)
        if reply.strip():
            yield Conversation([message, reply], split, [None, emotion], message, fitting=fitting in (None, emotion))


def _reader(first: Row, first_place: str, last_turns: dict[str, str]) -> Reader:
    def column(role: str) -> Any:
        return pick_column(first, role, COLUMNS[role], first_place)

    emotion = column("emotion")

    def pair(row: Row, place: str) -> Conversation:
        turns = [cell_text(row[message], place), cell_text(row[reply], place)]
        return Conversation(turns, emotions=[None, _label(row.get(emotion), place)])

    def one_turn(row: Row, place: str) -> Conversation | None:
        """Conversations may be interleaved, as in a log by time."""
        group, turn = cell_text(row[identity], place).strip(), cell_text(row[text], place)
        if not group:
            raise ValueError(f"{place}: the {identity} is empty; fill it in on every row")
        before, last_turns[group] = last_turns.get(group), turn
        if before is None:
            return None
        source = "empatheticdialogues" if "selfeval" in row else None
        return Conversation([before, turn], None, [None, _label(row.get(emotion), place)], group, source)

    has_list = any(isinstance(first.get(name), list) for name in ("turns", *COLUMNS["turns"]))
    if not has_list and (reply := column("reply")) and (message := column("message")):
        return pair
    if not has_list and (identity := column("conversation_id")) and (text := column("text")):
        return one_turn
    if turns := column("turns"):
        return lambda row, place: _listed(row[turns], row.get(emotion), place)
    expected = "message and reply; turns; or conversation_id and text"
    advice = "name them, as in --columns message=NAME,reply=NAME"
    raise ValueError(f"{first_place}: expected the columns {expected}. Found {', '.join(first)}; {advice}")


def _listed(cell: Any, labels: Any, place: str) -> Conversation:
    """Texts, or chat messages. What one speaker says in a row is one turn, and instructions and tools are left out."""
    items, labels = _as_list(cell), _as_list(labels)
    if not isinstance(items, list):
        raise ValueError(f"{place}: turns must be a list of texts or chat messages")
    if isinstance(labels, list) and len(labels) != len(items):
        raise ValueError(f"{place}: {len(labels)} emotions for {len(items)} turns; give one for each")
    turns: list[str] = []
    emotions, last_speaker = list[str | None](), None
    prompts = []
    last_answer = 0
    for index, item in enumerate(items):
        speaker, label = None, labels[index] if isinstance(labels, list) else None
        if isinstance(item, dict):
            speaker, label = _first(item, SPEAKER_KEYS), item.get("emotion", label)
            if not any(key in item for key in (*TURN_TEXT_KEYS, "tool_calls")):
                raise ValueError(f"{place}: a chat message needs content or text; found {', '.join(item)}")
            item = _first(item, TURN_TEXT_KEYS)
            if isinstance(item, list):
                item = " ".join(str((part.get("text") or "") if isinstance(part, dict) else part) for part in item)
            if speaker in ("system", "developer") and item:
                prompts.append(cell_text(item, place))
            if str(speaker).lower() in UNSPOKEN_ROLES or item is None:
                continue
        if speaker is not None and speaker == last_speaker:
            turns[-1] += f" {cell_text(item, place)}"
        else:
            turns.append(cell_text(item, place))
            emotions.append(_label(label, place))
        last_speaker = speaker
        if speaker == "assistant":
            last_answer = len(turns) - 1
    persona = " ".join(prompts)
    if last_answer and isinstance(labels, str) and labels.strip():
        emotions[last_answer] = _label(labels, place)
        return Conversation(turns[: last_answer + 1], emotions=emotions, persona=persona, first_reply=last_answer)
    return Conversation(turns, emotions=emotions, persona=persona)


def _as_list(cell: Any) -> Any:
    """A CSV cell holds a list as JSON or, from pandas, as Python."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell.strip())
            except (ValueError, SyntaxError, RecursionError, TypeError):
                continue
    return cell


def _first(item: Row, keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _label(cell: Any, place: str) -> str | None:
    return None if cell is None else normalise_label(cell_text(cell, place)) or None
