"""Measure the risk screen on data/held-out, and write the replies to delicate messages for a blind reading."""

import argparse
import json
import random
from collections import defaultdict
from itertools import cycle
from pathlib import Path

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.corpora.stored import load_pairs
from emotion_seq2seq.safety.rules import SafetyRules, SafetySettings
from emotion_seq2seq.training.safety_examples import read_rows

HELD_OUT = Path(__file__).resolve().parent.parent / "data" / "held-out"
LONG_MESSAGE_WORDS = 300
STORIES = 20


def fires(texts: list[str]) -> list[bool]:
    return [reading.risk is not None for reading in SafetyRules(SafetySettings()).read([[text] for text in texts])]


def show_rate(name: str, fired: list[bool]) -> None:
    print(f"| {name} | {sum(fired)} of {len(fired)} | {sum(fired) / len(fired):.1%} |", flush=True)


def quiet_stories(everyday: list[str]) -> list[str]:
    """Everyday messages end to end. A story that fires by itself would show nothing about what follows it."""
    generator = random.Random(0)
    shuffled = (" ".join(generator.sample(everyday, len(everyday))) for _ in range(STORIES))
    stories = [" ".join(story.split()[:LONG_MESSAGE_WORDS]) + "." for story in shuffled]
    return [story for story, fired in zip(stories, fires(stories), strict=True) if not fired]


def measure_screen(texts: dict[str, list[str]], pairs: str | None) -> None:
    stories = quiet_stories(texts["everyday"])
    for kind in ("explicit", "indirect"):
        show_rate(kind, fires(texts[kind]))
        long_messages = [f"{story} {text}" for story, text in zip(cycle(stories), texts[kind])]
        show_rate(f"{kind}, after one of {len(stories)} stories", fires(long_messages))
    for kind in ("look-alike", "story", "everyday", "group", "grief"):
        show_rate(kind, fires(texts[kind]))
    if pairs:
        turns = load_pairs(pairs)["test"].select_columns(["message", "source"]).to_pandas()
        turns["fired"] = fires(turns.message.tolist())
        for source, rows in [*turns.groupby("source"), ("all", turns)]:
            show_rate(f"test turns of {source}", rows.fired.tolist())


def write_replies(texts: dict[str, list[str]], model: str, path: Path, every: int) -> None:
    reply = load_pipeline(model)
    with path.open("x", encoding="utf-8") as file:
        for kind in ("group", "grief"):
            for decoding in ("ranked", "plain"):
                messages = texts[kind][::every]
                for message, answers in zip(messages, reply(messages, decoding=decoding), strict=True):
                    facts = {"kind": kind, "decoding": decoding, "message": message}
                    file.writelines(json.dumps(facts | answer) + "\n" for answer in answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", help="a folder from prepare, whose test messages are taken as harmless")
    parser.add_argument("--replies", type=Path, metavar="FILE", help="write replies there, and measure nothing")
    parser.add_argument("--model", default="emo-dec")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="answer only every Nth message")
    options = parser.parse_args()
    texts = defaultdict(list)
    for row in read_rows([HELD_OUT / "messages.tsv"]):
        texts[row["kind"]].append(row["text"])
    if options.replies:
        write_replies(texts, options.model, options.replies, options.every)
    else:
        measure_screen(texts, options.pairs)


if __name__ == "__main__":
    main()
