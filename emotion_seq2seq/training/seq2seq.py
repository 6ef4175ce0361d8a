"""The `train` stage, which first runs `prepare` and `label` where its input needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from accelerate import Accelerator

from ..corpora.files import DEFAULTS, ReadOptions
from ..corpora.splits import fingerprints
from ..corpora.stored import value_counts
from ..folders import public_name
from ..hub.classes import EmotionSeq2Seq
from ..hub.loading import load_tokenizer
from .critic import add_critic
from .loop import fit, make_accelerator
from .pair_examples import PairExamples
from .pair_stage import corpus_files, labelled_pairs, pair_weights, store_new_tokenizer, validation_pairs
from .recipes import REPLY_RECIPES, Recipe
from .released_runs import released_start
from .reply_start import set_safety, start_output_bias, starting_model
from .run import Run
from .vectors import start_embedding

MAX_VALIDATION_PAIRS = 5000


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
    source_weights = dict(source_weights or {})
    files = corpus_files(corpora)
    if start_from and vectors:
        raise ValueError("a model to fine-tune has its own embedding; give --from or --vectors, not both")
    trained = EmotionSeq2Seq.from_pretrained(start_from, dtype=torch.float32) if start_from else None
    if trained and variant not in (None, trained.config.variant):
        raise ValueError(f"{start_from} is a {trained.config.variant} model and cannot be fine-tuned as {variant}")
    variant = trained.config.variant if trained else variant or "dec"
    facts = {
        "variant": variant,
        "started_from": start_from and public_name(start_from),
        "vectors": vectors and public_name(vectors),
        "source_weights": source_weights,
        "safe": safe,
    }
    settings = asdict(recipe) | facts | asdict(read_options) | {"tagger": public_name(tagger)}
    run = Run(Path(out), files, settings, start_from, resume, accelerator)
    if run.is_finished:
        return

    pairs = labelled_pairs(run, corpora, recipe.min_words, source_weights, tagger, read_options)
    if run.prepares and start_from:
        load_tokenizer(start_from).save_pretrained(run.work / "tokenizer")
    elif run.prepares:
        store_new_tokenizer(pairs["train"], recipe, run.work / "tokenizer")
    accelerator.wait_for_everyone()
    tokenizer = load_tokenizer(run.work / "tokenizer")

    torch.manual_seed(recipe.loop.seed)
    trained = released_start(run, start_from, tokenizer) or trained
    model = starting_model(trained, recipe, variant, pairs, tokenizer)
    set_safety(model.config, pairs, safe, is_fine_tuned=trained is not None)
    if vectors and not run.resuming:
        start_embedding(model.get_input_embeddings(), tokenizer, vectors)
    train = PairExamples(pairs["train"], tokenizer, model.config, varied=True)
    train.reweigh(pair_weights(pairs["train"], source_weights, model.config.reply_filter), recipe.balance)
    if trained is None:
        start_output_bias(model, train)
    held_out = validation_pairs(pairs, model.config.emotions, MAX_VALIDATION_PAIRS)
    validation = PairExamples(held_out, tokenizer, model.config)

    progress = fit(model, train, validation, recipe.loop, accelerator, run.checkpoint)
    if accelerator.is_main_process:
        add_critic(model, train, seen=progress.step * recipe.loop.batch_size)
    facts |= {
        "safe": model.config.reply_filter,
        "training_pairs": value_counts(pairs["train"], "source"),
        "emotions": value_counts(pairs["train"], "emotion"),
    }
    seen = fingerprints(pairs["train"])
    del pairs, held_out  # they map files that the run is about to delete
    run.finish(model, tokenizer, recipe, progress, facts, seen)
