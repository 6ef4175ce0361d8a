"""An evaluation as a folder of files, and as text."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..emotions import NON_EMOTION
from ..hub.records import read_record

FORMAT_VERSION = 1
REPORT = "evaluation.json"


def save_report(report: dict[str, Any], folder: Path, replies: list[dict[str, str]]) -> None:
    """The scores and their plots hold no text of the data; `replies.jsonl` does, and is never published."""
    from .plots import plot_confusion

    folder.mkdir(parents=True, exist_ok=True)
    matrices = [(f"Judged by {name}", "asked for", one) for name, one in report.get("accuracy", {}).items()]
    sources = report.get("sources", {}).items()
    matrices += [(name, "labelled", one["accuracy"]) for name, one in sources if "accuracy" in one]
    plots = {}
    for number, (title, rows, accuracy) in enumerate(matrices, 1):
        plots[f"confusion-{number}.png"] = title
        plot_confusion(accuracy, folder / f"confusion-{number}.png", title, (rows, "found"))
    stored = {"format_version": FORMAT_VERSION} | report | {"plots": plots}
    (folder / REPORT).write_text(json.dumps(stored, ensure_ascii=False) + "\n", encoding="utf-8")
    if replies:
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in replies)
        (folder / "replies.jsonl").write_text("".join(lines), encoding="utf-8")


def read_report(path: Path | None) -> dict[str, Any]:
    report = read_record(path)
    if (version := report.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
        raise ValueError(f"{path} has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")
    return report


def percent(scores: dict[str, Any]) -> str:
    low, high = scores["interval"]
    return f"{scores['accuracy']:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def report_lines(report: dict[str, Any]) -> Iterator[str]:
    for source, scores in report.get("sources", {}).items():
        yield f"{source}: {scores['texts']:,} texts, {scores['method']}"
        yield f"  {'':<16}precision  recall     F1"
        rows = scores["by_label"] | {"macro average": scores}
        every_class = scores.get("with_neutral", scores)
        if every_class is not scores:
            rows |= {NON_EMOTION: every_class["by_label"][NON_EMOTION], "macro, with it": every_class}
        for label, row in rows.items():
            yield f"  {label:<16}{row['precision']:9.3f}{row['recall']:8.3f}{row['f1']:7.3f}"
        yield f"  {'weighted F1':<33}{every_class['weighted_f1']:7.3f}"
    for judge, scores in report.get("accuracy", {}).items():
        yield f"Accuracy by {judge} on {report['messages']:,} messages, with 95% intervals"
        for emotion, row in (scores["by_emotion"] | {"average": scores}).items():
            yield f"  {emotion:<16}{percent(row)}"
    for name, value in (report.get("relevance", {}) | report.get("diversity", {})).items():
        if value is not None:
            yield f"{name.replace('_', ' '):<20}{value:.3f}"
    if "perplexity" in report:
        yield f"{'perplexity':<20}{report['perplexity']:.2f} on {report['pairs']:,} pairs"
    if "choice_f1" in report:
        ways = ", ".join(f"{way} {f1:.3f}" for way, f1 in report["choice_f1"].items())
        yield f"Macro-F1 in choosing the emotions of {report['emotional_pairs']:,} replies: {ways}"
