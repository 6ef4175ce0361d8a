"""`screen.onnx` and `choose.onnx`: the stages of the safety rules."""

from pathlib import Path

import torch
from onnx import ModelProto
from safetensors.torch import load_file
from torch import nn

from ..safety.classifier import SafetyClassifier
from ..safety.labels import NOTHING, SETTINGS, TOPICS, VOCABULARY, WEIGHTS
from ..safety.phrases import END_MARK
from ..safety.stages import Choose, Chosen, Screen, Screened
from .graphs import trace
from .int8 import use_stored_matrices
from .weights import stored_tensors, with_weights

SWITCHES = {"screen": "risk_screen", "choose": "reply_filter"}
# Rounding moves a logit by about this much. A missed risk costs more than a false alarm, so the doubt goes that way.
RISK_ALLOWANCE = 0.1


def safety_graphs(folder: Path) -> dict[str, ModelProto]:
    """The graphs, by name, of the classifier in a folder. Its thresholds become constants of theirs."""
    classifier = SafetyClassifier.load(folder / SETTINGS, folder / WEIGHTS, folder / VOCABULARY)
    classifier.thresholds["risk"] -= RISK_ALLOWANCE
    classifier.encoder.set_attn_implementation("eager")
    use_stored_matrices(classifier, load_file(folder / WEIGHTS))
    pieces = torch.tensor([token for text in ("Hi. Hello!", "Well?") for token in classifier.reader.encode(text).ids])
    screen_example = {"turn_pieces": pieces, "turn_counts": torch.tensor([1, 1])}
    choose_example = {
        "candidate_pieces": pieces.repeat(2),
        "candidate_marks": torch.full((4,), END_MARK),
        "owners": torch.tensor([0, 1]),
        "risk": torch.full((2,), NOTHING),
        "contexts": pieces[:2].repeat(2, len(TOPICS), 1),
        "is_grief": torch.tensor([False, True]),
    }
    stages: dict[str, tuple[nn.Module, dict[str, torch.Tensor], tuple[str, ...]]] = {
        "screen": (Screen(classifier), screen_example, Screened._fields),
        "choose": (Choose(classifier), choose_example, Chosen._fields),
    }
    # In an int8 layer, the scales are a buffer beside the matrix.
    stored = {name.replace("weight.scales", "scales"): one for name, one in stored_tensors(folder / WEIGHTS).items()}
    graphs = {}
    for name, (stage, example, outputs) in stages.items():
        traced = trace(stage, example | {SWITCHES[name]: torch.tensor(True)}, outputs)
        graphs[name] = with_weights(traced, "classifier.", stored)
    return graphs
