"""Score a tagger on the test rows of each labelled source."""

import argparse

import numpy as np

from emotion_seq2seq.corpora.labelled import read_labelled
from emotion_seq2seq.tagging import Tagger
from emotion_seq2seq.training.calibration import f1_scores
from emotion_seq2seq.training.tagger_examples import ranking_sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="as for train-tagger")
    parser.add_argument("--model", default="emo-tagger")
    options = parser.parse_args()
    tagger = Tagger.load(options.model)
    splits, emotions = read_labelled(options.data, tagger.emotions)

    def scored(split: str, source: str) -> tuple[np.ndarray, np.ndarray]:
        rows = splits[split][np.flatnonzero(np.array(splits[split]["source"][:]) == source).tolist()]
        return tagger.scores(rows["text"]), np.array(rows["labels"], bool)

    for source in sorted(set(splits["test"]["source"])):
        scores, truth = scored("test", source)
        if source in ranking_sources(splits["train"]):
            predicted = np.eye(len(emotions), dtype=bool)[scores.argmax(1)]
            method = f"best emotion, accuracy {(predicted & truth).any(1).mean():.3f}"
        else:
            tuning_scores, tuning_truth = scored("validation", source)
            candidates = np.arange(1, 100) / 100
            results = [f1_scores(tuning_scores >= threshold, tuning_truth) for threshold in candidates]
            predicted, method = scores >= candidates[np.argmax(results, 0)], "thresholds tuned on validation"
        present, f1 = truth.any(0), f1_scores(predicted, truth)
        print(f"{source}: {len(truth):,} texts, macro-F1 {f1[present].mean():.3f} ({method})")
        print("  " + ", ".join(f"{emotions[index]} {f1[index]:.2f}" for index in np.flatnonzero(present)))


if __name__ == "__main__":
    main()
