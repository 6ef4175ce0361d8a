"""Conversations from tables and JSON. A row is a pair, a turn, or holds more rows, as a conversation holds turns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..text_files import printable
from .cells import as_list, cell, label, persona, read_turn, read_wide
from .columns import Renamer, Row, ambiguous, cell_text
from .files import DataFile
from .gathering import Gatherer
from .layouts import KNOWN_NAMES, Layout, find_layout, unrecognised
from .names import SPLIT_WORDS, split_name
from .roles import as_chat
from .tables import is_json, is_json_lines, json_document, json_lines, stored_rows
from .turns import Conversation, Turn

Values = Iterable[tuple[str, object]]  # each with its place


@dataclass(frozen=True)
class _Scope:
    """What rows inherit from the row that holds them.

    Attributes:
        emotion: The label of the assistant's last turn.
        holder: The key that they are under, if it says that they are turns: then a text alone is one.
        keyed: Each is an object whose keys may be ids or splits, unlike a record, whose keys are columns.
        in_record: A record holds them, so that a list among them is no conversation of its own.
    """

    split: str | None = None
    persona: str = ""
    emotion: str | None = None
    holder: str | None = None
    keyed: bool = False
    in_record: bool = False


def read_table(file: DataFile) -> Iterator[Conversation]:
    """The conversations in a table of any format, or in JSON of any depth."""
    reader = _Reader(file)
    if not is_json(file):
        yield from reader.table(stored_rows(file, KNOWN_NAMES), _Scope())
    elif is_json_lines(file):
        yield from reader.table(json_lines(file), _Scope())
    else:
        content = json_document(file)
        if isinstance(content, list):
            holder = "" if content and isinstance(content[0], str) else None
            yield from reader.items(content, str(file), _Scope(holder=holder))
        else:
            yield from reader.table([(str(file), content)], _Scope(keyed=True))
    reader.renamer.require_named_columns()


class _Reader:
    def __init__(self, file: DataFile) -> None:
        self.renamer = Renamer(file, KNOWN_NAMES)
        self.given = file.options.columns

    def items(self, items: list[object], place: str, scope: _Scope) -> Iterator[Conversation]:
        if scope.holder is not None and all(isinstance(item, str) for item in items):
            return iter([Conversation([Turn(str(item)) for item in items], scope.split, scope.persona)])
        return self.table(((f"{place}, item {number}", item) for number, item in enumerate(items, 1)), scope)

    def table(self, values: Values, scope: _Scope) -> Iterator[Conversation]:
        gatherer = Gatherer(self.renamer.file, is_nested=scope.holder is not None)
        for place, value in values:
            if isinstance(value, list) and not scope.in_record:
                yield from self.items(value, place, replace(scope, holder="", keyed=False, in_record=True))
                continue
            if not isinstance(value, dict) and scope.holder is None:
                raise ValueError(f"{place}: expected a JSON object, or a list of turns")
            raw = value if isinstance(value, dict) else {"text": cell_text(value, place)}
            row, layout = self._row(raw, place)
            split = split_name(cell(row, layout, "split"), place) or scope.split
            kind = self._kind(row, layout, scope.holder)
            if kind == "conversation":
                yield from self._conversation(row, layout, place, replace(scope, split=split))
            elif kind in ("pair", "wide"):
                conversation = self._pair(row, layout, place) if kind == "pair" else read_wide(row, layout, place)
                conversation.split = split
                conversation.persona = conversation.persona or persona(row, layout) or scope.persona
                yield conversation
            elif kind == "turn" or (scope.holder is not None and layout.found["speaker"] and not self._speaks(raw)):
                turn = read_turn(row, layout, _text(row, layout, place, scope), place)
                gatherer.add(turn, row, layout, place, split)
            else:
                yield from self._nested(raw, place, replace(scope, split=split))
        yield from gatherer.conversations(scope.persona, scope.emotion)

    def _row(self, raw: Row, place: str) -> tuple[Row, Layout]:
        row = self.renamer.rename(raw, place)
        return row, find_layout(tuple(row))

    def _kind(self, row: Row, layout: Layout, holder: str | None) -> str | None:
        turns = cell(row, layout, "turns")
        speaker = cell(row, layout, "speaker")
        if turns is not None and speaker is not None and _is_one_speakers(turns, speaker, layout, holder):
            return "turn"
        if isinstance(turns, list) or (turns is not None and "turns" in self.given):
            return "conversation"
        if layout.found["message"] and (layout.found["reply"] or layout.replies):
            return "wide" if layout.replies else "pair"
        is_one_text = speaker is not None or not isinstance(cell(row, layout, "text"), list | dict)
        if layout.found["text"] and is_one_text and (holder is not None or layout.places_a_turn):
            return "turn"
        is_listed = isinstance(turns, str) or as_list(turns) is not None
        return "conversation" if is_listed or (turns is None and layout.found["turns"]) else None

    def _conversation(self, row: Row, layout: Layout, place: str, outer: _Scope) -> Iterator[Conversation]:
        turns = cell(row, layout, "turns")
        items = as_list([] if turns in (None, "") else turns)
        if items is None:
            raise ValueError(
                f"{place}: turns must be a list of texts or chat messages; name it with --columns turns=NAME"
            )
        emotion = cell(row, layout, "emotion")
        emotions = as_list(emotion)
        if emotions is not None and len(emotions) != len(items):
            raise ValueError(f"{place}: {len(emotions)} emotions for {len(items)} turns; give one for each")
        for role, values in (("emotion", emotions), ("speaker", as_list(cell(row, layout, "speaker")))):
            if values and len(values) == len(items) and not (role == "speaker" and isinstance(items[0], dict)):
                items = [_with(item, role, value) for item, value in zip(items, values, strict=True)]
        # A `label` may as well be a rating of the whole chat.
        has_emotion = isinstance(emotion, str) and emotions is None and layout.first("emotion") != "label"
        scope = _Scope(
            split=outer.split,
            persona=persona(row, layout) or outer.persona,
            emotion=label(emotion, place) if has_emotion else None,
            holder=layout.first("turns"),
            in_record=not outer.keyed,
        )
        return self.items(items, place, scope)

    def _pair(self, row: Row, layout: Layout, place: str) -> Conversation:
        message = row[layout.only("message", place) or ""]
        reply = row[layout.only("reply", place) or ""]
        earlier = as_list(cell(row, layout, "history")) or []
        context = [*earlier, *message] if isinstance(message, list) else [*earlier, message]
        turns = [turn for item in context for turn in self._turns_in(item, place)]
        for turn in turns:
            turn.is_reply = False
        is_chat_message = isinstance(reply, list) and len(reply) == 1 and isinstance(reply[0], dict)
        text = self._turns_in(reply, place)[0].text if is_chat_message else cell_text(reply, place)
        fitting = str(cell(row, layout, "fitting")).strip().lower() not in ("false", "0")
        emotion = label(row.get(layout.only("emotion", place) or "emotion"), place)
        conversation = as_chat([*turns, Turn(text, emotion=emotion, fitting=fitting)])
        if layout.has_id:
            conversation.dealt_by = cell_text(row[layout.key[0]], place).strip() or None
        return conversation

    def _turns_in(self, item: object, place: str) -> list[Turn]:
        """A text, a chat message, or a list of them."""
        if isinstance(item, list):
            return [turn for inner in item for turn in self._turns_in(inner, place)]
        if not isinstance(item, dict):
            return [Turn(cell_text(item, place))]
        row, layout = self._row(item, place)
        if not layout.found["text"]:
            raise unrecognised(item, place)
        return [read_turn(row, layout, cell(row, layout, "text"), place)]

    def _nested(self, raw: Row, place: str, scope: _Scope) -> Iterator[Conversation]:
        """The conversations somewhere inside an object, as in seasons of episodes of scenes."""
        inner = {key: value for key, value in raw.items() if self._speaks(value, _holder(key, scope), scope.keyed)}
        if not inner:
            raise unrecognised(raw, place)
        if len(inner) > 1 and not scope.keyed:
            raise ambiguous("turns", list(inner), place)
        objects = []
        for key, value in inner.items():
            where = f"{place}, {printable(key)}"
            split = SPLIT_WORDS.get(key.lower())
            if isinstance(value, list):
                yield from self.items(value, where, _Scope(split or scope.split, holder=_holder(key, scope)))
            elif split:
                yield from self.table([(where, value)], _Scope(split, keyed=True))
            else:
                objects.append((where, value))
        yield from self.table(objects, _Scope(scope.split, keyed=True))

    def _speaks(self, value: object, holder: str | None = None, keyed: bool = False) -> bool:
        """Whether there is dialogue anywhere in a value, and not just metadata."""
        if isinstance(value, dict):
            if self._kind(*self._row(value, str(self.renamer.file)), holder=None):
                return True
            return any(self._speaks(inner, _holder(key, _Scope(keyed=keyed)), keyed) for key, inner in value.items())
        if not isinstance(value, list) or not value:
            return False
        if (keyed and isinstance(value[0], list)) or (holder is not None and isinstance(value[0], str | dict)):
            return True
        return any(self._speaks(item) for item in value if isinstance(item, dict))


def _is_one_speakers(turns: object, speaker: object, layout: Layout, holder: str | None) -> bool:
    """Whether what is named like a conversation is one turn: a script's `dialogue`, or a caption's lines."""
    if layout.found["text"]:
        return False
    if isinstance(turns, str):
        return layout.first("turns") in ("dialogue", "dialog") and as_list(turns) is None
    is_lines = isinstance(turns, list) and all(isinstance(line, str) for line in turns)
    has_one_name = isinstance(speaker, list) and len(speaker) == 1
    return is_lines and (holder == "turns" or has_one_name)


def _text(row: Row, layout: Layout, place: str, scope: _Scope) -> object:
    if scope.holder is None:
        layout.only("text", place)
    return cell(row, layout, "text" if layout.found["text"] else "turns")


def _holder(key: str, scope: _Scope) -> str | None:
    """A list under an id, such as `chat_7`, is a conversation."""
    return key if scope.keyed and any(map(str.isdigit, key)) else None


def _with(item: object, role: str, value: object) -> Row:
    return {role: value} | (item if isinstance(item, dict) else {"text": item})
