"""Scoring a tagger on labelled texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from ..corpora.files import DEFAULTS, ReadOptions
from ..corpora.labelled import read_labelled
from ..emotions import NON_EMOTION
from ..hub.seen import unseen
from ..tagging import Tagger
from ..training.calibration import THRESHOLDS, f1_scores
from . import load_metric


def score_tagger(
    tagger: Tagger, data: Sequence[str | Path], options: ReadOptions = DEFAULTS, seen: np.ndarray | None = None
) -> dict[str, dict[str, Any]]:
    """Scores by source, on its test texts, or on all its texts if it has no splits.

    Where each text has exactly one label the best emotion is taken. Otherwise each emotion has a threshold, tuned
    on the source's validation texts if it has any. `with_neutral` also counts having no emotion as a label.
    """
    splits, emotions = read_labelled(data, tagger.emotions, unsplit="test", options=options)
    if not len(splits["test"]):
        raise ValueError(f"found no test text with one of the tagger's labels: {', '.join(emotions)}")
    if seen is not None:
        splits["test"] = unseen(splits["test"], seen)
    results = {}
    for source in dict.fromkeys(splits["test"]["source"]):
        scores, truth = _scored(tagger, splits["test"], source)
        tuning_scores, tuning_truth = _scored(tagger, splits["validation"], source)
        extra = {}
        if (truth.sum(1) == 1).all():
            found, method = np.eye(len(emotions), dtype=bool)[scores.argmax(1)], "best emotion"
            names = ([emotions[index] for index in side.argmax(1)] for side in (found, truth))
            extra["accuracy"] = load_metric("emotion_accuracy").compute(predictions=next(names), references=next(names))
        elif len(tuning_truth):
            f1 = [f1_scores(tuning_scores >= threshold, tuning_truth) for threshold in THRESHOLDS]
            found, method = scores >= THRESHOLDS[np.argmax(f1, 0)], "thresholds tuned on validation"
        else:
            found, method = scores >= (tagger.threshold or 0.5), "the tagger's threshold"
        predictions, references = ([np.array(emotions)[row].tolist() for row in side] for side in (found, truth))
        measured = load_metric("label_scores").compute(predictions=predictions, references=references)
        if not truth.any(1).all():
            sides = ([labels or [NON_EMOTION] for labels in side] for side in (predictions, references))
            extra["with_neutral"] = load_metric("label_scores").compute(predictions=next(sides), references=next(sides))
        results[source] = {"texts": len(truth), "method": method} | measured | extra
    return results


def _scored(tagger: Tagger, rows: Dataset, source: str) -> tuple[np.ndarray, np.ndarray]:
    own = [row for row in rows.to_list() if row["source"] == source]
    return tagger.scores([row["text"] for row in own]), np.array([row["labels"] for row in own], bool)
