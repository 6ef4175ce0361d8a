"""Which emotions a model is trained for, and what the user should know of them beforehand."""

import logging
from collections import Counter
from collections.abc import Sequence

import torch
from datasets import DatasetDict
from torch import nn

from ..corpora.stored import value_counts
from ..emotions import CRISIS_SUPPORT, EMOTIONS, NON_EMOTION, SYNONYMS, expressed
from ..models.seq2seq import EmotionSeq2Seq

logger = logging.getLogger(__name__)

FEW_PAIRS, FEW_REPLIES = 10_000, 20
SPECIAL = (NON_EMOTION, CRISIS_SUPPORT)


def in_order(names: set[str]) -> list[str]:
    if names <= set(SPECIAL):
        raise ValueError("no training reply has an emotion; add dialogues, or label them with another --tagger")
    return sorted(names - set(SPECIAL)) + [name for name in SPECIAL if name in names]


def emotions_after(known: Sequence[str], names: set[str]) -> list[str]:
    """A trained model's emotions once it has a corpus's labels. It keeps its own, unless the corpus has none."""
    if names <= set(known):
        return list(known)
    is_new_scheme = names.isdisjoint(expressed(known)) and not names <= set(SPECIAL)
    kept = set(known) & set(SPECIAL) if is_new_scheme else set(known)
    return in_order(names | kept)


def auto_emotions(emotions: Sequence[str], all_pairs_fit: bool) -> list[str]:
    """A calm reply is a choice only where the corpus says which emotion fits: a tagger finds most replies calm."""
    left_out = SPECIAL if all_pairs_fit else (CRISIS_SUPPORT,)
    return [name for name in emotions if name not in left_out]


def adopt_emotions(model: EmotionSeq2Seq, names: set[str]) -> None:
    """Ready a trained LSTM for a corpus's labels."""
    known = list(model.config.emotions)
    if names <= set(known):
        return
    model.config.emotions = emotions_after(known, names)
    starts = (
        [one for one in (name, SYNONYMS.get(name), NON_EMOTION, known[0]) if one in known]
        for name in model.config.emotions
    )
    rows = torch.tensor([known.index(choices[0]) for choices in starts])
    for owner, name in ((model.encoder, "emotion_tokens"), (model.decoder, "emotion_gates")):
        if hasattr(owner, name):
            setattr(owner, name, nn.Embedding.from_pretrained(getattr(owner, name).weight[rows].detach(), freeze=False))
    model.critic = None
    model.config.critic_phrases = 0
    model.config.auto_emotions = []


def tell_of_scarcity(pairs: DatasetDict, counts: Counter[str], start: Sequence[str]) -> None:
    """`start` are the emotions of the trained model that the run begins with, if there is one."""
    if counts.total() < FEW_PAIRS and not start:
        logger.warning(
            f"{counts.total():,} training pairs are too few to learn a language; for English, add --from emo-dec."
        )
    nine = EMOTIONS if counts.keys() <= {*EMOTIONS, *SPECIAL} else ()
    held_out = [name for split in ("validation", "test") for name in value_counts(pairs[split], "emotion")]
    expected = start or [*nine, *held_out]
    names = [name for name in dict.fromkeys([*expected, *counts]) if name not in SPECIAL]
    if absent := [name for name in names if not counts[name]]:
        fate = "may fade" if start else "are left out of the model"
        logger.warning(f"These emotions have no training reply, and {fate}: {', '.join(absent)}.")
    if rare := [f"{name} ({counts[name]})" for name in names if 0 < counts[name] < FEW_REPLIES]:
        logger.warning(f"These emotions have too few training replies to be learned well: {', '.join(rare)}.")
