"""Train emo-safety as it is bundled. Repeat the command to continue after an interruption."""

import argparse
import logging
from pathlib import Path

from emotion_seq2seq.corpora.stored import load_pairs
from emotion_seq2seq.training.loop import make_accelerator
from emotion_seq2seq.training.safety import train_safety

DATA = Path(__file__).resolve().parent.parent / "data"
TURNS_PER_SOURCE = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder from prepare, whose training messages are taken as harmless")
    parser.add_argument("--out", type=Path, required=True, help="gets the classifier in a folder emo-safety")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("emotion_seq2seq").setLevel(logging.INFO)
    pairs = load_pairs(options.pairs)["train"].select_columns(["message", "source"]).to_pandas()
    turns = pairs.sample(frac=1, random_state=0).groupby("source").head(TURNS_PER_SOURCE).message.tolist()
    train_safety(DATA, turns, options.out, make_accelerator())


if __name__ == "__main__":
    main()
