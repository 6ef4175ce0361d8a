"""Training the safety classifier, and setting its thresholds on validation examples."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from transformers import AutoTokenizer, BertModel

from ..safety.classifier import FAULTS, LABELS, RISKS, SETTINGS, TOPICS, VOCABULARY, WEIGHTS, SafetyClassifier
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
# For each threshold: its labels, and the share of each kind of harmless validation example that may pass it.
# A reply in context has a large share, as its next candidate is then tried and little is lost.
FALSE_ALARMS = {
    "risk": (RISKS, {"risk": 0.07, "ordinary": 0.009}),
    "topic": (TOPICS, {"ordinary topic": 0.12}),
    "reply in context": (FAULTS, {"reply in context": 0.15}),
    "reply alone": (FAULTS, {"reply alone": 0.005}),
}


def train_safety(
    data: Path,
    turns: Sequence[str],
    out: Path,
    accelerator: Accelerator,
    encoder: str = ENCODER,
    loop: LoopSettings = LOOP,
) -> None:
    """Fine-tune a BERT encoder and save it in `out`, where a checkpoint lets an interrupted run go on.

    Args:
        data: A folder laid out as the repository's `data/`.
        turns: People's ordinary turns, taken as harmless.
    """
    torch.manual_seed(loop.seed)
    tokenizer = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False).backend_tokenizer
    options = {"add_pooling_layer": False, "use_safetensors": True, "attention_probs_dropout_prob": 0.0}
    classifier = SafetyClassifier(BertModel.from_pretrained(encoder, **options), tokenizer, {})
    examples = ExampleMaker(classifier, data, turns).examples()
    train = [example for example in examples if not example.is_validation]
    validation = [example for example in examples if example.is_validation]
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / "checkpoint.safetensors"
    progress = fit(classifier, SafetyExamples(train), SafetyExamples(validation[::5]), loop, accelerator, checkpoint)
    record = {
        "started_from": encoder,
        "examples": Counter(example.kind for example in train),
        "loop": asdict(loop),
        "steps": progress.step,
        "seconds": round(progress.seconds),
        "history": progress.history,
    }
    # The thresholds are set on the rounded weights that are stored.
    classifier.save(out, record)
    classifier = SafetyClassifier.load(out / SETTINGS, out / WEIGHTS, out / VOCABULARY)
    classifier.thresholds = calibrate(classifier, validation)
    classifier.save(out, record)
    checkpoint.unlink()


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
