"""Measure how many replies are the same by torch, ONNX Runtime and the static Space's page, and how fast the page is.

Run scripts/static_page.py first, for the page's libraries.
"""

import argparse
import math
import random
import statistics
import tempfile
import time
from itertools import combinations
from pathlib import Path

from static_page import ROOT, browser_for, obstacle

from emotion_seq2seq.cli import main as command
from emotion_seq2seq.hub.exported import ExportedResponder
from emotion_seq2seq.hub.standalone import EmotionSeq2Seq
from emotion_seq2seq.models.pipeline import EmotionReplyPipeline
from emotion_seq2seq.training.safety_examples import read_rows

MESSAGES = ROOT / "data" / "held-out" / "practice.tsv"
KINDS = ("everyday", "story", "practice", "grief")  # few risks, whose fixed texts would agree too easily
# Timed in the page, from sending to the next frame, so that the driver's own delays do not count.
ASK = """async (message) => {
  const answer = document.querySelector("#answer");
  const shown = new Promise((resolve) => new MutationObserver(resolve).observe(answer, { childList: true }));
  document.querySelector("#replies input").value = message;
  const start = performance.now();
  document.querySelector("#replies form").requestSubmit();
  await shown;
  await new Promise(requestAnimationFrame);
  return [(performance.now() - start) / 1000, Array.from(answer.querySelectorAll(".text"), (one) => one.textContent)];
}"""


def in_browser(space: Path, messages: list[str], emotions: int) -> list[str]:
    """The replies that the page shows. Prints its times."""
    replies = []
    times = []
    with browser_for(space) as browser:
        page = browser.new_page()
        start = time.perf_counter()
        page.goto("/")
        page.locator("#loading").wait_for(state="hidden")
        if page.inner_text("#failure"):
            raise SystemExit(page.inner_text("#failure"))
        print(f"The page loaded from this machine in {time.perf_counter() - start:.1f} s.")
        for message in messages:
            seconds, texts = page.evaluate(ASK, message)
            times.append(seconds)
            replies += texts if len(texts) == emotions else texts * emotions  # a support text is shown once
    summary = f"first {times[0]:.2f} s, median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
    print(f"Its time to {emotions} replies: {summary}.")
    return replies


def report(replies: dict[str, list[str]]) -> None:
    """Print each reply that differs, and the shares that do not."""
    for texts in zip(*replies.values(), strict=True):
        if len(set(texts)) > 1:
            print("Differs:", dict(zip(replies, texts, strict=True)))
    for names in [*combinations(replies, 2), tuple(replies)]:
        is_same = [len(set(texts)) == 1 for texts in zip(*(replies[name] for name in names), strict=True)]
        print(f"{' = '.join(names)}: {sum(is_same):,} of {len(is_same):,} ({statistics.mean(is_same):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="emo-dec", help="an LSTM reply model (default: emo-dec)")
    parser.add_argument("--replies", type=int, default=1000, help="default: 1000")
    options = parser.parse_args()
    if obstacle():
        parser.error(obstacle())
    rows = [row for row in read_rows([MESSAGES]) if row["kind"] in KINDS]
    random.Random(0).shuffle(rows)
    with tempfile.TemporaryDirectory() as scratch:
        space = Path(scratch)
        if command(["publish", options.model, "--space", "--to", scratch]):
            raise SystemExit(1)
        on_onnx = ExportedResponder(space / "model")
        emotions = len(on_onnx.emotion_names("all"))
        if not 0 < options.replies <= len(rows) * emotions:
            parser.error(f"--replies must be from 1 to {len(rows) * emotions}")
        messages = [row["text"] for row in rows[: math.ceil(options.replies / emotions)]]
        # A published repository's class runs the safety rules on torch too, in float32.
        model = EmotionSeq2Seq.from_pretrained(space / "model")
        on_torch = EmotionReplyPipeline(model=model, tokenizer=model.tokenizer, device="cpu")
        replies = {
            name: [reply["generated_text"] for row in responder.respond(messages) for reply in row]
            for name, responder in {"torch": on_torch, "ONNX Runtime": on_onnx}.items()
        }
        replies["browser"] = in_browser(space, messages, emotions)
    report({name: texts[: options.replies] for name, texts in replies.items()})


if __name__ == "__main__":
    main()
