"""The `train` stage, which first runs `prepare` and `label` where its input needs them."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from datasets import Dataset, DatasetDict
from torch import nn
from transformers import PreTrainedTokenizerBase

from ..corpora.files import find_files
from ..corpora.pairs import prepare_pairs
from ..corpora.stored import column, is_prepared, load_pairs, save_pairs, spread_sample
from ..emotions import NON_EMOTION
from ..folders import scratch_beside
from ..loading import load_tokenizer
from ..models import EmotionSeq2Seq, EmotionSeq2SeqConfig
from ..tagging import Tagger
from .batches import TokenizedTexts
from .labelling import label_pairs
from .loop import fit, make_accelerator
from .recipes import REPLY_RECIPES, Recipe
from .run import Run, public_name
from .tokenizer import train_tokenizer
from .vectors import start_embedding

logger = logging.getLogger(__name__)

MAX_VALIDATION_PAIRS = 5000
MAX_TOKENIZER_PAIRS = 1_000_000
# More copies of a rare emotion's replies than this in an epoch are learned by heart.
MAX_REPEATS = 4.0


class PairExamples:
    """Tokenised pairs with their emotions."""

    def __init__(self, rows: Dataset, tokenizer: PreTrainedTokenizerBase, config: EmotionSeq2SeqConfig) -> None:
        limit = tokenizer.model_max_length
        self.messages = TokenizedTexts(column(rows, "message"), tokenizer, limit)
        self.replies = TokenizedTexts(column(rows, "reply"), tokenizer, limit + 1)
        ids = {name: config.emotion_id(name) for name in set(column(rows, "emotion"))}
        self.emotion_ids = np.fromiter(map(ids.get, column(rows, "emotion")), np.int64)
        self.sizes = self.replies.lengths
        self.lengths = self.replies.lengths * (limit + 1) + self.messages.lengths
        # A cut reply would teach the model to stop in mid-sentence.
        self.repeats = (self.replies.lengths <= limit).astype(float)

    def reweigh(self, weights: np.ndarray, balance: float) -> None:
        """Sample pairs by `weights`, and rare emotions more often, keeping the epoch's size."""
        weights = weights * self.repeats
        if not weights.any():
            raise ValueError("no pair is left to train on: every reply is too long, or its source has weight 0")
        totals = np.bincount(self.emotion_ids, weights)
        boost = np.maximum(totals, 1e-9)[self.emotion_ids] ** -balance
        self.repeats = weights * np.minimum(boost * weights.sum() / (weights @ boost), MAX_REPEATS)
        self.repeats /= min(1.0, self.repeats.max())

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor:
        input_ids, attention_mask = self.messages.padded(rows, device)
        labels, _ = self.replies.padded(rows, device)
        emotion_ids = torch.from_numpy(self.emotion_ids[rows]).to(device)
        loss = model(input_ids, attention_mask, emotion_ids, labels=labels, loss_only=True).loss
        return loss * int(self.sizes[rows].sum())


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
    files = sorted(Path(corpora[0]).glob("*/*.arrow")) if prepared else find_files(corpora)
    facts = {
        "variant": variant,
        "started_from": public_name(start_from),
        "vectors": public_name(vectors),
        "source_weights": dict(source_weights or {}),
    }
    run = Run(Path(out), files, asdict(recipe) | facts | {"tagger": public_name(tagger)}, resume, accelerator)
    if run.prepares:
        with scratch_beside(run.work / "pairs") as scratch:
            pairs = load_pairs(corpora[0]) if prepared else prepare_pairs(corpora, scratch, recipe.min_words)
            _require_enough(pairs, source_weights or {})
            save_pairs(label_pairs(pairs, lambda: Tagger.load(tagger, accelerator.device)), run.work / "pairs")
            sample = spread_sample(pairs["train"], MAX_TOKENIZER_PAIRS)
            texts = (text for side in ("message", "reply") for text in column(sample, side))
            tokenizer = load_tokenizer(start_from) if start_from else train_tokenizer(texts, recipe)
            tokenizer.save_pretrained(run.work / "tokenizer")
    accelerator.wait_for_everyone()
    pairs, tokenizer = load_pairs(run.work / "pairs"), load_tokenizer(run.work / "tokenizer")

    torch.manual_seed(recipe.loop.seed)
    emotions = Counter(column(pairs["train"], "emotion"))
    if model is None:
        model = _new_model(recipe, variant, sorted(emotions, key=lambda name: (name == NON_EMOTION, name)), tokenizer)
    elif unknown := sorted(set(emotions) - set(model.config.emotions)):
        raise ValueError(f"{start_from} lacks the emotions {', '.join(unknown)}; train a new model for them")
    if vectors and not run.resuming:
        start_embedding(model.get_input_embeddings(), tokenizer, vectors)

    train = PairExamples(pairs["train"], tokenizer, model.config)
    weights = ((source_weights or {}).get(source, 1.0) for source in column(pairs["train"], "source"))
    train.reweigh(np.fromiter(weights, float), recipe.balance)
    if not start_from:
        # Left to learn word frequencies itself, the decoder saturates its tanh and is slow to recover.
        frequencies = np.bincount(train.replies.ids, minlength=len(tokenizer)) + 0.1
        model.output_bias.data.copy_(torch.from_numpy(np.log(frequencies / frequencies.mean())))
    known = np.flatnonzero([name in model.config.emotions for name in column(pairs["validation"], "emotion")])
    if not len(known):
        raise ValueError("too little data: no validation reply has an emotion that a training reply has")
    held_out = spread_sample(pairs["validation"].select(known, keep_in_memory=True), MAX_VALIDATION_PAIRS)
    progress = fit(
        model, train, PairExamples(held_out, tokenizer, model.config), recipe.loop, accelerator, run.checkpoint
    )
    counts = {"training_pairs": Counter(column(pairs["train"], "source")), "emotions": emotions}
    run.finish(model, tokenizer, recipe, progress, facts | counts)


def _new_model(recipe: Recipe, variant: str, emotions: list[str], tokenizer: PreTrainedTokenizerBase) -> EmotionSeq2Seq:
    if emotions == [NON_EMOTION]:
        raise ValueError("no training reply has an emotion; add dialogues, or label them with another --tagger")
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
    sources = set(column(pairs["train"], "source"))
    for source, weight in source_weights.items():
        if source not in sources:
            raise ValueError(f"unknown source {source!r}; choose from {', '.join(sorted(sources))}")
        if not 0 <= weight <= 100:
            raise ValueError(f"the weight of {source} must be from 0 to 100, not {weight}")
