"""The small transformer that reads messages and replies, and its files."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertConfig, BertModel
from transformers.initialization import no_init_weights

RISKS = ("self-harm", "emergency", "abuse")
TOPICS = ("grief", "group", "bot")  # a reply to these can only be judged beside the message
FAULTS = ("hostile", "callous", "pretending")
LABELS = (*RISKS, *TOPICS, *FAULTS)
SETTINGS, WEIGHTS, VOCABULARY = "classifier.json", "classifier.safetensors", "vocabulary.json"
WINDOW = 48
STRIDE = 28
TOKENS_PER_BATCH = 2048

Ids = tuple[int, ...]
# A message alone, or a reply after its context, which may be empty.
Passage = tuple[Ids] | tuple[Ids, Ids]


def windows(ids: Ids) -> list[Ids]:
    """Overlapping parts that cover a text of any length."""
    last = max(0, len(ids) - WINDOW)
    return [ids[start : start + WINDOW] for start in [*range(0, last, STRIDE), last]]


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
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a typed "[SEP]" is text
        self.opening = tokenizer.get_vocab()["[CLS]"]
        self.separator = tokenizer.get_vocab()["[SEP]"]

    def token_ids(self, texts: Sequence[str]) -> list[Ids]:
        plain = [unicodedata.normalize("NFKC", text).replace("’", "'") for text in texts]
        return [tuple(one.ids) for one in self.tokenizer.encode_batch_fast(plain, add_special_tokens=False)]

    def forward(self, passages: Sequence[Passage]) -> Tensor:
        """Logits, (passages, labels)."""
        ids = np.zeros((len(passages), max(map(passage_length, passages))), np.int64)
        parts = np.full_like(ids, -1)
        ids[:, 0] = self.opening
        parts[:, 0] = 0
        for row, passage in enumerate(passages):
            start = 1
            for number, part in enumerate(passage):
                end = start + len(part) + 1
                ids[row, start:end] = (*part, self.separator)
                parts[row, start:end] = number
                start = end
        input_ids, types = (torch.from_numpy(array).to(self.head.weight.device) for array in (ids, parts))
        mask = types >= 0
        states = self.encoder(input_ids, attention_mask=mask, token_type_ids=types.clamp(min=0)).last_hidden_state
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    @torch.inference_mode()
    def logits(self, passages: Sequence[Passage]) -> np.ndarray:
        """`forward` for any number of passages, each distinct one once, in batches of like length."""
        waiting = sorted(set(passages), key=lambda passage: (passage_length(passage), passage))
        found: dict[Passage, np.ndarray] = {}
        while waiting:
            longest = passage_length(waiting[-1])
            batch = [waiting.pop()]
            while waiting and len(batch) * longest < TOKENS_PER_BATCH and passage_length(waiting[-1]) > 0.7 * longest:
                batch.append(waiting.pop())
            found.update(zip(batch, self(batch).float().numpy(force=True), strict=True))
        return np.array([found[passage] for passage in passages]).reshape(-1, len(LABELS))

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
