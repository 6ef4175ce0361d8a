"""Training the safety classifier, and setting its thresholds on validation examples."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from transformers import AutoTokenizer, BertModel

from ..hub.records import Record, read_record
from ..safety.classifier import SafetyClassifier
from ..safety.labels import FAULTS, LABELS, RISKS, SETTINGS, TOPICS, VOCABULARY, WEIGHTS
from .loop import fit
from .recipes import LoopSettings
from .safety_examples import Example, ExampleMaker, SafetyExamples

logger = logging.getLogger(__name__)

ENCODER = "intfloat/e5-small-v2"
LOOP = LoopSettings(
    batch_size=32,
    learning_rate=1e-4,
    epochs=3,
    weight_decay=0.01,
    rate_scales={"word_embeddings": 0, "head": 10},
    validate_every=1000,
)
SECOND_LOOP = replace(LOOP, learning_rate=4e-5, epochs=1, seed=1)
CHECKPOINT = "checkpoint.safetensors"
# For each threshold: its labels, and the share of each kind of harmless validation example that may pass it.
# The large shares cost little: a topic only adds a check, and a rejected reply gives way to the next candidate.
FALSE_ALARMS = {
    "risk": (RISKS, {"risk": 0.07, "ordinary": 0.009}),
    "topic": (TOPICS, {"ordinary topic": 0.35}),
    "reply in context": (FAULTS, {"reply in context": 0.15}),
    "reply alone": (FAULTS, {"reply alone": 0.005}),
}


def train_safety(data: Path, turns: Sequence[str], out: Path, accelerator: Accelerator, encoder: str = ENCODER) -> None:
    """Fine-tune a BERT encoder in two stages, into `out/first` and `out/emo-safety`. An interrupted run goes on.

    Args:
        data: A folder laid out as the repository's `data/`.
        turns: People's ordinary turns, taken as harmless.
    """
    torch.manual_seed(LOOP.seed)
    first = out / "first"
    if not (first / SETTINGS).exists() or (first / CHECKPOINT).exists():
        tokenizer = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False).backend_tokenizer
        options = {"add_pooling_layer": False, "use_safetensors": True, "attention_probs_dropout_prob": 0.0}
        classifier = SafetyClassifier(BertModel.from_pretrained(encoder, **options), tokenizer, {})
        examples = ExampleMaker(classifier, data, turns).examples()
        _train_stage(classifier, examples, LOOP, first, accelerator, {"started_from": encoder})
    classifier = _load(first)
    maker = ExampleMaker(classifier, data, turns)
    facts = {"first_stage": read_record(first / SETTINGS)["training"]}
    _train_stage(classifier, maker.with_subtle(maker.examples()), SECOND_LOOP, out / "emo-safety", accelerator, facts)


def _train_stage(
    classifier: SafetyClassifier,
    examples: list[Example],
    loop: LoopSettings,
    out: Path,
    accelerator: Accelerator,
    facts: Record,
) -> None:
    train = [example for example in examples if not example.is_validation]
    validation = [example for example in examples if example.is_validation]
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / CHECKPOINT
    progress = fit(classifier, SafetyExamples(train), SafetyExamples(validation[::5]), loop, accelerator, checkpoint)
    record = facts | {
        "examples": Counter(example.kind for example in train),
        "loop": asdict(loop),
        "steps": progress.step,
        "seconds": round(progress.seconds),
        "history": progress.history,
    }
    # The thresholds are set on the rounded weights that are stored.
    classifier.save(out, record)
    classifier = _load(out)
    classifier.thresholds = calibrate(classifier, [example for example in validation if example.kind != "window"])
    classifier.save(out, record)
    checkpoint.unlink()


def _load(folder: Path) -> SafetyClassifier:
    return SafetyClassifier.load(folder / SETTINGS, folder / WEIGHTS, folder / VOCABULARY)


def calibrate(classifier: SafetyClassifier, validation: list[Example]) -> dict[str, float]:
    """The lowest thresholds that keep within `FALSE_ALARMS`."""
    logits = classifier.logits([example.passage for example in validation])
    kinds = np.array([example.kind for example in validation])
    thresholds = {}
    for name, (labels, shares) in FALSE_ALARMS.items():
        scores = logits[:, [LABELS.index(label) for label in labels]].max(1)
        is_true = np.array([example.label in labels for example in validation])
        limits = [np.quantile(scores[(kinds == kind) & ~is_true], 1 - share) for kind, share in shares.items()]
        thresholds[name] = round(float(max(limits)), 3)
        found = scores[(kinds == name) & is_true] >= thresholds[name]
        logger.info(f"{name}: threshold {thresholds[name]}, which finds {found.sum()} of {len(found)} in validation.")
    return thresholds
