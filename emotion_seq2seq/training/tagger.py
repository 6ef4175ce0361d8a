"""The `train-tagger` stage."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, PreTrainedModel, PreTrainedTokenizerBase

from ..corpora.files import DEFAULTS, ReadOptions, find_files
from ..corpora.labelled import read_labelled
from ..corpora.splits import fingerprints
from ..corpora.stored import load_pairs, spread_sample
from ..folders import public_name
from ..hub.classes import EmotionTagger, EmotionTaggerConfig
from ..hub.loading import load_config, load_tokenizer
from ..hub.names import resolve_model_name
from ..tagging import Tagger
from .calibration import calibrate_threshold
from .loop import fit, make_accelerator
from .phrases import add_phrase_table
from .recipes import TAGGER_RECIPES, Recipe
from .run import Run
from .tagger_examples import TaggerExamples, ranking_sources
from .tokenizer import train_tokenizer
from .vectors import start_embedding

logger = logging.getLogger(__name__)

MAX_UNLABELLED = 64_000


def train_tagger(
    data: Sequence[str | Path],
    out: str | Path,
    recipe: Recipe = TAGGER_RECIPES["compact"],
    *,
    emotions: Sequence[str] | None = None,
    start_from: str | None = None,
    vectors: str | None = None,
    teacher: str | None = None,
    unlabelled: str | Path | None = None,
    read_options: ReadOptions = DEFAULTS,
    resume: bool = False,
    accelerator: Accelerator | None = None,
) -> None:
    """Train a tagger on labelled texts, calibrate its threshold, and save it in `out`."""
    accelerator = accelerator or make_accelerator()
    if not start_from and not recipe.model:
        raise ValueError("this recipe fine-tunes a pretrained transformer; name it with --from")
    if start_from and vectors:
        raise ValueError("a model to fine-tune has its own embedding; give --from or --vectors, not both")
    if unlabelled and not teacher:
        raise ValueError("unlabelled texts need a --teacher to score them")
    config = load_config(start_from) if start_from else None
    if isinstance(config, EmotionTaggerConfig):
        own = [config.id2label[index] for index in range(config.num_labels)]
        if emotions and sorted(emotions) != sorted(own):
            raise ValueError(f"{start_from} keeps its emotions when fine-tuned: {', '.join(own)}")
        emotions = own
    splits, emotions = read_labelled(data, emotions, recipe.loop.seed, options=read_options)
    train, validation = splits["train"], splits["validation"]
    _require_enough(train, emotions, every_emotion=not start_from)
    pairs = spread_sample(load_pairs(unlabelled)["train"], MAX_UNLABELLED)[:] if unlabelled else {}
    extra = pairs.get("reply", [])
    facts = {
        "started_from": start_from and public_name(start_from),
        "vectors": vectors and public_name(vectors),
        "teacher": teacher and public_name(teacher),
        "unlabelled_sources": Counter(pairs.get("source", ())),
    }
    settings = asdict(recipe) | facts | asdict(read_options) | {"emotions": emotions}
    run = Run(Path(out), find_files(data), settings, start_from, resume, accelerator)
    if run.is_finished:
        return
    if run.prepares:
        tokenizer = load_tokenizer(start_from) if start_from else train_tokenizer(train["text"][:], recipe, True)
        tokenizer.model_max_length = min(tokenizer.model_max_length, recipe.max_length)
        tokenizer.save_pretrained(run.work / "tokenizer")
        if teacher:
            np.save(
                run.work / "teacher.npy", _teacher_logits(teacher, [train["text"][:], extra], emotions, accelerator)
            )
    accelerator.wait_for_everyone()
    tokenizer = load_tokenizer(run.work / "tokenizer")

    torch.manual_seed(recipe.loop.seed)
    ranking = ranking_sources(train)
    model = _pretrained(start_from, emotions) if start_from else _new_model(recipe, emotions, ranking, tokenizer)
    if vectors and not run.resuming:
        start_embedding(model.get_input_embeddings(), tokenizer, vectors)
    teacher_logits = torch.from_numpy(np.load(run.work / "teacher.npy")) if teacher else None
    examples = TaggerExamples(train, tokenizer, ranking, not start_from, extra, teacher_logits)
    held_out = TaggerExamples(validation, tokenizer, ranking, not start_from)
    progress = fit(model, examples, held_out, recipe.loop, accelerator, run.checkpoint)
    if recipe.phrases and not start_from:
        add_phrase_table(model, examples, recipe.phrases)
    model.config.non_emotion_threshold = _threshold(Tagger(model, tokenizer), validation, ranking)
    logger.info(f"Texts that score under {model.config.non_emotion_threshold} will be non-emotion.")
    facts["training_texts"] = Counter(train["source"][:])
    run.finish(model, tokenizer, recipe, progress, facts, fingerprints(train))


def _threshold(tagger: Tagger, validation: Dataset, ranking: list[str]) -> float:
    """Calibrated on the sources that can say of a text that it has no emotion, where there are any."""
    rows = np.flatnonzero(~np.isin(validation["source"][:], ranking))
    texts = validation[rows.tolist()] if len(rows) else validation[:]
    return calibrate_threshold(tagger.scores(texts["text"]), np.array(texts["labels"]))


def _require_enough(train: Dataset, emotions: list[str], every_emotion: bool) -> None:
    if not len(train) or not emotions:
        raise ValueError("too little data: no text with an emotion is left to train on")
    missing = np.array(emotions)[~np.array(train["labels"][:]).any(0)]
    if every_emotion and len(missing):
        raise ValueError(f"no training text has {', '.join(missing)}; add some, or list the others with --emotions")


def _teacher_logits(name: str, groups: list[list[str]], emotions: list[str], accelerator: Accelerator) -> np.ndarray:
    teacher = Tagger.load(name, accelerator.device)
    if missing := [emotion for emotion in emotions if emotion not in teacher.emotions]:
        raise ValueError(f"the teacher {name} lacks the emotions {', '.join(missing)}")
    if accelerator.mixed_precision == "bf16":
        teacher.model.bfloat16()
    logger.info(f"The teacher is scoring {sum(map(len, groups)):,} texts.")
    scores = np.vstack([teacher.scores(texts) for texts in groups])[:, list(map(teacher.emotions.index, emotions))]
    return torch.from_numpy(scores).double().logit(1e-7).float().numpy()


def _label_settings(emotions: list[str]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(emotions)),
        "label2id": {emotion: index for index, emotion in enumerate(emotions)},
        "problem_type": "multi_label_classification",
    }


def _new_model(
    recipe: Recipe, emotions: list[str], ranking: list[str], tokenizer: PreTrainedTokenizerBase
) -> EmotionTagger:
    shape = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, "num_heads": 1 + len(ranking)}
    return EmotionTagger(EmotionTaggerConfig(**shape, **_label_settings(emotions), **recipe.model))


def _pretrained(name: str, emotions: list[str]) -> PreTrainedModel:
    return AutoModelForSequenceClassification.from_pretrained(
        resolve_model_name(name),
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
        trust_remote_code=False,
        use_safetensors=True,
        **_label_settings(emotions),
    )
