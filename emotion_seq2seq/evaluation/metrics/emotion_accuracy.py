"""How often a reply has the emotion that was asked for."""

from typing import Any

import datasets
import evaluate
import numpy as np
from scipy.stats import binomtest

INPUTS = """
Args:
    predictions: The emotion found in each reply.
    references: The emotion asked for.
Returns:
    accuracy, interval: The mean over the emotions, and its 95% interval if replies are independent.
    by_emotion: For each emotion, `accuracy`, its Wilson `interval` and `replies`.
    labels, confusion: Shares; a row is an emotion asked for, and a column an emotion found.
"""


class EmotionAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(dict.fromkeys(("predictions", "references"), datasets.Value("string")))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=INPUTS, features=features)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        asked = list(dict.fromkeys(references))
        labels = list(dict.fromkeys([*asked, *predictions]))
        counts = np.zeros((len(asked), len(labels)), int)
        np.add.at(counts, ([*map(labels.index, references)], [*map(labels.index, predictions)]), 1)
        totals = counts.sum(1)
        accuracies = counts.diagonal() / totals
        intervals = np.array(
            [binomtest(*pair).proportion_ci(method="wilson") for pair in zip(counts.diagonal(), totals, strict=True)]
        )
        # Each side's distances add in squares, which keeps the interval honest near 0 and 1.
        below, above = np.linalg.norm(intervals - accuracies[:, None], axis=0) / len(asked)
        return {
            "accuracy": float(accuracies.mean()),
            "interval": [float(accuracies.mean() - below), float(accuracies.mean() + above)],
            "by_emotion": {
                name: {"accuracy": float(accuracy), "interval": interval.tolist(), "replies": int(total)}
                for name, accuracy, interval, total in zip(asked, accuracies, intervals, totals, strict=True)
            },
            "labels": labels,
            "confusion": (counts / totals[:, None]).tolist(),
        }
