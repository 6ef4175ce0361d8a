"""The reply model with which a run begins."""

import logging

import numpy as np
import torch
from datasets import DatasetDict
from transformers import PreTrainedTokenizerBase

from ..corpora.stored import value_counts
from ..hub.classes import EmotionSeq2Seq, EmotionSeq2SeqConfig
from ..models.chat_settings import ChatSettings
from .emotion_sets import adopt_emotions, in_order, tell_of_scarcity
from .pair_examples import PairExamples
from .pair_stage import english_share_of
from .recipes import Recipe

logger = logging.getLogger(__name__)

SOME_ENGLISH = 0.03


def starting_model(
    trained: EmotionSeq2Seq | None, recipe: Recipe, variant: str, pairs: DatasetDict, tokenizer: PreTrainedTokenizerBase
) -> EmotionSeq2Seq:
    """The trained model readied for the pairs' emotions, or else a new one."""
    emotions = value_counts(pairs["train"], "emotion")
    if trained is not None:
        adopt_emotions(trained, set(emotions))
    tell_of_scarcity(pairs, emotions, trained.config.emotions if trained else ())
    model = trained or new_model(recipe, variant, in_order(set(emotions)), tokenizer)
    model.adopt_tokenizer(tokenizer)
    return model


def new_model(recipe: Recipe, variant: str, emotions: list[str], tokenizer: PreTrainedTokenizerBase) -> EmotionSeq2Seq:
    """An untrained model of the recipe's shape."""
    config = EmotionSeq2SeqConfig(
        variant=variant,
        emotions=emotions,
        vocab_size=len(tokenizer),
        context_tokens=recipe.max_length,
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **recipe.model,
    )
    model = EmotionSeq2Seq(config)
    model.generation_config.update(
        max_length=recipe.max_length + 1,
        suppress_tokens=[index for index in tokenizer.all_special_ids if index != tokenizer.eos_token_id],
        begin_suppress_tokens=[tokenizer.eos_token_id],
        _from_model_config=False,
    )
    return model


def set_safety(
    config: EmotionSeq2SeqConfig | ChatSettings, pairs: DatasetDict, filtered: bool, is_fine_tuned: bool
) -> None:
    """The rules are on for English. Fine-tuning never turns them off unasked, however odd the corpus's words."""
    is_english = (is_fine_tuned and config.reply_filter) or english_share_of(pairs["train"]) >= SOME_ENGLISH
    if not is_english:
        logger.warning("The dialogues do not look English, and the safety rules know no other language: they are off.")
    config.risk_screen = is_english
    config.reply_filter = is_english and filtered


def start_output_bias(model: EmotionSeq2Seq, examples: PairExamples) -> None:
    """Left to learn word frequencies itself, the decoder saturates its tanh and is slow to recover."""
    frequencies = examples.replies.token_counts(model.config.vocab_size) + 0.1
    model.output_bias.data.copy_(torch.from_numpy(np.log(frequencies / frequencies.mean())))
