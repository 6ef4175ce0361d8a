"""The `train` stage, which first runs `prepare` and `label` where its input needs them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from datasets import Dataset, DatasetDict
from transformers import PreTrainedTokenizerBase

from ..corpora.cleaning import ENGLISH_FILE_SHARE, english_share
from ..corpora.files import DEFAULTS, ReadOptions, find_files, local_file
from ..corpora.pairs import prepare_pairs
from ..corpora.stored import column, is_prepared, load_pairs, save_pairs, spread_sample, value_counts
from ..emotions import CRISIS_SUPPORT
from ..folders import public_name, scratch_beside
from ..loading import load_tokenizer
from ..models import EmotionSeq2Seq, EmotionSeq2SeqConfig
from ..tagging import Tagger
from .critic import add_critic
from .emotion_sets import adopt_emotions, in_order, tell_of_scarcity
from .guard import add_alarm, add_guard
from .labelling import label_pairs
from .loop import fit, make_accelerator
from .pair_examples import PairExamples
from .recipes import REPLY_RECIPES, Recipe
from .run import Run
from .tokenizer import train_tokenizer
from .unsafe_phrases import is_unsafe
from .vectors import start_embedding

logger = logging.getLogger(__name__)

MAX_VALIDATION_PAIRS = 5000
MAX_TOKENIZER_PAIRS = 1_000_000
SOME_ENGLISH = 0.03


def train_seq2seq(
    corpora: Sequence[str | Path],
    out: str | Path,
    recipe: Recipe = REPLY_RECIPES["compact"],
    *,
    variant: str | None = None,
    tagger: str = "emo-tagger",
    start_from: str | None = None,
    vectors: str | None = None,
    source_weights: Mapping[str, float] | None = None,
    safe: bool = True,
    read_options: ReadOptions = DEFAULTS,
    resume: bool = False,
    accelerator: Accelerator | None = None,
) -> None:
    """Train a reply model on corpus files, or on one folder of prepared pairs, and save it in `out`."""
    accelerator = accelerator or make_accelerator()
    prepared = any(map(is_prepared, corpora))
    if prepared and len(corpora) > 1:
        raise ValueError("a folder of prepared pairs must be the only corpus; prepare the corpora together")
    if start_from and vectors:
        raise ValueError("a model to fine-tune has its own embedding; give --from or --vectors, not both")
    model = EmotionSeq2Seq.from_pretrained(start_from, dtype=torch.float32) if start_from else None
    if model and variant not in (None, model.config.variant):
        raise ValueError(f"{start_from} is a {model.config.variant} model and cannot be fine-tuned as {variant}")
    variant = model.config.variant if model else variant or "dec"
    stored = sorted(Path(corpora[0]).glob("*/*.arrow")) if prepared else []
    files = list(map(local_file, stored)) if prepared else find_files(corpora)
    facts = {
        "variant": variant,
        "started_from": start_from and public_name(start_from),
        "vectors": vectors and public_name(vectors),
        "source_weights": dict(source_weights or {}),
        "safe": safe,
    }
    settings = asdict(recipe) | facts | asdict(read_options) | {"tagger": public_name(tagger)}
    run = Run(Path(out), files, settings, start_from, resume, accelerator)
    if run.is_finished:
        return
    if run.prepares:
        with scratch_beside(run.work / "pairs") as scratch:
            pairs = (
                load_pairs(corpora[0])
                if prepared
                else prepare_pairs(corpora, scratch, recipe.min_words, options=read_options)
            )
            _require_enough(pairs, source_weights or {})
            labelled = label_pairs(pairs, lambda: Tagger.load(tagger, accelerator.device))
            if not prepared or labelled is not pairs:
                save_pairs(labelled, run.work / "pairs")
            sample = spread_sample(pairs["train"], MAX_TOKENIZER_PAIRS)
            texts = (text for side in ("message", "reply") for text in column(sample, side))
            english = _english_share(sample) >= ENGLISH_FILE_SHARE
            tokenizer = load_tokenizer(start_from) if start_from else train_tokenizer(texts, recipe, english=english)
            tokenizer.save_pretrained(run.work / "tokenizer")
            del labelled, sample, texts  # they map the corpus into memory
    accelerator.wait_for_everyone()
    pairs = load_pairs(run.work / "pairs" if is_prepared(run.work / "pairs") else corpora[0])
    tokenizer = load_tokenizer(run.work / "tokenizer")
    if safe and not (model and model.guard) and _english_share(pairs["train"]) < SOME_ENGLISH:
        logger.warning("The replies do not look English, and the safety filter knows no other language: it is off.")
        safe = False

    torch.manual_seed(recipe.loop.seed)
    emotions = value_counts(pairs["train"], "emotion")
    if model is not None:
        adopt_emotions(model, set(emotions))
    tell_of_scarcity(pairs, emotions, model)
    model = model or _new_model(recipe, variant, in_order(set(emotions)), tokenizer)
    if vectors and not run.resuming:
        start_embedding(model.get_input_embeddings(), tokenizer, vectors)

    train = PairExamples(pairs["train"], tokenizer, model.config)
    train.reweigh(_pair_weights(pairs["train"], source_weights or {}, safe), recipe.balance)
    if not start_from:
        # Left to learn word frequencies itself, the decoder saturates its tanh and is slow to recover.
        frequencies = train.replies.token_counts(len(tokenizer)) + 0.1
        model.output_bias.data.copy_(torch.from_numpy(np.log(frequencies / frequencies.mean())))
    known = np.flatnonzero([name in model.config.emotions for name in column(pairs["validation"], "emotion")])
    if not len(known):
        raise ValueError("too little data: no validation reply has an emotion that a training reply has")
    held_out = spread_sample(pairs["validation"].select(known, keep_in_memory=True), MAX_VALIDATION_PAIRS)
    progress = fit(
        model, train, PairExamples(held_out, tokenizer, model.config), recipe.loop, accelerator, run.checkpoint
    )
    if accelerator.is_main_process:
        add_critic(model, train, seen=progress.step * recipe.loop.batch_size)
        if not safe:
            model.guard = model.alarm = None
            model.config.guard_states = model.config.alarm_states = 0
        if safe and model.guard is None:
            add_guard(model, tokenizer, column(spread_sample(pairs["train"], MAX_TOKENIZER_PAIRS), "reply"))
        if safe and CRISIS_SUPPORT in emotions:
            add_alarm(model, tokenizer)
    counts = {"training_pairs": value_counts(pairs["train"], "source"), "emotions": emotions}
    run.finish(model, tokenizer, recipe, progress, facts | counts | {"safe": safe})


def _english_share(rows: Dataset) -> float:
    sample = spread_sample(rows, 2000)
    return english_share(text for side in ("message", "reply") for text in column(sample, side))


def _pair_weights(rows: Dataset, source_weights: Mapping[str, float], safe: bool) -> np.ndarray:
    weights = np.fromiter((source_weights.get(source, 1.0) for source in column(rows, "source")), float)
    if safe:
        unsafe = np.fromiter(map(is_unsafe, column(rows, "reply")), bool)
        if unsafe.any():
            logger.info(f"Left out {unsafe.sum():,} pairs with an unsafe reply; --unfiltered keeps them.")
        weights[unsafe] = 0
    return weights


def _new_model(recipe: Recipe, variant: str, emotions: list[str], tokenizer: PreTrainedTokenizerBase) -> EmotionSeq2Seq:
    config = EmotionSeq2SeqConfig(
        variant=variant,
        emotions=emotions,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **recipe.model,
    )
    model = EmotionSeq2Seq(config)
    model.generation_config.update(
        max_length=tokenizer.model_max_length + 1,
        suppress_tokens=[index for index in tokenizer.all_special_ids if index != tokenizer.eos_token_id],
        begin_suppress_tokens=[tokenizer.eos_token_id],
        _from_model_config=False,
    )
    return model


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
