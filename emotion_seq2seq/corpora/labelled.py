"""Texts labelled with emotions, cleaned and split."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from datasets import Dataset, DatasetDict

from ..emotions import EMOTIONS, NON_EMOTION, SYNONYMS
from .cleaning import ENGLISH_FILE_SHARE, clean, english_share, is_english
from .columns import listing
from .files import DEFAULTS, ReadOptions, find_files, tell_passed_over
from .labelled_files import LABEL_LISTS, has_the_nine, read_labelled_file, source_of
from .names import SPLITS, plain_label
from .splits import borrow, draw_split, fingerprint

logger = logging.getLogger(__name__)

VALIDATION_SHARE = 0.1


def read_labelled(
    paths: Sequence[str | Path],
    emotions: Sequence[str] | None = None,
    seed: int = 0,
    unsplit: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> tuple[DatasetDict, list[str]]:
    """The three splits, with `text`, `labels` (0 or 1 for each emotion) and `source`; and the emotions.

    Without `emotions`, they are the paper's nine if CBET or GoEmotions is among the files, else the labels found.
    A text without a split goes to `unsplit`, or else by its fingerprint to training or validation.
    `seed` only chooses which training texts validate when no others do.
    """
    files = find_files(paths, options, tell=True)
    tell_passed_over([file for file in files if file.plain.name in LABEL_LISTS], "a list of labels")
    texts = [(file, list(read_labelled_file(file))) for file in files if file.plain.name not in LABEL_LISTS]
    if emotions is None:
        found = {SYNONYMS.get(label, label) for _, rows in texts for row in rows for label in row.labels}
        emotions = EMOTIONS if any(has_the_nine(file) for file, _ in texts) else sorted(found)
    emotions = [name for name in dict.fromkeys(map(plain_label, emotions)) if name != NON_EMOTION]
    # `happy` in a file is `joy` among the emotions, and the other way round, unless they have both.
    spellings = {SYNONYMS.get(name, name): name for name in emotions}
    skipped = Counter[str]()
    splits: dict[str, list[tuple[int, dict[str, object]]]] = {name: [] for name in SPLITS}
    for file, rows in texts:
        source = source_of(file)
        in_english = english_share(row.text for row in rows[:1000]) >= ENGLISH_FILE_SHARE
        for row in rows:
            labels = {name if name in emotions else spellings.get(SYNONYMS.get(name, name)) for name in row.labels}
            if row.labels and labels.isdisjoint(emotions):
                skipped[row.labels[0]] += 1
                continue
            text = clean(row.text, is_english(row.text, in_english))
            key = fingerprint(text)
            split = row.split or unsplit or draw_split(key, VALIDATION_SHARE, test=0)
            targets = [float(emotion in labels) for emotion in emotions]
            splits[split].append((key, {"text": text, "labels": targets, "source": source}))
    held_out = {key for name in ("validation", "test") for key, _ in splits[name]}
    train = [(key, row) for key, row in splits["train"] if key not in held_out]
    if not splits["validation"] and not unsplit:
        keys = np.array([key for key, _ in train], np.int64)
        held_out = set(keys[borrow(keys, VALIDATION_SHARE, seed)].tolist())
        splits["validation"] = [(key, row) for key, row in train if key in held_out]
    splits["train"] = [(key, row) for key, row in train if key not in held_out]
    if skipped:
        logger.info(f"Left out {skipped.total():,} texts with other labels: {listing(sorted(skipped))}.")
    return DatasetDict({name: Dataset.from_list([row for _, row in rows]) for name, rows in splits.items()}), emotions
