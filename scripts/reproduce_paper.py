"""Huang et al.'s experiment: train each variant on the same pairs and steps, and write the tables and figures.

Repeat the command to continue after an interruption.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.cli import main as command
from emotion_seq2seq.emotions import EMOTIONS
from emotion_seq2seq.evaluation.plots import plot_confusion
from emotion_seq2seq.evaluation.report import REPORT, percent
from emotion_seq2seq.evaluation.stage import evaluate_model
from emotion_seq2seq.training.recipes import REPLY_RECIPES
from emotion_seq2seq.training.seq2seq import train_seq2seq

# Name: variant, and the pairs that it learns from. `forced` gives every reply its best emotion, however faint.
RUNS = {
    "Enc-bef": ("enc-bef", "labelled"),
    "Enc-aft": ("enc-aft", "labelled"),
    "Dec": ("dec", "labelled"),
    "Dec without non-emotion": ("dec", "forced"),
    "Baseline": ("baseline", "labelled"),
}
PUBLISHED = {
    "Enc-bef": (60.34, 78.06, 89.34, 93.25, 45.76, 56.96, 94.16, 84.46, 87.89, 76.69),
    "Enc-aft": (62.44, 76.94, 86.46, 92.16, 41.36, 55.32, 93.93, 85.11, 89.51, 75.91),
    "Dec": (68.24, 79.01, 87.52, 91.22, 48.53, 59.13, 94.22, 87.22, 91.06, 78.46),
}
# The paper measures the models themselves.
UNCHECKED = {"risk_screen": False, "reply_filter": False}
SAMPLES = {
    "What is she doing here?": ("anger", "fear", "love", "disgust"),
    "I didn't realize you were here.": ("joy", "sadness", "guilt", "surprise"),
}


def stage(out: Path, *arguments: object) -> None:
    if not out.exists() and command([*map(str, arguments), "--out", str(out)]):
        raise SystemExit(1)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) + "\n"


def tables(reports: dict[str, dict], folders: dict[str, Path]) -> str:
    accuracy = {name: next(iter(report["accuracy"].values())) for name, report in reports.items()}
    cells = {name: scores["by_emotion"] | {"average": scores} for name, scores in accuracy.items()}
    first = table(
        ["Emotion", *(heading for name in PUBLISHED for heading in (name, "Paper"))],
        [
            [
                emotion,
                *(
                    cell
                    for name, row in PUBLISHED.items()
                    for cell in (percent(cells[name][emotion]), f"{row[place]:.1f}%")
                ),
            ]
            for place, emotion in enumerate([*EMOTIONS, "average"])
        ],
    )
    summary = table(
        ["Model", "Accuracy", "Perplexity", "Unique replies", "Relevance"],
        [
            [
                name,
                percent(accuracy[name]),
                f"{report['perplexity']:.1f}" if RUNS[name][1] == "labelled" else "-",  # it cannot score neutral pairs
                f"{report['diversity']['unique_replies']:.2f}",
                f"{report['relevance']['relevance']:.2f}",
            ]
            for name, report in reports.items()
        ],
    )
    pipelines = {name: load_pipeline(folders[name], decoding="plain", **UNCHECKED) for name in PUBLISHED}
    samples = [
        f"> {message}\n\n"
        + table(
            ["Emotion", *pipelines],
            [
                [emotion, *(reply(message, emotion=emotion)[0]["generated_text"] for reply in pipelines.values())]
                for emotion in emotions
            ],
        )
        for message, emotions in SAMPLES.items()
    ]
    return "\n".join([first, summary, *samples])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="files or folders of dialogues")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recipe", choices=REPLY_RECIPES, default="compact")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--messages", type=int, default=1000, help="test messages to answer")
    parser.add_argument("--vectors", help="as for train")
    parser.add_argument("--encoder", help="as for evaluate")
    options = parser.parse_args()
    out, recipe = options.out, REPLY_RECIPES[options.recipe]
    # The paper samples the emotions as they occur.
    recipe = replace(recipe, balance=0, loop=replace(recipe.loop, max_steps=options.steps))
    stage(out / "pairs", "prepare", *options.corpora, "--min-words", recipe.min_words)
    stage(out / "labelled", "label", out / "pairs")
    stage(out / "forced", "label", out / "pairs", "--threshold", 0)
    folders, reports = {name: out / name.lower().replace(" ", "-") for name in RUNS}, {}
    for name, (variant, pairs) in RUNS.items():
        folder = folders[name]
        if not (folder / "training.json").exists():
            train_seq2seq([out / pairs], folder, recipe, variant=variant, vectors=options.vectors, resume=True)
        if not (folder / "evaluation" / REPORT).exists():
            settings = {"limit": options.messages, "encoder": options.encoder, "decoding": "plain"} | UNCHECKED
            evaluate_model(str(folder), [out / pairs], out=folder / "evaluation", **settings)
        reports[name] = json.loads((folder / "evaluation" / REPORT).read_text(encoding="utf-8"))
    for name in PUBLISHED:
        accuracy = next(iter(reports[name]["accuracy"].values()))
        plot_confusion(accuracy, out / f"confusion-{name.lower()}.png", name, ("asked for", "found"))
    (out / "tables.md").write_text(text := tables(reports, folders), encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
