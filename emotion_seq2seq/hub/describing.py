"""A model's card as plain data: its real outputs, its training record and its evaluation."""

import logging
import math
from typing import Any

from hub_cards import Card, Licence, Result, Table, credits_for, required_licence

from ..emotions import NON_EMOTION, SYMPATHY, expressed
from ..evaluation.report import percent
from ..models.chat_settings import is_chat_config
from .records import Record, training_stages

logger = logging.getLogger(__name__)

EXAMPLES = ("I just missed my deadline.", "My daughter is coming to visit this weekend!", "I heard a noise downstairs.")
TAGGER_EXAMPLES = (
    "Thank you so much for the lift.",
    "I'm scared of what the doctor will say.",
    "The train leaves at six.",
)
MOST_EXAMPLE_ROWS = 30
SOURCE_FIELDS = ("training_pairs", "training_texts", "unlabelled_sources")


def describe(
    pipeline: Any,
    name: str,
    record: Record,
    report: Record,
    plots: dict[str, str],
    licence: Licence | None = None,
    examples: list[str] | None = None,
    tags: list[str] | None = None,
) -> Card:
    is_reply, stages = pipeline.model.can_generate(), training_stages(record)
    is_chat = is_chat_config(pipeline.model.config)
    credits = credits_for(source for stage in stages for field in SOURCE_FIELDS for source in stage.get(field, ()))
    required = required_licence(credits)
    if required and licence and licence.id != required:
        logger.warning(f"Some of the training data is {required}; make sure that you may publish under {licence.id}.")
    facts, widget = (_reply_examples if is_reply else _tagger_examples)(pipeline, examples)
    results, tables = (_reply_results if is_reply else _tagger_results)(report)
    if is_reply and record.get("history") and "perplexity" not in report:
        perplexity = math.exp(min(entry["validation_loss"] for entry in record["history"]))
        results.append(Result("Validation pairs", "perplexity", "Perplexity", perplexity))
        tables["From training:"] = [("Measure", "Value"), ("Perplexity on validation pairs", f"{perplexity:.1f}")]
    return Card(
        "chat" if is_chat else "reply" if is_reply else "tagger",
        name,
        licence or (Licence(required) if required else None),
        facts,
        {"Parameters": f"{pipeline.model.num_parameters():,}"} | _settings(stages) if stages else {},
        credits,
        results,
        tables,
        plots,
        widget,
        ["emotion", "lora" if is_chat else "lstm", *["dialogue"] * is_reply, *(tags or ())],
    )


def _reply_examples(pipeline: Any, examples: list[str] | None) -> tuple[Record, list[Record]]:
    model, messages = pipeline.model, list(examples or EXAMPLES)
    emotions = expressed(model.config.emotions)
    replies = pipeline(messages[0], emotion=emotions[:MOST_EXAMPLE_ROWS])
    facts = {
        "variant": getattr(model.config, "variant", None),
        "emotions": model.config.emotions,
        "message": messages[0],
        "emotion": SYMPATHY if SYMPATHY in emotions else emotions[0],
        "chooses": bool(model.config.auto_emotions),
        "screened": model.config.risk_screen,
        "filtered": model.config.reply_filter,
        "context_tokens": model.config.context_tokens,
        "history_turns": model.config.history_turns,
        "examples": [("Emotion", "Reply"), *((reply["emotion"], reply["generated_text"]) for reply in replies)],
    }
    # A widget sends no emotion, so these are what the handler answers.
    answers = pipeline(messages, emotion="auto" if model.config.auto_emotions else emotions[0])
    widget = [
        {"text": message, "example_title": answer["emotion"], "output": {"text": answer["generated_text"]}}
        for message, (answer,) in zip(messages, answers, strict=True)
    ]
    return facts, widget


def _tagger_examples(pipeline: Any, examples: list[str] | None) -> tuple[Record, list[Record]]:
    config, texts = pipeline.model.config, list(examples or TAGGER_EXAMPLES)
    outputs = [[one | {"score": round(one["score"], 4)} for one in row] for row in pipeline(texts, top_k=None)]
    rows = [
        (text, best["label"] if best["score"] >= config.non_emotion_threshold else NON_EMOTION, f"{best['score']:.2f}")
        for text, (best, *_) in zip(texts, outputs, strict=True)
    ]
    facts = {
        "emotions": list(config.id2label.values()),
        "message": texts[0],
        "threshold": config.non_emotion_threshold,
        "examples": [("Text", "Emotion", "Best score"), *rows],
    }
    return facts, [{"text": text, "output": output} for text, output in zip(texts, outputs, strict=True)]


def _reply_results(report: Record) -> tuple[list[Result], dict[str, Table]]:
    if not report:
        return [], {}
    data, results, tables = "Held-out dialogues", [], dict[str, Table]()
    how = ", ".join(f"{name} {value}" for name, value in report["decoding"].items()) or "the default decoding"
    for judge, scores in report["accuracy"].items():
        results.append(Result(data, "accuracy", f"Emotion accuracy, judged by {judge}", scores["accuracy"]))
        caption = (
            f"How often {judge} finds the emotion asked for, on {report['messages']:,} messages with {how}. "
            "A judge that also labelled the training data is generous."
        )
        rows = (scores["by_emotion"] | {"average": scores}).items()
        tables[caption] = [("Emotion", "Accuracy (95% interval)"), *((name, percent(row)) for name, row in rows)]
    others = {name: report.get(name) for name in ("perplexity",)} | report["relevance"] | report["diversity"]
    named = [(key, key.replace("_", " ").capitalize(), value) for key, value in others.items() if value is not None]
    results += [Result(data, *entry) for entry in named]
    caption = (
        "Relevance is how often a reply is nearer its own message than another, by "
        f"{report['encoder'] or 'shared words'}; 0.5 is chance."
    )
    tables[caption] = [("Measure", "Value"), *((name, f"{value:.3f}") for _, name, value in named)]
    return results, tables


def _tagger_results(report: Record) -> tuple[list[Result], dict[str, Table]]:
    sources, measures = report.get("sources", {}), ("precision", "recall", "f1")
    results = [Result(name, key, f"Macro {key}", scores[key]) for name, scores in sources.items() for key in measures]
    rows = [
        (name, f"{scores['texts']:,}", scores["method"], *(f"{scores[key]:.3f}" for key in measures))
        for name, scores in sources.items()
    ]
    header = ("Data", "Texts", "Method", "Precision", "Recall", "F1")
    return results, {"Macro averages on test texts:": [header, *rows]} if rows else {}


def _settings(stages: list[Record]) -> dict[str, object]:
    settings: dict[str, object] = {}
    for number, stage in enumerate(stages, 1):
        if stage.get("changed_since"):
            settings[f"Stage {number}"] = "the weights were changed further, with no record"
            continue
        recipe, loop = stage["recipe"], stage["recipe"]["loop"]
        sizes = stage.get("training_pairs") or stage["training_texts"]
        if not stage["started_from"]:
            settings |= {name.replace("_", " ").capitalize(): value for name, value in recipe["model"].items()}
        origins = {
            "from": stage["started_from"],
            "embeddings from": stage.get("vectors"),
            "taught by": stage.get("teacher"),
        }
        settings[f"Stage {number}"] = ", ".join(
            [
                f"{sum(sizes.values()):,} examples",
                f"{stage['steps']:,} steps of size {loop['batch_size']:,}",
                f"AdamW at {loop['learning_rate']:g}",
                f"seed {loop['seed']}",
                "float32" if stage["precision"] == "no" else stage["precision"],
                *(f"{relation} {name}" for relation, name in origins.items() if name),
            ]
        )
    return settings
