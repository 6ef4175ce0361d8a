"""Precision, recall and F1 where a text may have any number of labels."""

from statistics import fmean
from typing import Any

import datasets
import evaluate

INPUTS = """
Args:
    predictions, references: For each text, a list of labels.
Returns:
    precision, recall, f1: Macro averages over the labels that the references have.
    weighted_f1: The mean F1, with each label weighted by its number of texts.
    by_label: The same for each label, with its number of `texts`.
"""
MEASURES = ("precision", "recall", "f1")


class LabelScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        labels = datasets.Sequence(datasets.Value("string"))
        features = datasets.Features(dict.fromkeys(("predictions", "references"), labels))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=INPUTS, features=features)

    def _compute(self, predictions: list[list[str]], references: list[list[str]]) -> dict[str, Any]:
        by_label = {}
        for label in sorted({label for labels in references for label in labels}):
            found, true = (
                {row for row, labels in enumerate(side) if label in labels} for side in (predictions, references)
            )
            hits = len(found & true)
            by_label[label] = {
                "precision": hits / max(len(found), 1),
                "recall": hits / len(true),
                "f1": 2 * hits / (len(found) + len(true)),
                "texts": len(true),
            }
        if not by_label:
            raise ValueError("no reference has a label")
        rows = by_label.values()
        macro = {name: fmean(row[name] for row in rows) for name in MEASURES}
        weighted = fmean([row["f1"] for row in rows], [row["texts"] for row in rows])
        return macro | {"weighted_f1": weighted, "by_label": by_label}
