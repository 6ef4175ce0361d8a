"""The labelled texts in one file: a table, CBET or GoEmotions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..emotions import EMOTIONS, NON_EMOTION, SYNONYMS
from .columns import Row, cell_text, columns_named, listing, pick_column
from .files import DataFile
from .grids import Strictness
from .names import MISSING, UNNAMED_SOURCE, emotion_name, plain_label, split_name
from .tables import read_rows

# `sit` and `field1` are ISEAR's.
TEXT_COLUMNS = ("sentence", "utterance", "content", "message", "tweet", "comment", "sit")
LABEL_COLUMNS = ("labels", "emotion", "emotions", "class", "category", "sentiment", "field1")
LABEL_LISTS = ("labels.txt", "emotions.txt")  # GoEmotions comes with one
CBET_IDS = dict(enumerate(("anger", "fear", "joy", "love", "sadness", "surprise", "thankfulness", "disgust", "guilt")))
# GoEmotions' `remorse` (24) and `gratitude` (15) stand for guilt and thankfulness.
GOEMOTIONS_IDS = dict(zip((2, 11, 14, 24, 17, 18, 25, 26, 15), EMOTIONS, strict=True))
FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}

_CBET_LINE = re.compile(r"(?P<text>.*)\t\t(?P<ids>[0-8])")
_GOEMOTIONS_LINE = re.compile(r"(?P<text>.*)\t(?P<ids>\d\d?(?:,\d\d?)*)\t(?P<comment>\w+)")
_REDDIT_ID = re.compile(r"[de][a-z0-9]{6}")
_NO_LABEL_COLUMN = re.compile(r"(is|has)_.*|(.*[ _])?id|index|split|sheet|example_very_unclear|unnamed.*|")


@dataclass(frozen=True)
class LabelledText:
    """No `labels` means no emotion."""

    text: str
    labels: tuple[str, ...]
    split: str | None


def read_labelled_file(file: DataFile) -> Iterator[LabelledText]:
    """Its texts, with labels in lower case. Synonyms stay, since a tagger may have one as its own label."""
    layout = _known_layout(file)
    return _read_table(file) if layout is None else _read_known_layout(file, layout)


def has_the_nine(file: DataFile) -> bool:
    """Whether it is CBET or GoEmotions, which are read as the paper's nine emotions."""
    return _known_layout(file) is not None or _is_named_goemotions(file)


def source_of(file: DataFile) -> str:
    """GoEmotions' own files are named only after their splits."""
    return "goemotions" if file.source == UNNAMED_SOURCE and _known_layout(file) is _GOEMOTIONS_LINE else file.source


def _known_layout(file: DataFile) -> re.Pattern[str] | None:
    if file.suffix not in (".txt", ".tsv") or file.options.columns:
        return None
    head = [line.rstrip() for line in file.head()]
    if head and _CBET_LINE.fullmatch(head[0]):
        return _CBET_LINE
    if not head or not _GOEMOTIONS_LINE.fullmatch(head[0]):
        return None
    # Any table may have a text, a number and a word, so Reddit's ids or the list of labels must confirm it.
    comments = [match["comment"] for match in map(_GOEMOTIONS_LINE.fullmatch, head) if match]
    has_ids = all(map(_REDDIT_ID.fullmatch, comments)) and len(set(comments)) == len(comments)
    lists = filter(None, map(file.beside, LABEL_LISTS))
    has_list = any(line.strip() == "admiration" for labels in lists for line in labels.head()[:1])
    return _GOEMOTIONS_LINE if has_ids or has_list or _is_named_goemotions(file) else None


def _is_named_goemotions(file: DataFile) -> bool:
    return "goemotions" in re.sub("[^a-z]", "", file.source.lower())


def _read_known_layout(file: DataFile, layout: re.Pattern[str]) -> Iterator[LabelledText]:
    names = CBET_IDS if layout is _CBET_LINE else GOEMOTIONS_IDS
    file_split = file.split
    lines = ((number, line.rstrip()) for number, line in enumerate(file.lines(), 1) if line.strip())
    for count, (number, line) in enumerate(lines, 1):
        match = layout.fullmatch(line)
        if not match:
            raise ValueError(f"{file}, line {number}: not in the layout of the file's first line")
        split = file_split
        if layout is _CBET_LINE:
            # CBET has no splits of its own: lines 10, 20, ... test and lines 1, 11, ... validate.
            split = split or {0: "test", 1: "validation"}.get(count % 10, "train")
        ids = map(int, match["ids"].split(","))
        yield LabelledText(match["text"], tuple(names[index] for index in ids if index in names), split)


def _read_table(file: DataFile) -> Iterator[LabelledText]:
    """A label column, or a column of 0 or 1 for each label, as the whole of CBET has."""
    file_split = file.split
    only_nine = _is_named_goemotions(file)
    known = ("text", "label", *TEXT_COLUMNS, *LABEL_COLUMNS, "split", *EMOTIONS)
    rows = list(read_rows(file, known, Strictness.DROP_TOO_WIDE))
    flags = _flag_columns([row for _, row in rows])
    for place, row in rows:
        text_column = pick_column(row, "text", TEXT_COLUMNS, place)
        label_column = pick_column(row, "label", LABEL_COLUMNS, place)
        if text_column is None or (label_column is None and not flags):
            advice = "name them, as in --columns text=NAME,label=NAME, or without a header: --columns text=1,label=2"
            raise ValueError(f"{place}: expected the columns text and label; found {listing(row)}; {advice}")
        text = cell_text(row[text_column], place).strip()
        if not text:
            continue
        names = _listed(row[label_column], place) if label_column else [n for n in flags if _is_set(row, n, place)]
        labels = list(map(plain_label, names))
        if label_column and not MISSING.isdisjoint(labels):
            raise ValueError(f"{place}: the label is empty; write {NON_EMOTION} for a text without emotion")
        if only_nine:
            labels = [label for label in labels if SYNONYMS.get(label, label) in EMOTIONS]
        split = split_name(row.get("split"), place) or file_split
        yield LabelledText(text, tuple(label for label in labels if label != NON_EMOTION), split)


def _flag_columns(rows: list[Row]) -> list[str]:
    """The columns named after an emotion, and beside them any other that holds only 0 and 1."""
    header = list(rows[0]) if rows else []
    named = [name for name in header if emotion_name(name) in EMOTIONS]
    if not named:
        return []
    others = [name for name in header if name not in named and not _NO_LABEL_COLUMN.fullmatch(name)]
    # A row of totals or units has no text, and says nothing of what a column holds.
    texts = columns_named(header, ("text", *TEXT_COLUMNS))
    with_text = [row for row in rows if any(map(row.get, texts))]
    values = {name: {_flag_text(row.get(name)) for row in with_text} for name in others}
    flags = named + [name for name in others if values[name] <= FLAGS.keys() and values[name] != {""}]
    return flags if len(flags) > 1 else []


def _listed(cell: object, place: str) -> list[str]:
    names = cell if isinstance(cell, list) else re.split("[,;|]", cell_text(cell, place))
    return [cell_text(name, place).strip("[]'\" ") for name in names]


def _flag_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip().lower()


def _is_set(row: Row, name: str, place: str) -> bool:
    flag = _flag_text(row.get(name))
    if flag not in FLAGS:
        raise ValueError(f"{place}: {listing([name])} must be 0 or 1, not {flag!r}")
    return FLAGS[flag]
