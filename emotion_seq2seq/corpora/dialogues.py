"""Reading conversations."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ..emotions import normalise_label
from ..text_files import read_lines
from .files import read_rows, split_name, split_of_file


@dataclass(frozen=True)
class Conversation:
    """`emotion` is the reply's, where a file of pairs gives it."""

    turns: list[str]
    split: str | None = None
    emotion: str | None = None


def read_conversations(path: Path) -> Iterator[Conversation]:
    """A table with `turns`, or with `message` and `reply`; or plain lines, where a blank one ends a conversation."""
    file_split = split_of_file(path)
    if path.suffix.lower() == ".txt":
        blocks = groupby(read_lines(path), key=lambda line: bool(line.strip()))
        yield from (Conversation(list(lines), file_split) for has_text, lines in blocks if has_text)
        return
    for place, row in read_rows(path, ("message", "reply")):
        emotion = None
        if "turns" in row:
            turns = row["turns"]
        elif "message" in row and "reply" in row:
            turns = [row["message"], row["reply"]]
            emotion = normalise_label(str(row.get("emotion") or "")) or None
        else:
            raise ValueError(f"{place}: expected the column turns, or message and reply; found {', '.join(row)}")
        if not isinstance(turns, list) or any(isinstance(turn, list | dict) for turn in turns):
            raise ValueError(f"{place}: turns must be a list of texts")
        texts = ["" if turn is None else str(turn) for turn in turns]
        yield Conversation(texts, split_name(row.get("split"), place) or file_split, emotion)
