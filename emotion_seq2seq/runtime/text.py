"""A model's tokenizer as its graph needs it, with nothing left to the caller's settings."""

import json
import re

from tokenizers import Tokenizer

from ..safety.text import replacing


def graph_tokenizer(stored: str) -> Tokenizer:
    """From a tokenizer's JSON, one that cuts nothing, reads a typed `</s>` as text, and never writes a mark."""
    parts = json.loads(stored)
    marks = [token["content"] for token in parts["added_tokens"] if token["special"]]
    parts["added_tokens"] = [token for token in parts["added_tokens"] if not token["special"]]
    parts["padding"] = parts["truncation"] = None
    if parts["decoder"]:
        dropping_marks = replacing(rf"\A(?:{'|'.join(map(re.escape, marks))})\z", "")
        stripping = replacing(r"\A\s+|\s+\z", "")
        steps = [dropping_marks, parts["decoder"], {"type": "Fuse"}, stripping]
        parts["decoder"] = {"type": "Sequence", "decoders": steps}
    return Tokenizer.from_str(json.dumps(parts))
