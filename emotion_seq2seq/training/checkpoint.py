"""A run's whole state in one safetensors file, so that resuming loads no pickle."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..models.migrations import upgrade_weights

FORMAT_VERSION = 2


@dataclass
class Progress:
    """`history` has an entry per validation, and `recent` the losses since; `scaler` is for float16."""

    step: int = 0
    seconds: float = 0.0
    step_seconds: float = 0.0  # without validating and saving
    history: list[dict[str, float]] = field(default_factory=list)
    recent: list[float] = field(default_factory=list)
    scaler: dict[str, Any] = field(default_factory=dict)

    @property
    def validations_since_best(self) -> int:
        losses = [entry["validation_loss"] for entry in self.history]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def own_weights(model: torch.nn.Module, frozen: set[str]) -> dict[str, torch.Tensor]:
    """Those that a checkpoint holds."""
    return {name: tensor for name, tensor in model.state_dict().items() if name not in frozen}


def save_checkpoint(
    path: Path,
    weights: dict[str, torch.Tensor],
    best: dict[str, torch.Tensor],
    optimizer: torch.optim.Optimizer,
    progress: Progress,
) -> None:
    """Replace the file in one move: a crash leaves the previous checkpoint whole."""
    groups = {"weights": weights, "best": best} | optimizer.state_dict()["state"]
    tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
    partial = path.with_suffix(".partial")
    try:
        save_file(tensors, partial, {"format_version": str(FORMAT_VERSION), "progress": json.dumps(asdict(progress))})
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
    except (OSError, SafetensorError) as error:
        partial.unlink(missing_ok=True)
        raise OSError(f"could not save {path} ({error}); the last one is whole: make room, and add --resume") from error
    partial.replace(path)


def load_checkpoint(
    path: Path, model: torch.nn.Module, frozen: set[str], optimizer: torch.optim.Optimizer
) -> tuple[Progress, dict[str, torch.Tensor]]:
    """Restore the model and optimizer; return the progress and the best weights so far."""
    groups: dict[str, dict[str, torch.Tensor]] = {}
    try:
        opened = safe_open(path, "pt")
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or cut short ({error}); delete it to train from the start") from error
    with opened as file:
        metadata = file.metadata()
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            raise ValueError(f"{path} has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")
        for key in file.keys():  # noqa: SIM118 - not a mapping
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    current = model.state_dict()
    model.load_state_dict(upgrade_weights(groups.pop("weights"), current), strict=not frozen)
    best = upgrade_weights(groups.pop("best"), current) if "best" in groups else {}
    state = {int(index): members for index, members in groups.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return Progress(**json.loads(metadata["progress"])), best
