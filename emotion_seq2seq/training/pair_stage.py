"""The first part of `train`: labelled pairs and a tokenizer, in the run's work folder."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Dataset, DatasetDict

from ..corpora.cleaning import ENGLISH_FILE_SHARE, english_share
from ..corpora.files import DataFile, ReadOptions, find_files, local_file
from ..corpora.pairs import prepare_pairs
from ..corpora.stored import column, is_prepared, load_pairs, save_pairs, spread_sample, value_counts
from ..folders import writing_in
from ..safety.phrases import load_blocked_phrases
from ..tagging import Tagger
from .labelling import label_pairs
from .recipes import Recipe
from .run import Run
from .tokenizer import train_tokenizer

logger = logging.getLogger(__name__)

MAX_TOKENIZER_PAIRS = 1_000_000


def corpus_files(corpora: Sequence[str | Path]) -> list[DataFile]:
    """The files whose content a run depends on."""
    if not any(map(is_prepared, corpora)):
        return find_files(corpora)
    if len(corpora) > 1:
        raise ValueError("a folder of prepared pairs must be the only corpus; prepare the corpora together")
    return list(map(local_file, sorted(Path(corpora[0]).glob("*/*.arrow"))))


def labelled_pairs(
    run: Run,
    corpora: Sequence[str | Path],
    min_words: int,
    source_weights: Mapping[str, float],
    tagger: str,
    read_options: ReadOptions,
) -> DatasetDict:
    """Run `prepare` and `label` as needed, in one process. Pairs that need neither are not copied."""
    folder, first = run.work / "pairs", corpora[0]
    if run.prepares:
        prepared = is_prepared(first)
        with writing_in(folder):
            pairs = load_pairs(first) if prepared else prepare_pairs(corpora, folder, min_words, options=read_options)
            _require_enough(pairs, source_weights)
            labelled = label_pairs(pairs, partial(Tagger.load, tagger, run.accelerator.device))
            if not prepared or labelled is not pairs:
                save_pairs(labelled, folder)
    run.accelerator.wait_for_everyone()
    return load_pairs(folder if is_prepared(folder) else first)


def validation_pairs(pairs: DatasetDict, emotions: Sequence[str], most: int) -> Dataset:
    """A sample of those that have one of the model's emotions."""
    known = np.flatnonzero([name in emotions for name in column(pairs["validation"], "emotion")])
    if not len(known):
        raise ValueError("too little data: no validation reply has an emotion that a training reply has")
    return spread_sample(pairs["validation"].select(known, keep_in_memory=True), most)


def pair_weights(rows: Dataset, source_weights: Mapping[str, float], filtered: bool) -> np.ndarray:
    """Each pair's source's weight, or 0 for a reply that the filter would block."""
    weights = np.fromiter((source_weights.get(source, 1.0) for source in column(rows, "source")), float)
    if filtered:
        unsafe = np.fromiter(map(load_blocked_phrases().occur_in, column(rows, "reply")), bool)
        if unsafe.any():
            logger.info(f"Left out {unsafe.sum():,} pairs with an unsafe reply; --unfiltered keeps them.")
        weights[unsafe] = 0
    return weights


def store_new_tokenizer(rows: Dataset, recipe: Recipe, folder: Path) -> None:
    """Train a tokenizer on a sample of the pairs."""
    sample = spread_sample(rows, MAX_TOKENIZER_PAIRS)
    texts = (text for side in ("message", "reply") for text in column(sample, side))
    english = english_share_of(sample) >= ENGLISH_FILE_SHARE
    train_tokenizer(texts, recipe, english=english).save_pretrained(folder)


def english_share_of(rows: Dataset) -> float:
    """How much of the pairs looks English."""
    sample = spread_sample(rows, 2000)
    return english_share(text for side in ("message", "reply") for text in column(sample, side))


def _require_enough(pairs: DatasetDict, source_weights: Mapping[str, float]) -> None:
    if not len(pairs["train"]) or not len(pairs["validation"]):
        sizes = ", ".join(f"{len(rows)} {name}" for name, rows in pairs.items())
        raise ValueError(f"too little data: training needs train and validation pairs, and there are {sizes}")
    sources = value_counts(pairs["train"], "source")
    for source, weight in source_weights.items():
        if source not in sources:
            raise ValueError(f"unknown source {source!r}; choose from {', '.join(sorted(sources))}")
        if not 0 <= weight <= 100:
            raise ValueError(f"the weight of {source} must be from 0 to 100, not {weight}")
