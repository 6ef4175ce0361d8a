"""Choosing the score below which a text counts as non-emotion."""

import numpy as np

THRESHOLDS = np.arange(1, 100) / 100


def f1_scores(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The F1 of each class, from two boolean (texts, classes) arrays."""
    return 2 * (predicted & truth).sum(0) / np.maximum(predicted.sum(0) + truth.sum(0), 1)


def calibrate_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The threshold with the best macro-F1 over the emotions and non-emotion; both arrays are (texts, emotions)."""
    truth = np.column_stack([labels, ~labels.any(1)]).astype(bool)

    def macro_f1(threshold: float) -> float:
        chosen = np.where(scores.max(1) >= threshold, scores.argmax(1), scores.shape[1])
        return float(f1_scores(np.eye(truth.shape[1], dtype=bool)[chosen], truth).mean())

    results = np.array([macro_f1(threshold) for threshold in THRESHOLDS])
    best = THRESHOLDS[results == results.max()]
    return float(best[len(best) // 2])
