"""Time and peak memory of `prepare`, `label` and the start of `train`, on distinct pairs and on a tenth of them."""

import argparse
import csv
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from emotion_seq2seq.corpora.stored import column, load_pairs


def write_corpus(path: Path, turns: list[str], count: int) -> None:
    """Real turns, paired so that no pair recurs."""
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((turns[row % len(turns)], turns[(row + row // len(turns) + 1) % len(turns)]) for row in range(count))
        csv.writer(file).writerow(("message", "reply"))
        csv.writer(file).writerows(rows)


def measure(*arguments: object) -> str:
    started, command = time.perf_counter(), [sys.executable, "-m", "emotion_seq2seq", *map(str, arguments)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed")
    seconds, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"| {arguments[0]} | {seconds:.0f} | {busy:.0f} | {usage.ru_maxrss / 1e6:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder from prepare, whose replies are the turns")
    parser.add_argument("--count", type=int, default=6_500_000)
    parser.add_argument("--scratch", help="a folder with room for four copies of the corpus")
    options = parser.parse_args()
    replies = column(load_pairs(options.pairs)["train"], "reply")
    # OpenSubtitles' turns, in the paper's corpus, are of about this length.
    turns = list(
        {"".join(filter(str.isalnum, text.lower())): text for text in replies if 6 <= len(text.split()) <= 12}.values()
    )
    random.Random(0).shuffle(turns)
    print("| Pairs | Stage | Seconds | CPU seconds | Peak GB |")
    for count in (options.count // 10, options.count):
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            corpus, pairs, labelled, model = (
                Path(scratch, name) for name in ("corpus.csv", "pairs", "labelled", "model")
            )
            write_corpus(corpus, turns, count)
            print(f"| {count:,}", measure("prepare", corpus, "--out", pairs), flush=True)
            print(f"| {count:,}", measure("label", pairs, "--out", labelled), flush=True)
            print(f"| {count:,}", measure("train", labelled, "--out", model, "--max-steps", 5), flush=True)


if __name__ == "__main__":
    main()
