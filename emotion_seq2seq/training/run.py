"""A training run's output folder: claiming it, resuming in it, and leaving a finished model there."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..folders import require_empty
from .checkpoint import Progress
from .recipes import Recipe

WORK = ".run"


class Run:
    """Until it finishes, a run keeps its data and checkpoint in `out/.run`; afterwards `out` holds only the model.

    A run resumes only with the same `inputs` (by content) and `settings`.
    """

    def __init__(
        self, out: Path, inputs: Iterable[Path], settings: dict[str, Any], resume: bool, accelerator: Accelerator
    ) -> None:
        self.out, self.work, self.accelerator = out, out / WORK, accelerator
        self.checkpoint = self.work / "checkpoint.safetensors"
        self.resuming = self.checkpoint.exists()
        identity = json.loads(json.dumps({"data": _digest(inputs), **settings}, default=str))
        if self.resuming and not resume:
            raise FileExistsError(
                f"{out} holds an unfinished run; add --resume to continue it, or choose another --out"
            )
        if self.resuming:
            before = json.loads((self.work / "identity.json").read_text())
            if changed := [name for name, value in before.items() if identity.get(name) != value]:
                raise ValueError(f"cannot resume: these differ from the run in {out}: {', '.join(changed)}")
        else:
            require_empty(out, ignoring=WORK)
        accelerator.wait_for_everyone()
        if self.prepares:
            shutil.rmtree(self.work, ignore_errors=True)
            self.work.mkdir(parents=True)
            (self.work / "identity.json").write_text(json.dumps(identity))

    @property
    def prepares(self) -> bool:
        """Whether this process is the one to fill the work folder."""
        return self.accelerator.is_main_process and not self.resuming

    def finish(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        recipe: Recipe,
        progress: Progress,
        facts: dict[str, Any],
    ) -> None:
        """Save the model with a record of its training, and remove the work folder with its copy of the data."""
        if self.accelerator.is_main_process:
            weights = {
                name: tensor.half() if recipe.store_half and tensor.is_floating_point() else tensor
                for name, tensor in model.state_dict().items()
            }
            model.save_pretrained(self.out, state_dict=weights)
            tokenizer.save_pretrained(self.out)
            record = facts | {
                "recipe": asdict(recipe),
                "precision": self.accelerator.mixed_precision,
                "processes": self.accelerator.num_processes,
                "steps": progress.step,
                "seconds": round(progress.seconds),
                "history": progress.history,
            }
            (self.out / "training.json").write_text(json.dumps(record, indent=1) + "\n")
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            shutil.rmtree(self.work, ignore_errors=True)


def public_name(source: str | Path | None) -> str | None:
    """A Hub id as it is, a local path by its last part only: a model's record gets published."""
    return None if source is None else Path(source).resolve().name if Path(source).exists() else str(source)


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
