"""Reading texts labelled with emotions."""

import logging
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from datasets import Dataset, DatasetDict

from ..emotions import EMOTIONS, NON_EMOTION, SYNONYMS, normalise_label
from .cleaning import ENGLISH_FILE_SHARE, clean, comparison_key, english_share, is_english
from .files import DEFAULTS, SPLITS, DataFile, ReadOptions, find_files, split_name
from .tables import Row, cell_text, pick_column, read_rows

logger = logging.getLogger(__name__)

VALIDATION_SHARE = 0.1
TEXT_COLUMNS = ("sentence", "utterance", "content", "message", "tweet", "comment")
LABEL_COLUMNS = ("labels", "emotion", "emotions", "class", "category", "sentiment")
CBET_IDS = dict(enumerate(("anger", "fear", "joy", "love", "sadness", "surprise", "thankfulness", "disgust", "guilt")))
# GoEmotions' `remorse` (24) and `gratitude` (15) stand for guilt and thankfulness.
GOEMOTIONS_IDS = dict(zip((2, 11, 14, 24, 17, 18, 25, 26, 15), EMOTIONS, strict=True))

_CBET_LINE = re.compile(r"(?P<text>.*)\t\t(?P<ids>[0-8])")
_GOEMOTIONS_LINE = re.compile(r"(?P<text>.*)\t(?P<ids>\d\d?(?:,\d\d?)*)\t\w+")


@dataclass(frozen=True)
class LabelledText:
    """No `labels` means no emotion."""

    text: str
    labels: tuple[str, ...]
    split: str | None


def read_labelled(
    paths: Sequence[str | Path],
    emotions: Sequence[str] | None = None,
    seed: int = 0,
    unsplit: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> tuple[DatasetDict, list[str]]:
    """The three splits, with `text`, `labels` (0 or 1 for each emotion) and `source`; and the emotions.

    Without `emotions`, they are the paper's nine if CBET or GoEmotions is among the files, else the labels found.
    Texts without a split go to `unsplit`, or else are dealt to training and validation.
    """
    # GoEmotions comes with a list of its label names.
    files = [file for file in find_files(paths, options) if file.plain.name not in ("labels.txt", "emotions.txt")]
    texts = [(file, list(_read_file(file))) for file in files]
    if emotions is None:
        found = {label for _, rows in texts for row in rows for label in row.labels}
        emotions = EMOTIONS if any(_known_layout(file) or _is_goemotions(file) for file in files) else sorted(found)
    emotions = list(dict.fromkeys(map(normalise_label, emotions)))
    generator, skipped = random.Random(seed), Counter[str]()
    splits: dict[str, list[dict]] = {name: [] for name in SPLITS}
    for file, rows in texts:
        source, in_english = file.source, english_share(row.text for row in rows[:1000]) >= ENGLISH_FILE_SHARE
        for row in rows:
            labels = {label if label in emotions else SYNONYMS.get(label) for label in row.labels}
            if row.labels and labels.isdisjoint(emotions):
                skipped.update(row.labels)
                continue
            split = row.split or unsplit or ("validation" if generator.random() < VALIDATION_SHARE else "train")
            targets = [float(emotion in labels) for emotion in emotions]
            splits[split].append(
                {"text": clean(row.text, is_english(row.text, in_english)), "labels": targets, "source": source}
            )
    if not splits["validation"] and not unsplit:
        generator.shuffle(splits["train"])
        count = max(1, round(VALIDATION_SHARE * len(splits["train"])))
        splits["validation"], splits["train"] = splits["train"][:count], splits["train"][count:]
    held_out = {_key(row["text"]) for name in ("validation", "test") for row in splits[name]}
    splits["train"] = [row for row in splits["train"] if _key(row["text"]) not in held_out]
    if skipped:
        logger.info(f"Left out {skipped.total():,} texts with other labels: {', '.join(sorted(skipped))}.")
    return DatasetDict({name: Dataset.from_list(rows) for name, rows in splits.items()}), emotions


def _key(text: str) -> str:
    return comparison_key(text) or text


def _known_layout(file: DataFile) -> re.Pattern[str] | None:
    if file.suffix not in (".txt", ".tsv") or file.options.columns:
        return None
    first = next((line for line in file.lines() if line.strip()), "").rstrip()
    return next((layout for layout in (_CBET_LINE, _GOEMOTIONS_LINE) if layout.fullmatch(first)), None)


def _is_goemotions(file: DataFile) -> bool:
    return "goemotions" in re.sub("[^a-z]", "", file.source.lower())


def _read_file(file: DataFile) -> Iterator[LabelledText]:
    layout = _known_layout(file)
    return _read_table(file) if layout is None else _read_known_layout(file, layout)


def _read_known_layout(file: DataFile, layout: re.Pattern[str]) -> Iterator[LabelledText]:
    lines = ((number, line.rstrip()) for number, line in enumerate(file.lines(), 1) if line.strip())
    for count, (number, line) in enumerate(lines, 1):
        if not (match := layout.fullmatch(line)):
            raise ValueError(f"{file}, line {number}: not in the layout of the file's first line")
        names, split = GOEMOTIONS_IDS, file.split
        if layout is _CBET_LINE:
            # CBET has no splits of its own: lines 10, 20, ... test and lines 1, 11, ... validate.
            names, split = CBET_IDS, split or {0: "test", 1: "validation"}.get(count % 10, "train")
        ids = map(int, match["ids"].split(","))
        yield LabelledText(match["text"], tuple(names[index] for index in ids if index in names), split)


def _read_table(file: DataFile) -> Iterator[LabelledText]:
    """A label column, or a column of 0 or 1 for each emotion, as the whole of CBET has."""
    file_split, only_nine = file.split, _is_goemotions(file)
    for place, row in read_rows(file, ("text", "label", *TEXT_COLUMNS, *LABEL_COLUMNS, *EMOTIONS)):
        text_column, label_column = (
            pick_column(row, "text", TEXT_COLUMNS, place),
            pick_column(row, "label", LABEL_COLUMNS, place),
        )
        flags = [name for name in row if SYNONYMS.get(name, name) in EMOTIONS]
        if text_column is None or (label_column is None and len(flags) < 2):
            advice = "name them, as in --columns text=NAME,label=NAME"
            raise ValueError(f"{place}: expected the columns text and label; found {', '.join(row)}; {advice}")
        labels = (
            _labels(row[label_column], place) if label_column else [name for name in flags if _is_set(row, name, place)]
        )
        if only_nine or not label_column:
            labels = [name for label in labels if (name := SYNONYMS.get(label, label)) in EMOTIONS]
        if text := cell_text(row[text_column], place).strip():
            split = split_name(row.get("split"), place) or file_split
            yield LabelledText(text, tuple(label for label in labels if label != NON_EMOTION), split)


def _labels(cell: object, place: str) -> list[str]:
    names = cell if isinstance(cell, list) else re.split("[,;|]", cell_text(cell, place))
    labels = [normalise_label(cell_text(name, place).strip("[]'\" ")) for name in names]
    if "" in labels:
        raise ValueError(f"{place}: the label is empty; write {NON_EMOTION} for a text without emotion")
    return labels


def _is_set(row: Row, name: str, place: str) -> bool:
    flag = cell_text(row[name], place).strip().lower()
    if flag not in ("1", "1.0", "true", "0", "0.0", "false", ""):
        raise ValueError(f"{place}: {name} must be 0 or 1, not {flag!r}")
    return flag.startswith(("1", "t"))
