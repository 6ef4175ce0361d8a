"""Gathering rows that are turns into their conversations."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..text_files import printable
from .columns import NO_COLUMN, Row, cell_text
from .files import DataFile
from .layouts import Layout, unrecognised
from .ordering import by_number, by_time
from .roles import as_chat
from .turns import Conversation, Turn, has_links

logger = logging.getLogger(__name__)


@dataclass
class _Group:
    """The turns of one conversation, and what is known of its first row."""

    place: str
    layout: Layout
    header: list[str]
    split: str | None
    turns: list[Turn] = field(default_factory=list)


class Gatherer:
    """Holds the turns of one table to its end, since conversations may be interleaved, as in a log by time.

    Attributes:
        is_nested: The table is a list inside a row, and so known to be one conversation.
    """

    def __init__(self, file: DataFile, is_nested: bool) -> None:
        self.file = file
        self.is_nested = is_nested
        self._given_key = file.options.columns.get("conversation_id")
        self._groups: dict[tuple[str | None, ...], _Group] = {}
        self._spare_ids: dict[str, set[str]] = defaultdict(set)
        self._has_text = False

    def add(self, turn: Turn, row: Row, layout: Layout, place: str, split: str | None) -> None:
        """Take the turn that was read from `row`."""
        columns = layout.key[:1] if self._given_key else layout.key
        names = [cell_text(row[column], place).strip() for column in columns]
        if layout.has_id and not names[0] and self._given_key != NO_COLUMN:
            raise ValueError(f"{place}: the {printable(columns[0])} is empty; fill it in on every row")
        key = (split, *names)
        if key not in self._groups:
            self._groups[key] = _Group(place, layout, list(row), split)
        self._groups[key].turns.append(turn)
        self._has_text |= bool(turn.text or layout.found["text"])  # a turn without is a picture or a tool's call
        for column in layout.spare_ids:
            self._spare_ids[column].add(str(row[column]))

    def conversations(self, persona: str, last_emotion: str | None) -> Iterator[Conversation]:
        """Each conversation, in the order spoken. See `as_chat` for `last_emotion`."""
        groups = list(self._groups.values())
        if groups and not self._has_text:
            raise unrecognised(groups[0].header, groups[0].place)
        if not self.is_nested:
            self._check_roles(groups)
        for group in groups:
            arrange = by_number if group.layout.number else by_time
            needs_order = any(turn.order for turn in group.turns) and not has_links(group.turns)
            for turns in arrange(group.turns, group.place) if needs_order else [group.turns]:
                conversation = as_chat(turns, last_emotion)
                conversation.split = group.split
                conversation.persona = conversation.persona or persona
                conversation.source = "empatheticdialogues" if "selfeval" in group.header else None
                yield conversation

    def _check_roles(self, groups: list[_Group]) -> None:
        count = sum(len(group.turns) for group in groups)
        for column, values in self._spare_ids.items():
            if len(groups) < len(values) < count:
                name = printable(column)
                advice = f"give --columns conversation_id={name} if it does, or else conversation_id={NO_COLUMN}"
                raise ValueError(f"{self.file}: the column {name} may tell conversations apart; {advice}")
        speakers = [{turn.speaker for turn in group.turns} for group in groups]
        if count > len(groups) and all(len(names) == 1 and None not in names for names in speakers):
            advice = f"name their column with --columns speaker=NAME, or give speaker={NO_COLUMN} if turns alternate"
            logger.warning(f"{self.file}: no conversation has two speakers; {advice}.")
