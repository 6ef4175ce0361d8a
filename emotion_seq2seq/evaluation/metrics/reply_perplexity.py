"""A reply model's perplexity on people's replies."""

import math
from typing import Any

import datasets
import evaluate
import torch

INPUTS = """
Args:
    messages, replies, emotions: A message, the reply to it, and the reply's emotion.
    model, tokenizer: An `EmotionSeq2Seq` and its tokenizer.
Returns:
    perplexity: Per token, the end mark included. It compares only models that share a tokenizer.
    tokens: How many were scored.
"""


class ReplyPerplexity(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(dict.fromkeys(("messages", "replies", "emotions"), datasets.Value("string")))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=INPUTS, features=features)

    @torch.inference_mode()
    def _compute(
        self, messages: list[str], replies: list[str], emotions: list[str], model: Any, tokenizer: Any
    ) -> dict[str, float]:
        nats = tokens = 0
        for rows in torch.tensor([len(reply) for reply in replies]).argsort().split(64):
            inputs, targets = (
                tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt").to(
                    model.device
                )
                for texts in (messages, replies)
            )
            emotion_ids = inputs.input_ids.new_tensor([model.config.emotion_id(emotions[row]) for row in rows])
            count = int(targets.attention_mask.sum())
            nats += count * model(**inputs, emotion_ids=emotion_ids, labels=targets.input_ids).loss.item()
            tokens += count
        return {"perplexity": math.exp(nats / tokens), "tokens": tokens}
