"""The `prepare` stage: from conversations to distinct, split message-reply pairs."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, DatasetDict, Features, Value
from datasets.arrow_writer import ArrowWriter
from tqdm.auto import tqdm

from .cleaning import capitalise, clean, comparison_key, looks_english
from .dialogues import read_conversations
from .files import SPLITS, find_files

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 1000
VALIDATION_SHARE, TEST_SHARE = 0.05, 0.02
# A film is one long conversation; it is dealt to the splits in blocks of this many pairs.
PAIRS_PER_BLOCK = 50
TRAIN, VALIDATION, TEST = range(3)

_TEXT_COLUMNS = ("message", "reply", "emotion", "source")
_FEATURES = Features(dict.fromkeys(_TEXT_COLUMNS, Value("string")) | {"split": Value("int8"), "key": Value("int64")})


def prepare_pairs(corpora: Sequence[str | Path], scratch: Path, min_words: int = 1, seed: int = 0) -> DatasetDict:
    """The three splits, with `message`, `reply`, `source` and `emotion` (None until labelled).

    The result is mapped from a file in `scratch`, so that it need not fit in memory.
    """
    files, counts = find_files(corpora), Counter[str]()
    table = scratch / "pairs.arrow"
    with ArrowWriter(features=_FEATURES, path=str(table)) as writer:
        for pair in tqdm(_clean_pairs(files, min_words, random.Random(seed), counts), "prepare", unit=" pairs"):
            writer.write(pair)
        total, _ = writer.finalize()
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"
    if not total:
        raise ValueError(f"found no usable message-reply pairs (dropped: {dropped})")
    pairs = Dataset.from_file(str(table))
    splits, keys = (pairs.data.column(name).to_numpy().copy() for name in ("split", "key"))
    # Of a pair's copies the most held-out one stays, so that nothing a corpus holds out is trained on.
    order = np.lexsort((-splits, keys))
    kept = np.sort(order[np.unique(keys[order], return_index=True)[1]])
    train = kept[splits[kept] == TRAIN]
    if len(train) > 1 and not (splits[kept] == VALIDATION).any():
        count = max(1, round(VALIDATION_SHARE * len(train)))
        splits[np.random.default_rng(seed).choice(train, count, replace=False)] = VALIDATION
    pairs = pairs.select_columns(list(_TEXT_COLUMNS))
    result = DatasetDict(
        {name: pairs.select(kept[splits[kept] == index], keep_in_memory=True) for index, name in enumerate(SPLITS)}
    )
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in result.items())
    logger.info(f"Kept {len(kept):,} pairs: {sizes}. Duplicates: {total - len(kept):,}. Dropped: {dropped}.")
    return result


def _clean_pairs(
    files: list[Path], min_words: int, generator: random.Random, dropped: Counter[str]
) -> Iterator[dict[str, Any]]:
    shares = (1 - VALIDATION_SHARE - TEST_SHARE, VALIDATION_SHARE, TEST_SHARE)
    for file in files:
        for conversation in read_conversations(file):
            english = looks_english(conversation.turns)
            turns = (_Turn(turn, min_words) for turn in conversation.turns)
            for index, (message, reply) in enumerate(pairwise(turns)):
                if index % PAIRS_PER_BLOCK == 0:
                    split = SPLITS.index(conversation.split or generator.choices(SPLITS, shares)[0])
                if fault := message.fault or reply.fault:
                    dropped[fault] += 1
                    continue
                digest = blake2b(f"{message.key}\n{reply.key}".encode(), digest_size=8).digest()
                yield {
                    "message": message.text,
                    "reply": capitalise(reply.text, english),
                    "emotion": conversation.emotion,
                    "source": file.stem,
                    "split": split,
                    "key": int.from_bytes(digest, signed=True),
                }


class _Turn:
    """A cleaned turn, and why it cannot be used, if so."""

    def __init__(self, raw: str, min_words: int) -> None:
        self.text = clean(raw[: 2 * MAX_CHARACTERS])
        self.key = comparison_key(self.text) or self.text
        self.fault = None
        if not self.text:
            self.fault = "with an empty turn"
        elif len(self.text) > MAX_CHARACTERS or len(raw) > 2 * MAX_CHARACTERS:
            self.fault = f"with a turn over {MAX_CHARACTERS:,} characters"
        elif self.text.count(" ") + 1 < min_words:
            self.fault = f"with a turn under {min_words} words"
