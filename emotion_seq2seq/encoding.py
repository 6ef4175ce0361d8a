"""Using a tokenizer's fast backend directly."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .ragged import recent_tokens
from .runtime.tagger import NO_LIMIT

# No token is nearly this long, so the rest of a huge text need not be tokenised only to be dropped.
CHARACTERS_PER_TOKEN = 100


def token_ids(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], max_length: int | None = None
) -> list[list[int]]:
    """Unpadded ids, cut to `max_length` or the tokenizer's own limit. Skipping the offsets halves the time."""
    limit = min(max_length or tokenizer.model_max_length, NO_LIMIT)
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(limit)
    backend.encode_special_tokens = tokenizer.split_special_tokens
    most = limit * CHARACTERS_PER_TOKEN
    return [encoding.ids for encoding in backend.encode_batch_fast([text.strip()[:most] for text in texts])]


def conversation_tensors(
    tokenizer: PreTrainedTokenizerBase, conversations: Sequence[Sequence[str]], most: int, padding: int
) -> tuple[Tensor, Tensor]:
    """`recent_tokens` of each conversation's turns."""
    encoded = token_ids(tokenizer, [turn for turns in conversations for turn in turns], NO_LIMIT)
    tokens = torch.tensor([*chain.from_iterable(encoded), padding])  # never empty
    lengths = torch.tensor([len(ids) for ids in encoded])
    turn_counts = [len(turns) for turns in conversations]
    return recent_tokens(tokens, lengths, torch.tensor(turn_counts), most, max(turn_counts), padding)


def conversation_ids(
    tokenizer: PreTrainedTokenizerBase, conversations: Sequence[Sequence[str]], most: int
) -> list[list[int]]:
    """The same tokens as lists."""
    ids, _ = conversation_tensors(tokenizer, conversations, most, padding=-1)
    return [row[:length] for row, length in zip(ids.tolist(), (ids >= 0).sum(1).tolist(), strict=True)]


def save_tokenizer(tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Without the padding and truncation of its last call, which it would otherwise store."""
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.save_pretrained(folder)
