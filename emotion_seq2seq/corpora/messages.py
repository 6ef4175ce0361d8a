"""The messages in a table, for a model to answer or tag: one for each row, so that the output lines up."""

from collections.abc import Iterator

from .cells import as_list, cell, speech
from .columns import cell_text, listing, pick_column
from .files import DataFile
from .grids import Strictness
from .layouts import find_layout
from .tables import read_rows

TEXT_COLUMNS = ("text", "message", "prompt", "input", "sentence", "utterance", "content")
CHAT_COLUMN = "messages"


def read_messages(file: DataFile, conversations: bool = False) -> Iterator[str | list[dict[str, str]]]:
    """Each row's text or, with `conversations`, its chat messages if it has some and `--columns` names no text."""
    given = file.options.columns
    role = "text" if "text" in given else "message"
    takes_chats = conversations and given.keys() <= {CHAT_COLUMN}
    known = (*TEXT_COLUMNS, CHAT_COLUMN) if conversations else TEXT_COLUMNS
    for place, row in read_rows(file, known, Strictness.KEEP_EMPTY):
        chat = as_list(row.get(CHAT_COLUMN)) if takes_chats else None
        if chat is not None:
            yield [_chat_message(item, place) for item in chat] or ""
            continue
        column = pick_column(row, role, TEXT_COLUMNS, place)
        if column is None:
            raise ValueError(f"{place}: no column message or text among {listing(row)}; give --columns text=NAME")
        yield _whole(cell_text(row[column], place))


def _chat_message(item: object, place: str) -> dict[str, str]:
    if isinstance(item, dict):
        layout = find_layout(tuple(item))
        role = cell(item, layout, "speaker")
        if isinstance(role, str):
            return {"role": role.strip().lower(), "content": _whole(speech(cell(item, layout, "text"), place))}
    raise ValueError(f'{place}: each of the messages must be like {{"role": "user", "content": "Hello"}}')


def _whole(text: str) -> str:
    """JSON can hold half an emoji, which no tokenizer takes."""
    return text.encode(errors="replace").decode()
