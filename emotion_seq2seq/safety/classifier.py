"""The small transformer that reads messages and replies, and its files."""

import json
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertConfig, BertModel
from transformers.initialization import no_init_weights

from ..ragged import cut_out, places_of
from ..tracing import has_rows, repeat
from .labels import LABELS, SETTINGS, VOCABULARY, WEIGHTS
from .text import SENTENCE_MARK, reading_tokenizer

WINDOW = 48
STRIDE = 28
TOKENS_PER_BATCH = 512
MOST_PADDING = 16  # tokens in a batch; one more batch costs about as much
PADDING = 0
UNSEEN = -1e4  # added to the attention scores of padding

Ids = tuple[int, ...]
# A message alone, or a reply after its context, which may be empty.
Passage = tuple[Ids] | tuple[Ids, Ids]


def window_spans(lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Overlapping parts that cover texts of any lengths: their offsets, lengths and whether each text has them.

    Each is (texts, the most windows of any).
    """
    last = (lengths[:, None] - WINDOW).clamp(min=0)
    strides = torch.arange(0, last.max() + STRIDE, STRIDE)  # type: ignore[call-overload]
    offsets = torch.minimum(strides, last)
    return offsets, lengths[:, None].clamp(max=WINDOW).expand_as(offsets), strides < last + STRIDE


def windows(ids: Ids) -> list[Ids]:
    """One text's windows."""
    offsets, _, _ = window_spans(torch.tensor([len(ids)]))
    return [ids[offset : offset + WINDOW] for offset in offsets[0].tolist()]


class SafetyClassifier(nn.Module):
    """A BERT encoder, pooled by its mean, with an independent logit for each of `LABELS`.

    Attributes:
        thresholds: The logit from which each decision is taken; `training.safety` sets them.
    """

    def __init__(self, encoder: BertModel, tokenizer: Tokenizer, thresholds: dict[str, float]) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.config.hidden_size, len(LABELS))
        self.thresholds = thresholds
        self.tokenizer = tokenizer
        self.reader = reading_tokenizer(tokenizer.to_str())
        vocabulary = self.reader.get_vocab()
        self.opening = vocabulary["[CLS]"]
        self.separator = vocabulary["[SEP]"]
        self.sentence_mark = vocabulary[SENTENCE_MARK]

    def token_ids(self, texts: Sequence[str]) -> list[Ids]:
        encoded = self.reader.encode_batch_fast(list(texts), add_special_tokens=False)
        return [tuple(token for token in one.ids if token != self.sentence_mark) for one in encoded]

    def forward(self, passages: Sequence[Passage]) -> Tensor:
        """Logits, (passages, labels)."""
        return self._batch_logits(self._padded(passages))

    @torch.inference_mode()
    def logits(self, passages: Sequence[Passage]) -> np.ndarray:
        """`forward` for any number of passages."""
        return self.read(self._padded(passages)).numpy(force=True)

    def framed(self, *parts: Tensor) -> Tensor:
        """The ids of passages, (passages, length), from those of their parts. All are padded on the right."""
        column = torch.ones_like(parts[0][:, :1])
        pieces = [column * self.opening]
        for part in parts:
            pieces += [part, column * self.separator]
        with_gaps = torch.cat(pieces, 1)
        lengths = (with_gaps != PADDING).sum(1)
        tokens = with_gaps.flatten()[places_of(with_gaps != PADDING)]
        return cut_out(tokens, lengths.cumsum(0) - lengths, lengths)

    def read(self, ids: Tensor) -> Tensor:
        """The logits of framed passages. Each distinct one is read once, in a batch of like lengths."""
        distinct, copies = torch.unique(ids, dim=0, return_inverse=True)
        lengths, order = (distinct != PADDING).sum(1).sort(descending=True)
        nothing = torch.zeros(0, len(LABELS), device=ids.device)
        state = SimpleNamespace(ids=distinct[order], lengths=lengths, logits=nothing)

        def read_batch() -> None:
            longest = state.lengths[0]
            padding = (longest - state.lengths).cumsum(0)
            fits = (padding <= MOST_PADDING) & (state.lengths.cumsum(0) <= TOKENS_PER_BATCH)
            size = fits.sum().clamp(min=1)
            state.logits = torch.cat([state.logits, self._batch_logits(state.ids[:size, :longest]).float()])
            state.ids = state.ids[size:]
            state.lengths = state.lengths[size:]

        repeat(read_batch, lambda: has_rows(state.lengths), state)
        return state.logits[order.argsort()[copies]]

    def _padded(self, passages: Sequence[Passage]) -> Tensor:
        rows = [[self.opening, *(token for part in one for token in (*part, self.separator))] for one in passages]
        width = max(map(len, rows))
        return torch.tensor([row + [PADDING] * (width - len(row)) for row in rows], device=self.head.bias.device)

    def _batch_logits(self, ids: Tensor) -> Tensor:
        is_separator = (ids == self.separator).long()
        parts = (is_separator.cumsum(1) - is_separator).clamp(max=1)
        mask = (ids != PADDING).float()
        # `BertModel` itself would choose its kind of mask by the batch, which a trace cannot follow.
        embedded = self.encoder.embeddings(input_ids=ids, token_type_ids=parts)
        hidden = ((1 - mask) * UNSEEN)[:, None, None].to(embedded.dtype)
        states = self.encoder.encoder(embedded, attention_mask=hidden).last_hidden_state
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    def save(self, folder: Path, record: dict[str, Any]) -> None:
        """Matrices are stored in int8 with a scale for each row, a quarter of their size."""
        stored = {}
        for name, tensor in self.state_dict().items():
            stored[name] = tensor.cpu()
            if tensor.ndim == 2:
                scales = stored[name].abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
                stored[name] = (stored[name] / scales).round().to(torch.int8)
                stored[f"{name}.scales"] = scales
        (folder / WEIGHTS).write_bytes(save(stored))
        settings = {"encoder": self.encoder.config.to_diff_dict(), "thresholds": self.thresholds, "training": record}
        (folder / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
        self.tokenizer.save(str(folder / VOCABULARY), pretty=False)

    @classmethod
    def load(cls, settings_file: Path, weights_file: Path, vocabulary_file: Path) -> "SafetyClassifier":
        settings = json.loads(settings_file.read_text(encoding="utf-8"))
        stored = load_file(weights_file)
        for name in [name for name in stored if name.endswith(".scales")]:
            matrix = name.removesuffix(".scales")
            stored[matrix] = stored[matrix] * stored.pop(name)
        # Loading happens at the first reply, and must not move a generator that the caller has seeded.
        with torch.random.fork_rng([]), no_init_weights():
            encoder = BertModel(BertConfig(**settings["encoder"]), add_pooling_layer=False)
            classifier = cls(encoder, Tokenizer.from_file(str(vocabulary_file)), settings["thresholds"])
        classifier.load_state_dict({name: tensor.clone() for name, tensor in stored.items()}, assign=True)
        return classifier.eval()


def passage_length(passage: Passage) -> int:
    """Its tokens, with the opening and the separators."""
    return 1 + sum(len(part) + 1 for part in passage)
