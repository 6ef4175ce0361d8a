"""How far replies are from a few stock phrases."""

from collections import Counter
from itertools import pairwise
from statistics import fmean

import datasets
import evaluate

INPUTS = """
Args:
    predictions: The replies. Letter case is ignored.
    references: The emotion that each was asked to have.
Returns:
    unique_replies: The share of distinct replies within an emotion, averaged over the emotions.
    commonest_reply: The share of the commonest reply, in the worst emotion.
    commonest_opening: The share of the commonest first three words, averaged over the emotions.
    distinct_1, distinct_2: Distinct words, and word pairs, as a share of all.
    mean_words: Words in a reply.
"""


class ReplyDiversity(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(dict.fromkeys(("predictions", "references"), datasets.Value("string")))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=INPUTS, features=features)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        replies = [tuple(reply.lower().split()) for reply in predictions]
        groups: dict[str, list[tuple[str, ...]]] = {}
        for emotion, reply in zip(references, replies, strict=True):
            groups.setdefault(emotion, []).append(reply)
        return {
            "unique_replies": fmean(map(_distinct_share, groups.values())),
            "commonest_reply": max(map(_commonest_share, groups.values())),
            "commonest_opening": fmean(_commonest_share([reply[:3] for reply in group]) for group in groups.values()),
            "distinct_1": _distinct_share([word for reply in replies for word in reply]),
            "distinct_2": _distinct_share([pair for reply in replies for pair in pairwise(reply)]),
            "mean_words": fmean(map(len, replies)),
        }


def _distinct_share(items: list) -> float:
    return len(set(items)) / max(len(items), 1)


def _commonest_share(items: list) -> float:
    return max(Counter(items).values()) / len(items)
