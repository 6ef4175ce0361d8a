"""The `prepare` stage: from conversations to distinct, split message-reply pairs."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict
from tqdm.auto import tqdm

from .cleaning import ENGLISH_FILE_SHARE, capitalise, clean, comparison_key, english_share, is_english
from .conversation import Conversation
from .dialogues import dialogue_files, read_conversations
from .files import DEFAULTS, SPLITS, DataFile, ReadOptions, find_files
from .stored import SCHEMA

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 1000
SHARES = (0.93, 0.05, 0.02)
# A film is one long conversation; it is dealt to the splits in blocks of this many pairs.
PAIRS_PER_BLOCK = 50
PAIRS_PER_BATCH = 20_000
FILES_LISTED = 30
TRAIN, VALIDATION, TEST = range(3)
HISTORY_TURNS = 8

# The columns, then the split and a key that copies share.
Pair = tuple[str, str, str | None, str, list[str], str, bool, int, int]


def prepare_pairs(
    corpora: Sequence[str | Path],
    scratch: Path,
    min_words: int = 1,
    seed: int = 0,
    options: ReadOptions = DEFAULTS,
    for_training: bool = True,
) -> DatasetDict:
    """The three splits, with `message`, `reply`, `source` and `emotion` (None until labelled).

    The result is mapped from files in `scratch`, so that it need not fit in memory.
    """
    files, dropped, generator = dialogue_files(find_files(corpora, options)), Counter[str](), random.Random(seed)
    if resplits := for_training and all(file.split in ("validation", "test") for file in files):
        logger.warning(
            "Every file is named as held out, which would leave nothing to train on, so they are split anew."
        )
    pairs = chain.from_iterable(
        _clean_pairs(file, None if resplits else file.split, min_words, generator, dropped, len(files))
        for file in files
    )
    splits, keys = _write_all(iter(tqdm(pairs, "prepare", unit=" pairs", leave=False)), scratch / "all.arrow")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"
    if not len(keys):
        raise ValueError(f"found no usable message-reply pairs (dropped: {reasons})")
    # Of a pair's copies the most held-out one stays, so that nothing a corpus holds out is trained on.
    order = np.lexsort((-splits, keys))
    copies = order[1:][np.diff(keys[order]) == 0]
    splits[copies] = -1
    train = np.flatnonzero(splits == TRAIN)
    if len(train) > 1 and not (splits == VALIDATION).any():
        count = max(1, round(SHARES[VALIDATION] * len(train)))
        splits[np.random.default_rng(seed).choice(train, count, replace=False)] = VALIDATION
    result = DatasetDict({name: _selected(scratch, name, splits == index) for index, name in enumerate(SPLITS)})
    (scratch / "all.arrow").unlink()
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in result.items())
    logger.info(f"Kept {len(keys) - len(copies):,} pairs: {sizes}. Duplicates: {len(copies):,}. Dropped: {reasons}.")
    return result


def _write_all(pairs: Iterator[Pair], path: Path) -> tuple[np.ndarray, np.ndarray]:
    splits, keys = [np.empty(0, np.int8)], [np.empty(0, np.int64)]
    with pa.ipc.new_stream(str(path), SCHEMA) as writer:
        while batch := list(islice(pairs, PAIRS_PER_BATCH)):
            *columns, batch_splits, batch_keys = zip(*batch, strict=True)
            writer.write_batch(pa.record_batch(columns, SCHEMA))
            splits.append(np.array(batch_splits, np.int8))
            keys.append(np.array(batch_keys, np.int64))
    return np.concatenate(splits), np.concatenate(keys)


def _selected(scratch: Path, name: str, wanted: np.ndarray) -> Dataset:
    path = str(scratch / f"{name}.arrow")
    with pa.OSFile(str(scratch / "all.arrow")) as source, pa.ipc.new_stream(path, SCHEMA) as writer:
        for number, batch in enumerate(pa.ipc.open_stream(source)):
            if (mask := wanted[number * PAIRS_PER_BATCH :][:PAIRS_PER_BATCH]).any():
                writer.write_batch(batch.filter(mask))
    return Dataset.from_file(path)


def _clean_pairs(
    file: DataFile, file_split: str | None, min_words: int, generator: random.Random, dropped: Counter[str], files: int
) -> Iterator[Pair]:
    conversations = read_conversations(file)
    head = list(islice(conversations, 200))
    in_english = english_share(turn for one in head for turn in one.turns[:50]) >= ENGLISH_FILE_SHARE
    source, read, labelled = file.source, 0, 0
    for conversation in chain(head, conversations):
        turns = [_Turn(turn, min_words, in_english) for turn in conversation.turns]
        if len(turns) == 1:
            dropped["turns that nobody answers"] += 1
        for index in range(conversation.first_reply, len(turns)):
            message, reply, read = turns[index - 1], turns[index], read + 1
            if (index - conversation.first_reply) % PAIRS_PER_BLOCK == 0:
                split = _split(conversation, file_split, generator)
            if fault := conversation.fault or message.fault or reply.fault:
                dropped[fault] += 1
                continue
            emotion = conversation.emotions[index] if conversation.emotions else None
            labelled += emotion is not None
            key = int.from_bytes(blake2b(f"{message.key}\n{reply.key}".encode(), digest_size=8).digest(), signed=True)
            text = capitalise(reply.text) if reply.is_english else reply.text
            history = [turn.text for turn in turns[max(0, index - 1 - HISTORY_TURNS) : index - 1]]
            context = (history, conversation.persona, conversation.fitting)
            yield message.text, text, emotion, conversation.source or source, *context, split, key
    if files <= FILES_LISTED or not read:
        logger.info(f"Read {read:,} pairs from {file}" + f", {labelled:,} with an emotion" * bool(labelled) + ".")


def _split(conversation: Conversation, file_split: str | None, generator: random.Random) -> int:
    if name := conversation.split or file_split:
        return SPLITS.index(name)
    group = conversation.group
    draw = (
        generator.random() if group is None else int.from_bytes(blake2b(group.encode(), digest_size=4).digest()) / 2**32
    )
    return (draw >= SHARES[TRAIN]) + (draw >= 1 - SHARES[TEST])


class _Turn:
    """A cleaned turn, and why it cannot be used, if so."""

    __slots__ = ("fault", "is_english", "key", "text")

    def __init__(self, raw: str, min_words: int, in_english: bool) -> None:
        short = raw[: 2 * MAX_CHARACTERS]
        self.is_english = is_english(short, in_english)
        self.text = clean(short, self.is_english)
        self.key = comparison_key(self.text) or self.text
        self.fault = None
        if not self.text:
            self.fault = "with an empty turn"
        elif len(self.text) > MAX_CHARACTERS or len(raw) > 2 * MAX_CHARACTERS:
            self.fault = f"with a turn over {MAX_CHARACTERS:,} characters"
        elif self.text.count(" ") + 1 < min_words:
            self.fault = f"with a turn under {min_words} words"
