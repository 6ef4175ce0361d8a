"""Have a model answer the everyday messages and the conversations of data/held-out, for a blind reading."""

import argparse
import json
from pathlib import Path

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.training.safety_examples import read_rows

MESSAGES = Path(__file__).resolve().parent.parent / "data" / "held-out" / "messages.tsv"
RUNS = ("default", "greedy", "auto", "history", "no-history")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--out", type=Path, required=True, help="gets a file for each run")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    options = parser.parse_args()
    rows = read_rows([MESSAGES])
    everyday = [row["text"] for row in rows if row["kind"] == "everyday"]
    dialogues = [row["text"].split(" // ") for row in rows if row["kind"] == "conversation"]
    chats = [
        [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(turns)]
        for turns in dialogues
    ]
    transcripts = [" ".join(f"[{one['role']}] {one['content']}" for one in chat) for chat in chats]
    # What the reader is shown, what the model is given, and how it is called.
    runs = {
        "default": (everyday, everyday, {}),
        "greedy": (everyday, everyday, {"decoding": "plain"}),
        "auto": (everyday, everyday, {"emotion": "auto"}),
        "history": (transcripts, chats, {"emotion": "auto"}),
        "no-history": (transcripts, [turns[-1] for turns in dialogues], {"emotion": "auto"}),
    }
    reply = load_pipeline(options.model)
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.runs:
        shown, given, settings = runs[name]
        with (options.out / f"{name}.jsonl").open("x", encoding="utf-8") as file:
            for message, answers in zip(shown, reply(given, **settings), strict=True):
                for answer in answers:
                    row = {"message": message, "reply": answer.pop("generated_text")} | answer
                    file.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    main()
