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
    """The best known policy and its `value`. The best possible discounted return is from `lower` to `upper`.

    Attributes:
        model, steps: What it holds for: that model, in episodes cut off after any number of steps in that range.
    """

    policy: VectorPolicy
    value: float
    lower: float
    upper: float
    model: Model | None = None
    steps: tuple[float, float] = (1, math.inf)

    def check(self, model: Model, steps: int) -> None:
        """Refuse to stand for other episodes than those that it holds for."""
        if (self.model or self.policy.model) != model:
            raise ValueError("the reference is another model's")
        if not self.steps[0] <= steps <= self.steps[1]:
            raise ValueError(
                f"the reference is for episodes of {self.steps[0]} steps, not {steps}; use reference(env, {steps})"
            )


def shipped_reference(model: Model, steps: float = math.inf) -> Reference | None:
    """The reference of the preset that this model is, if episodes are at least as long as that preset's."""
    for name, entry in json.loads((FOLDER / INDEX).read_text(encoding="utf-8")).items():
        if entry["fingerprint"] == model.fingerprint and steps >= entry["steps"]:
            policy = load_policy(FOLDER / f"{name}.safetensors", model)
            return Reference(policy, entry["value"], entry["lower"], entry["upper"], model, (entry["steps"], math.inf))
    return None
