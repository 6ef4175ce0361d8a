"""The `train` stage for a pretrained causal language model, which learns a LoRA adapter."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from datasets import DatasetDict
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PreTrainedTokenizerBase

from ..corpora.files import DEFAULTS, ReadOptions
from ..corpora.splits import fingerprints
from ..corpora.stored import column, value_counts
from ..folders import public_name
from ..hub.adapters import Adapter, adapter_weights, load_base, load_chat_tokenizer, locate_base
from ..hub.loading import is_adapter
from ..models.chat_prompts import ChatPrompts
from ..models.chat_settings import ChatSettings, is_chat_config
from ..models.chat_tree import reads_trees
from .chat_examples import ChatExamples
from .emotion_sets import auto_emotions, emotions_after, in_order, tell_of_scarcity
from .loop import fit, make_accelerator
from .pair_stage import corpus_files, labelled_pairs, pair_weights, validation_pairs
from .recipes import REPLY_RECIPES, Recipe
from .reply_start import set_safety
from .run import Run

# A large model's validation would otherwise cost more than the steps between.
MAX_VALIDATION_PAIRS = 80


def train_adapter(
    corpora: Sequence[str | Path],
    out: str | Path,
    recipe: Recipe = REPLY_RECIPES["adapter"],
    *,
    start_from: str,
    tagger: str = "emo-tagger",
    source_weights: Mapping[str, float] | None = None,
    safe: bool = True,
    read_options: ReadOptions = DEFAULTS,
    resume: bool = False,
    accelerator: Accelerator | None = None,
) -> None:
    """Train a new adapter for a causal language model, or go on with one such as emo-chat's, and save it in `out`."""
    accelerator = accelerator or make_accelerator()
    source_weights = dict(source_weights or {})
    facts = {"started_from": public_name(start_from), "source_weights": source_weights, "safe": safe}
    identity = asdict(recipe) | facts | asdict(read_options) | {"tagger": public_name(tagger)}
    run = Run(Path(out), corpus_files(corpora), identity, start_from, resume, accelerator)
    if run.is_finished:
        return
    pairs = labelled_pairs(run, corpora, recipe.min_words, source_weights, tagger, read_options)

    torch.manual_seed(recipe.loop.seed)
    model, tokenizer, earlier = _starting_model(start_from, recipe)
    settings = _settings_for(pairs, earlier)
    set_safety(settings, pairs, safe, is_fine_tuned=bool(earlier.emotions))
    prompts = ChatPrompts(tokenizer, settings)
    train = ChatExamples(pairs["train"], prompts, pair_weights(pairs["train"], source_weights, settings.reply_filter))
    held_out = validation_pairs(pairs, settings.emotions, MAX_VALIDATION_PAIRS)
    validation = ChatExamples(held_out, prompts, np.ones(len(held_out)))

    progress = fit(model, train, validation, recipe.loop, accelerator, run.checkpoint)
    weights = {name: weight.half().cpu() for name, weight in adapter_weights(model).items()}
    facts |= {
        "safe": settings.reply_filter,
        "training_pairs": value_counts(pairs["train"], "source"),
        "emotions": value_counts(pairs["train"], "emotion"),
    }
    seen = fingerprints(pairs["train"])
    del pairs, train, validation, held_out  # they map files that the run is about to delete
    run.finish_with(Adapter(model.active_peft_config, settings, weights).write, recipe, progress, facts, seen)


def _starting_model(name: str, recipe: Recipe) -> tuple[PeftModel, PreTrainedTokenizerBase, ChatSettings]:
    """With the settings that it has so far, which for a new one name no emotions."""
    if is_adapter(name):
        adapter = Adapter.read(name)
        adapter.config.inference_mode = False
        return adapter.load_model(), adapter.load_tokenizer(), adapter.settings
    base = load_base(name)
    if not reads_trees(base):
        raise ValueError(f"{name} cannot be trained here: its attention takes no mask and positions, as Llama's does")
    place, commit, megabytes = locate_base(name)
    model = get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", **recipe.model))
    config = model.active_peft_config
    config.base_model_name_or_path = place
    config.revision = commit
    settings = ChatSettings.of(vars(base.config)) if is_chat_config(base.config) else ChatSettings(emotions=())
    # The persona and the turns may each have this many tokens, and the template and the reply need room too.
    room = getattr(base.config, "max_position_embeddings", 8192) // 3
    settings = replace(settings, base_megabytes=megabytes, context_tokens=min(settings.context_tokens, room))
    return model, load_chat_tokenizer(name), settings


def _settings_for(pairs: DatasetDict, earlier: ChatSettings) -> ChatSettings:
    counts = value_counts(pairs["train"], "emotion")
    emotions = emotions_after(earlier.emotions, set(counts)) if earlier.emotions else in_order(set(counts))
    tell_of_scarcity(pairs, counts, earlier.emotions or emotions)
    choices = {*auto_emotions(emotions, all(column(pairs["train"], "fitting"))), *earlier.auto_emotions}
    return replace(earlier, emotions=emotions, auto_emotions=[name for name in emotions if name in choices])
