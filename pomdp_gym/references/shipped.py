"""The presets' policies and bounds, which `scripts/make_references.py` writes into this folder."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from ..formats.policy_file import load_policy
from ..interface import Model
from ..policy import VectorPolicy

FOLDER = Path(__file__).parent
INDEX = "values.json"


@dataclass(frozen=True)
class Reference:
    """The best known policy and its `value`. The best possible discounted return is from `lower` to `upper`."""

    policy: VectorPolicy
    value: float
    lower: float
    upper: float


def shipped_reference(model: Model, steps: float = math.inf) -> Reference | None:
    """The reference of the preset that this model is, if episodes are at least as long as that preset's."""
    for name, entry in json.loads((FOLDER / INDEX).read_text(encoding="utf-8")).items():
        if entry["fingerprint"] == model.fingerprint and steps >= entry["steps"]:
            policy = load_policy(FOLDER / f"{name}.safetensors", model)
            return Reference(policy, entry["value"], entry["lower"], entry["upper"])
    return None
