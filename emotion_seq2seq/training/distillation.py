"""The `distil` stage: a teacher's replies to many messages, as a corpus for a smaller model."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..corpora.splits import fingerprint
from ..emotions import CRISIS_SUPPORT
from ..folders import require_empty, writing_in
from ..hub.loading import load_reply_pipeline
from ..replying.choosing import choose_emotions
from ..replying.conversation import as_conversation

MESSAGES_PER_PART = 32
PARTS, CORPUS = "unfinished-replies", "distilled.jsonl"


def distil(
    messages: Sequence[Any], out: Path, teacher: str, resume: bool = False, device: str | None = None, **decoding: Any
) -> None:
    """Have `teacher` answer each message, or list of chat messages, in each of its emotions.

    A support text or a fixed calm one is not the teacher's own, and is left out.
    """
    distinct = list({one: given for given in messages if (one := as_conversation(given)).message}.values())
    if not distinct:
        raise ValueError("there is no message to answer")
    if (out / PARTS).exists() and not resume:
        raise FileExistsError(f"{out} holds an unfinished run; add --resume to continue it, or choose another --out")
    require_empty(out, ignoring=PARTS)
    pipeline = load_reply_pipeline(teacher, device=device, **decoding)
    with writing_in(out), writing_in(out / PARTS):
        parts = []
        for start in tqdm(range(0, len(distinct), MESSAGES_PER_PART), "distil", unit_scale=MESSAGES_PER_PART):
            batch = distinct[start : start + MESSAGES_PER_PART]
            # A part is named after its inputs, so a resumed run cannot mix in those of another.
            inputs = json.dumps([pipeline.model.name_or_path, teacher, decoding, batch]).encode()
            parts.append(out / PARTS / hashlib.sha256(inputs).hexdigest()[:16])
            if not parts[-1].exists():
                _write(parts[-1], "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in _rows(pipeline, batch)))
        corpus = "".join(part.read_text(encoding="utf-8") for part in parts)
        if not corpus:
            raise ValueError("no reply is left: every message was too long, or the safety rules answered it")
        _write(out / PARTS / CORPUS, corpus)
        (out / PARTS / CORPUS).replace(out / CORPUS)
        for part in (out / PARTS).iterdir():
            part.unlink()
        (out / PARTS).rmdir()


def _rows(pipeline: Any, messages: Sequence[Any]) -> Iterator[dict[str, Any]]:
    config = pipeline.model.config
    conversations = list(map(as_conversation, messages))
    emotions = [name for name in config.emotions if name != CRISIS_SUPPORT]
    chosen = choose_emotions(pipeline.reply_model, conversations, {}) if config.auto_emotions else [""] * len(messages)
    for conversation, fitting, replies in zip(conversations, chosen, pipeline(messages, emotion=emotions), strict=True):
        key = f"{fingerprint(conversation.message):x}"  # keeps a message's replies in one split
        for reply in replies:
            if not {"risk", "withheld", "truncated"} & reply.keys():
                yield {
                    "conversation_id": key,
                    "persona": conversation.persona,
                    "history": conversation.history,
                    "message": conversation.message,
                    "emotion": reply["emotion"],
                    "fitting": fitting in ("", reply["emotion"]),
                    "reply": reply["generated_text"],
                }


def _write(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
