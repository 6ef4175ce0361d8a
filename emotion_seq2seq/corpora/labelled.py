"""Reading texts labelled with emotions."""

import logging
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from datasets import Dataset, DatasetDict

from ..emotions import EMOTIONS, NON_EMOTION, normalise_label
from ..text_files import read_lines
from .cleaning import clean, comparison_key
from .files import SPLITS, find_files, read_rows, split_name, split_of_file

logger = logging.getLogger(__name__)

VALIDATION_SHARE = 0.1
CBET_IDS = dict(enumerate(("anger", "fear", "joy", "love", "sadness", "surprise", "thankfulness", "disgust", "guilt")))
# GoEmotions' `remorse` (24) and `gratitude` (15) stand for guilt and thankfulness.
GOEMOTIONS_IDS = dict(zip((2, 11, 14, 24, 17, 18, 25, 26, 15), EMOTIONS, strict=True))
# Other corpora's words for the nine, chiefly EmpatheticDialogues'.
SYNONYMS = {
    synonym: emotion
    for emotion, synonyms in {
        "anger": ("angry", "furious"),
        "disgust": ("disgusted",),
        "fear": ("afraid", "terrified"),
        "guilt": ("guilty", "ashamed", "remorse"),
        "joy": ("joyful", "excited", "happy", "happiness"),
        "sadness": ("sad", "devastated"),
        "surprise": ("surprised",),
        "thankfulness": ("grateful", "gratitude"),
    }.items()
    for synonym in synonyms
}

_CBET_LINE = re.compile(r"(?P<text>.*)\t\t(?P<ids>[0-8])")
_GOEMOTIONS_LINE = re.compile(r"(?P<text>.*)\t(?P<ids>\d\d?(?:,\d\d?)*)\t\w+")


@dataclass(frozen=True)
class LabelledText:
    """No `labels` means no emotion."""

    text: str
    labels: tuple[str, ...]
    split: str | None


def read_labelled(
    paths: Sequence[str | Path], emotions: Sequence[str] | None = None, seed: int = 0
) -> tuple[DatasetDict, list[str]]:
    """The three splits, with `text`, `labels` (0 or 1 for each emotion) and `source`; and the emotions.

    Without `emotions`, they are the paper's nine if CBET or GoEmotions is among the files, else the labels found.
    """
    # GoEmotions comes with a list of its label names.
    files = [file for file in find_files(paths) if file.name not in ("labels.txt", "emotions.txt")]
    texts = {file: list(_read_file(file)) for file in files}
    if emotions is None:
        found = {label for rows in texts.values() for row in rows for label in row.labels}
        emotions = EMOTIONS if any(map(_known_layout, files)) else sorted(found)
    emotions = list(dict.fromkeys(map(normalise_label, emotions)))
    generator, skipped = random.Random(seed), Counter[str]()
    splits: dict[str, list[dict]] = {name: [] for name in SPLITS}
    for file, rows in texts.items():
        source = file.resolve().parent.name if split_of_file(file) else file.stem
        for row in rows:
            labels = {label if label in emotions else SYNONYMS.get(label) for label in row.labels}
            if row.labels and labels.isdisjoint(emotions):
                skipped.update(row.labels)
                continue
            split = row.split or ("validation" if generator.random() < VALIDATION_SHARE else "train")
            targets = [float(emotion in labels) for emotion in emotions]
            splits[split].append({"text": clean(row.text), "labels": targets, "source": source})
    if not splits["validation"]:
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


def _known_layout(path: Path) -> re.Pattern[str] | None:
    if path.suffix.lower() not in (".txt", ".tsv"):
        return None
    first = next((line for line in read_lines(path) if line.strip()), "").rstrip()
    return next((layout for layout in (_CBET_LINE, _GOEMOTIONS_LINE) if layout.fullmatch(first)), None)


def _read_file(path: Path) -> Iterator[LabelledText]:
    layout = _known_layout(path)
    return _read_table(path) if layout is None else _read_known_layout(path, layout)


def _read_known_layout(path: Path, layout: re.Pattern[str]) -> Iterator[LabelledText]:
    lines = ((number, line.rstrip()) for number, line in enumerate(read_lines(path), 1) if line.strip())
    for count, (number, line) in enumerate(lines, 1):
        if not (match := layout.fullmatch(line)):
            raise ValueError(f"{path}, line {number}: not in the layout of the file's first line")
        names, split = GOEMOTIONS_IDS, split_of_file(path)
        if layout is _CBET_LINE:
            # CBET has no splits of its own: lines 10, 20, ... test and lines 1, 11, ... validate.
            names, split = CBET_IDS, split or {0: "test", 1: "validation"}.get(count % 10, "train")
        ids = map(int, match["ids"].split(","))
        yield LabelledText(match["text"], tuple(names[index] for index in ids if index in names), split)


def _read_table(path: Path) -> Iterator[LabelledText]:
    for place, row in read_rows(path, ("text", "label", "emotion")):
        column = next((name for name in ("label", "emotion") if name in row), None)
        if "text" not in row or column is None:
            raise ValueError(f"{place}: expected the columns text and label; found {', '.join(row)}")
        cell = row[column]
        names = cell if isinstance(cell, list) else str(cell).split(",")
        labels = [normalise_label(str(name)) for name in names]
        if cell is None or "" in labels:
            raise ValueError(f"{place}: the label is empty; write {NON_EMOTION} for a text without emotion")
        if text := str(row["text"] or "").strip():
            split = split_name(row.get("split"), place) or split_of_file(path)
            yield LabelledText(text, tuple(label for label in labels if label != NON_EMOTION), split)
