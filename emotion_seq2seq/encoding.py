"""Using a tokenizer's fast backend directly."""

from collections.abc import Sequence
from pathlib import Path

from transformers import PreTrainedTokenizerBase

NO_LIMIT = 1_000_000  # tokens; a tokenizer without a limit states a far larger one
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


def conversation_ids(
    tokenizer: PreTrainedTokenizerBase, conversations: Sequence[Sequence[str]], most: int
) -> list[list[int]]:
    """Each conversation's turns end to end, without the oldest turns that pass `most` tokens. The last is whole."""
    encoded = iter(token_ids(tokenizer, [turn for turns in conversations for turn in turns], NO_LIMIT))
    rows = []
    for turns in conversations:
        *earlier, row = [next(encoded) for _ in turns]
        while earlier and len(earlier[-1]) + len(row) <= most:
            row = earlier.pop() + row
        rows.append(row)
    return rows


def save_tokenizer(tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Without the padding and truncation of its last call, which it would otherwise store."""
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.save_pretrained(folder)
