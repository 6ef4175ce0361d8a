"""Scoring a reply model: on messages alone, and on pairs with people's replies."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from datasets import Dataset
from tqdm.auto import tqdm

from ..emotions import SYNONYMS
from ..models.chat_settings import is_chat_config
from ..replying.choosing import choose_emotions
from ..replying.conversation import Conversation
from ..tagging import Tagger
from . import load_metric

logger = logging.getLogger(__name__)

Row = dict[str, str]
MESSAGES_AT_ONCE = 100
MAX_PERPLEXITY_PAIRS = 4000
MAX_LANGUAGE_MODEL_PAIRS = 400  # each takes a CPU about a second


def answer_all(pipeline: Any, messages: Sequence[str], **decoding: Any) -> list[Row]:
    """A row with `message`, `emotion` and `reply` for each message and emotion."""
    rows = []
    for start in tqdm(range(0, len(messages), MESSAGES_AT_ONCE), "reply", unit_scale=MESSAGES_AT_ONCE, leave=False):
        batch = list(messages[start : start + MESSAGES_AT_ONCE])
        for message, answers in zip(batch, pipeline(batch, emotion="all", **decoding), strict=True):
            # A support text is not the model's reply.
            written = [one for one in answers if "risk" not in one]
            rows += [{"message": message, "emotion": one["emotion"], "reply": one["generated_text"]} for one in written]
    if not rows:
        raise ValueError("the risk screen answered every message, which leaves no reply to score")
    return rows


def score_replies(rows: list[Row], judges: Mapping[str, Tagger], encoder: str | None = None) -> dict[str, Any]:
    messages, emotions, replies = ([row[name] for row in rows] for name in ("message", "emotion", "reply"))
    accuracies = {name: _accuracy(name, judge, replies, emotions) for name, judge in judges.items()}
    return {
        "messages": len(set(messages)),
        "accuracy": {name: accuracy for name, accuracy in accuracies.items() if accuracy},
        "diversity": load_metric("reply_diversity").compute(predictions=replies, references=emotions),
        "relevance": load_metric("reply_relevance").compute(predictions=replies, references=messages, encoder=encoder),
    }


def _accuracy(name: str, judge: Tagger, replies: list[str], asked: list[str]) -> dict[str, Any] | None:
    """As in the paper, a reply's emotion is the judge's best among those that can be asked for."""
    labels = [label if label in asked else SYNONYMS.get(label, label) for label in judge.emotions]
    if unknown := sorted(set(asked) - set(labels)):
        logger.warning(f"{name} has no label for {', '.join(unknown)}, so it does not judge those replies.")
    rows = [row for row, emotion in enumerate(asked) if emotion not in unknown]
    if len(set(asked)) - len(unknown) < 2:
        return None
    best = np.where(np.isin(labels, asked), judge.scores([replies[row] for row in rows]), -1).argmax(1)
    found = [labels[index] for index in best]
    return load_metric("emotion_accuracy").compute(predictions=found, references=[asked[row] for row in rows])


def score_pairs(pipeline: Any, pairs: Dataset, tagger: Tagger) -> dict[str, Any]:
    """Perplexity on labelled pairs, and how well `auto` foresees the emotions of their replies."""
    config = pipeline.model.config
    rows = [row for row in pairs.to_list() if row["emotion"] in config.emotions]
    if not rows:
        raise ValueError(f"no pair has one of the model's emotions: {', '.join(config.emotions)}")
    if is_chat_config(config):
        rows = _spread(rows, MAX_LANGUAGE_MODEL_PAIRS)
    sample = _spread(rows, MAX_PERPLEXITY_PAIRS)
    scores = {"pairs": len(sample)} | _perplexity(pipeline, sample)
    rows = [row for row in rows if row["fitting"] and row["emotion"] in config.auto_emotions]
    if not rows:
        return scores
    messages = [row["message"] for row in rows]
    truth = [row["emotion"] for row in rows]
    conversations = list(map(Conversation.of_pair, rows))
    batches = (conversations[start : start + 256] for start in range(0, len(conversations), 256))
    choices = {
        "auto": [name for batch in batches for name in choose_emotions(pipeline.reply_model, batch, {})],
        "commonest": [Counter(truth).most_common(1)[0][0]] * len(truth),
        "mirror": [tagger.emotions[index] for index in tagger.scores(messages).argmax(1)],
    }
    f1 = {
        way: load_metric("label_scores").compute(
            predictions=[[name] for name in chosen], references=[[name] for name in truth]
        )["f1"]
        for way, chosen in choices.items()
    }
    return scores | {"emotional_pairs": len(truth), "choice_f1": f1}


def _spread(rows: list[dict[str, Any]], most: int) -> list[dict[str, Any]]:
    return rows[:: -(-len(rows) // most)]


def _perplexity(pipeline: Any, rows: list[dict[str, Any]]) -> dict[str, Any]:
    if not is_chat_config(pipeline.model.config):
        messages, replies, emotions = ([row[name] for row in rows] for name in ("message", "reply", "emotion"))
        return load_metric("reply_perplexity").compute(
            messages=messages, replies=replies, emotions=emotions, model=pipeline.model, tokenizer=pipeline.tokenizer
        )
    model = pipeline.reply_model
    nats = tokens = 0
    for row in rows:
        reply = model.prompts.reply(row["reply"])
        nats -= model.log_probabilities(Conversation.of_pair(row), [(model.prompts.cues[row["emotion"]], reply)]).item()
        tokens += len(reply)
    return {"perplexity": math.exp(nats / tokens), "tokens": tokens}
