"""The first part of `train`: labelled pairs and a tokenizer, in the run's work folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from datasets import Dataset, DatasetDict

from ..corpora.cleaning import ENGLISH_FILE_SHARE, english_share
from ..corpora.files import DataFile, ReadOptions, find_files, local_file
from ..corpora.pairs import prepare_pairs
from ..corpora.stored import column, is_prepared, load_pairs, save_pairs, spread_sample, value_counts
from ..folders import writing_in
from ..tagging import Tagger
from .labelling import label_pairs
from .recipes import Recipe
from .tokenizer import train_tokenizer

MAX_TOKENIZER_PAIRS = 1_000_000


def corpus_files(corpora: Sequence[str | Path]) -> list[DataFile]:
    """The files whose content a run depends on."""
    if not any(map(is_prepared, corpora)):
        return find_files(corpora)
    if len(corpora) > 1:
        raise ValueError("a folder of prepared pairs must be the only corpus; prepare the corpora together")
    return list(map(local_file, sorted(Path(corpora[0]).glob("*/*.arrow"))))


def store_labelled_pairs(
    corpora: Sequence[str | Path],
    folder: Path,
    min_words: int,
    source_weights: Mapping[str, float],
    load_tagger: Callable[[], Tagger],
    read_options: ReadOptions,
) -> None:
    """Run `prepare` and `label` as needed. Pairs that need neither are not copied."""
    prepared = is_prepared(corpora[0])
    with writing_in(folder):
        pairs = load_pairs(corpora[0]) if prepared else prepare_pairs(corpora, folder, min_words, options=read_options)
        _require_enough(pairs, source_weights)
        labelled = label_pairs(pairs, load_tagger)
        if not prepared or labelled is not pairs:
            save_pairs(labelled, folder)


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
