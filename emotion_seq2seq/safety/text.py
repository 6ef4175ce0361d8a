"""How the classifier reads text. The rules are steps of a stock tokenizer, so they hold wherever that runs."""

import json
from typing import Any

from tokenizers import Tokenizer

SENTENCE_MARK = "␞"
_UNKNOWN_SYMBOL = "␟"
_SENTENCE_END = r"""(?<=[.!?…])\s|(?<=[.!?…]["'”’)])\s|\n"""

Step = dict[str, Any]


def replacing(pattern: str, text: str) -> Step:
    """A step of a tokenizer's file. Its pattern must mean the same to Oniguruma and to JavaScript."""
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": text}


def closing_with(token: str, token_id: int) -> Step:
    """A post-processor that ends each text with a token."""
    text = [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": token, "type_id": 0}}]
    pair = [*text, {"Sequence": {"id": "B", "type_id": 0}}]  # never used, but the format demands one
    known = {token: {"id": token, "ids": [token_id], "tokens": [token]}}
    return {"type": "TemplateProcessing", "single": text, "pair": pair, "special_tokens": known}


def reading_tokenizer(stored: str) -> Tokenizer:
    """From the JSON of BERT's tokenizer, one that marks where sentences end, and closes a text with `[SEP]`."""
    parts = json.loads(stored)
    vocabulary = parts["model"]["vocab"]
    vocabulary[SENTENCE_MARK] = len(vocabulary)
    steps = [
        replacing(SENTENCE_MARK, _UNKNOWN_SYMBOL),
        {"type": "Strip", "strip_left": False, "strip_right": True},
        replacing(_SENTENCE_END, f" {SENTENCE_MARK} "),
        {"type": "NFKC"},
        replacing("’", "'"),
        parts["normalizer"],
    ]
    parts["normalizer"] = {"type": "Sequence", "normalizers": steps}
    parts["post_processor"] = closing_with("[SEP]", vocabulary["[SEP]"])
    parts["added_tokens"] = []  # a typed "[SEP]" is text
    parts["padding"] = parts["truncation"] = None
    return Tokenizer.from_str(json.dumps(parts))
