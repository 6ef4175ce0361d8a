"""The `prepare` stage: from files of dialogues to distinct, split message-reply pairs."""

import logging
import mmap
import tempfile
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict
from tqdm.auto import tqdm

from ..text_files import printable
from .cleaning import ENGLISH_FILE_SHARE, english_share
from .dialogues import dialogue_files, read_conversations
from .examples import Example, ExampleMaker
from .files import DEFAULTS, DataFile, ReadOptions, find_files
from .names import SPLITS
from .splits import VALIDATION_SHARE, borrow
from .stored import SCHEMA, spread_sample
from .turns import Conversation

logger = logging.getLogger(__name__)

PAIRS_PER_BATCH = 1000
FILES_LISTED = 30
EXAMPLES_SHOWN = 3
DUPLICATE, TRAIN, VALIDATION, TEST = range(-1, 3)
# What stays in memory of each pair.
PLACING = np.dtype([("split", "i1"), ("is_named", "?"), ("draw", "i8"), ("fingerprint", "i8"), ("rank", "u4")])


def prepare_pairs(
    corpora: Sequence[str | Path],
    scratch: Path,
    min_words: int = 1,
    seed: int = 0,
    options: ReadOptions = DEFAULTS,
    for_training: bool = True,
) -> DatasetDict:
    """The three splits, with the columns of `stored.SCHEMA`; `emotion` is None until labelled.

    The result is mapped from nameless files on the disk of `scratch`, which vanish with it or with the process.
    `seed` only chooses which training pairs validate when no others do.
    """
    files = dialogue_files(find_files(corpora, options, tell=True))
    ignores_names = for_training and all(file.split in ("validation", "test") for file in files)
    if ignores_names:
        logger.warning("Every file is named as held out, which leaves nothing to train on, so they are split anew.")
    dropped = Counter[str]()
    examples = chain.from_iterable(
        _file_examples(file, None if ignores_names else file.split, min_words, dropped, len(files) <= FILES_LISTED)
        for file in files
    )
    with tempfile.TemporaryFile(dir=scratch) as everything:
        with tqdm(examples, "prepare", unit=" pairs", leave=False) as counted:
            placings = _write_all(iter(counted), everything)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"
        if not len(placings):
            raise ValueError(f"found no usable message-reply pairs (dropped: {reasons})")
        splits = _settled_splits(placings, seed, for_training)
        pairs = DatasetDict({name: _selected(everything, splits == i, scratch) for i, name in enumerate(SPLITS)})
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in pairs.items())
    copies = np.count_nonzero(splits == DUPLICATE)
    logger.info(f"Kept {len(splits) - copies:,} pairs: {sizes}. Duplicates: {copies:,}. Dropped: {reasons}.")
    if for_training:
        _show_examples(max(pairs.values(), key=len))
    return pairs


def _file_examples(
    file: DataFile, split: str | None, min_words: int, dropped: Counter[str], tell: bool
) -> Iterator[Example]:
    in_english, conversations = _is_in_english(read_conversations(file))
    maker = ExampleMaker(file.source, split, in_english, min_words, file.options.both_sides, dropped=dropped)
    labelled = 0
    for conversation in conversations:
        for example in maker.examples(conversation):
            labelled += example.emotion is not None
            yield example
    if tell or not maker.read:
        named = f" ({split}, by its name)" if split else ""
        labels = f", {labelled:,} with an emotion" if labelled else ""
        logger.info(f"Read {maker.read:,} pairs from {file}{named}{labels}.")


def _is_in_english(conversations: Iterator[Conversation]) -> tuple[bool, Iterator[Conversation]]:
    """Whether the first conversations are, and all of them again."""
    head = []
    texts = []
    for conversation in islice(conversations, 200):
        turns = iter(conversation.turns)
        opening = list(islice(turns, 1000))
        texts += [turn.text for turn in opening[:50]]
        if isinstance(conversation.turns, list):
            head.append(conversation)
            continue
        head.append(replace(conversation, turns=chain(opening, turns)))
        if len(opening) == 1000:
            break  # the rest of its turns must be read before the next conversation is
    return english_share(texts) >= ENGLISH_FILE_SHARE, chain(head, conversations)


def _write_all(examples: Iterator[Example], file: IO[bytes]) -> np.ndarray:
    placings = [np.empty(0, PLACING)]
    with pa.ipc.new_stream(file, SCHEMA) as writer:
        while batch := list(islice(examples, PAIRS_PER_BATCH)):
            columns = list(zip(*batch, strict=True))
            writer.write_batch(pa.record_batch(columns[: len(SCHEMA)], SCHEMA))
            rows = [(SPLITS.index(one.split), one.is_named, one.draw, one.fingerprint, _rank(one)) for one in batch]
            placings.append(np.array(rows, PLACING))
    return np.concatenate(placings)


def _rank(example: Example) -> int:
    """Which of a pair's copies in one split stays: a labelled one, and then the same in any order of files."""
    spelling = f"{example.message}{example.reply}{example.emotion}{example.source}"
    return (example.emotion is None) << 31 | zlib.crc32(spelling.encode()) >> 1


def _settled_splits(placings: np.ndarray, seed: int, for_training: bool) -> np.ndarray:
    """Each pair's split, once copies are out and training has both splits that it needs. No test pair moves."""
    splits = placings["split"].copy()
    # Of a pair's copies the most held-out one stays, so that nothing a corpus holds out is trained on.
    order = np.lexsort((placings["draw"], placings["rank"], -splits, placings["fingerprint"]))
    ordered = placings["fingerprint"][order]
    splits[order[1:][ordered[1:] == ordered[:-1]]] = DUPLICATE
    if for_training and not (splits == TRAIN).any():
        splits[(splits == VALIDATION) & ~placings["is_named"]] = TRAIN
    if not (splits == VALIDATION).any():
        train = order[splits[order] == TRAIN]
        splits[train[borrow(placings["draw"][train], VALIDATION_SHARE, seed)]] = VALIDATION
    return splits


def _selected(everything: IO[bytes], wanted: np.ndarray, scratch: Path) -> Dataset:
    everything.seek(0)
    with tempfile.TemporaryFile(dir=scratch) as file:
        with pa.ipc.new_stream(file, SCHEMA) as writer:
            for number, batch in enumerate(pa.ipc.open_stream(everything)):
                mask = wanted[number * PAIRS_PER_BATCH :][:PAIRS_PER_BATCH]
                if mask.any():
                    writer.write_batch(batch.filter(mask))
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    table = pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
    return Dataset(table, fingerprint=uuid.uuid4().hex)  # without one, `datasets` would copy the table to hash it


def _show_examples(rows: Dataset) -> None:
    for row in spread_sample(rows, EXAMPLES_SHOWN):
        message, reply = (text[:80] + "..." * (len(text) > 80) for text in (row["message"], row["reply"]))
        emotion = f" ({row['emotion']})" if row["emotion"] else ""
        logger.info(printable(f"  {message} -> {reply}{emotion}"))
