"""Using a tokenizer's fast backend directly."""

from collections.abc import Sequence
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from .models.pipeline_emotion_reply import CHARACTERS_PER_TOKEN

NO_LIMIT = 1_000_000  # a tokenizer without a limit states a far larger one


def token_ids(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], max_length: int | None = None
) -> list[list[int]]:
    """Unpadded ids, cut to `max_length` or the tokenizer's own limit. Skipping the offsets halves the time."""
    limit, backend = min(max_length or tokenizer.model_max_length, NO_LIMIT), tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(limit)
    most = limit * CHARACTERS_PER_TOKEN
    return [encoding.ids for encoding in backend.encode_batch_fast([text.strip()[:most] for text in texts])]


def save_tokenizer(tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Without the padding and truncation of its last call, which it would otherwise store."""
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.save_pretrained(folder)
