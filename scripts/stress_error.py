"""How often the assistant misreads stress, on EmpatheticDialogues' situations. These are its two error rates."""

import argparse

import numpy as np
import pyarrow.parquet as pq

from emotion_seq2seq.assistant.stress import StressReader
from emotion_seq2seq.tagging import Tagger

STRESSED, CALM = ("afraid", "anxious"), ("content", "confident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("situations", help="a Parquet file with text, label and split")
    parser.add_argument("--tagger", default="emo-tagger")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    reader = StressReader(Tagger.load(options.tagger))
    for name, labels in (("p_missed", STRESSED), ("p_false_alarm", CALM)):
        rows = pq.read_table(options.situations, filters=[("label", "in", labels), ("split", "=", options.split)])
        error = np.mean(reader(rows["text"].to_pylist()) != (labels is STRESSED))
        print(f"{name}: {error:.3f} of {len(rows)} {' or '.join(labels)} texts misread")


if __name__ == "__main__":
    main()
