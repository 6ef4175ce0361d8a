"""A tagger's training texts, and its loss."""

from collections.abc import Sequence

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from transformers import PreTrainedTokenizerBase

from .batches import TokenizedTexts

UNLABELLED = -100  # as a head; the index that cross_entropy ignores
UNLABELLED_REPEATS = 0.4
HEAD_CHOICE_WEIGHT = 0.6
TEACHER_WEIGHT = 0.3
MAX_REPEATS = 2.0


def ranking_sources(rows: Dataset) -> list[str]:
    """The sources that give every text an emotion, provided that some other source does not.

    Such a source (CBET's hashtags, say) tells which emotion fits best, but not whether any is expressed.
    """
    sources, has_emotion = np.array(rows["source"][:]), np.array(rows["labels"][:]).any(1)
    return [] if has_emotion.all() else sorted(set(sources.tolist()) - set(sources[~has_emotion].tolist()))


def label_loss(logits: torch.Tensor, labels: torch.Tensor, heads: torch.Tensor) -> torch.Tensor:
    """For each text: of each emotion's presence under head 0, of their ranking under the others."""
    presence = nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").sum(1)
    ranking = nn.functional.cross_entropy(logits, nn.functional.normalize(labels, p=1), reduction="none")
    return presence * (heads == 0) + ranking * (heads > 0)


class TaggerExamples:
    """Labelled texts, then any unlabelled ones, which only a teacher's logits train on.

    Args:
        ranking: The sources of heads 1, 2, ...; all others belong to head 0.
        by_head: Train each text's own head and the choice of head, rather than the model's mixed logits.
    """

    def __init__(
        self,
        rows: Dataset,
        tokenizer: PreTrainedTokenizerBase,
        ranking: list[str],
        by_head: bool,
        unlabelled: Sequence[str] = (),
        teacher_logits: torch.Tensor | None = None,
    ) -> None:
        self.texts = TokenizedTexts.of_texts([*rows["text"][:], *unlabelled], tokenizer, tokenizer.model_max_length)
        self.labels = nn.functional.pad(torch.tensor(rows["labels"][:]), (0, 0, 0, len(unlabelled)))
        heads = [ranking.index(source) + 1 if source in ranking else 0 for source in rows["source"][:]]
        self.heads = torch.tensor(heads + [UNLABELLED] * len(unlabelled))
        self.by_head, self.teacher_logits = by_head, teacher_logits
        self.lengths = self.texts.lengths
        self.sizes = np.ones(len(self.heads), np.int32)
        # A small source is shown more often, or its head is still learning when the largest one's is done.
        counts = np.bincount(heads)
        repeats = np.minimum(counts.max() / counts[heads], MAX_REPEATS) if by_head else np.ones(len(heads))
        self.repeats = np.append(repeats, np.full(len(unlabelled), UNLABELLED_REPEATS))

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor:
        input_ids, attention_mask = self.texts.padded(rows, device)
        heads = self.heads[rows].to(device)
        if self.by_head:
            output = model(input_ids=input_ids, attention_mask=attention_mask, output_heads=True)
            logits = output.logits[torch.arange(len(rows)), heads.clamp(min=0)]
            loss = HEAD_CHOICE_WEIGHT * nn.functional.cross_entropy(output.head_choice, heads, reduction="sum")
        else:
            logits = model(input_ids=input_ids, attention_mask=attention_mask).logits.float()
            loss = logits.new_zeros(())
        if self.teacher_logits is not None:
            loss = loss + TEACHER_WEIGHT * (logits - self.teacher_logits[rows].to(device)).square().mean(1).sum()
        return loss + label_loss(logits, self.labels[rows].to(device), heads).sum()
