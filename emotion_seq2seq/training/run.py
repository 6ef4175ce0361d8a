"""A training run's output folder: claiming it, resuming in it, and leaving a finished model there."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import Accelerator
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..corpora.files import DataFile
from ..encoding import save_tokenizer
from ..folders import require_empty
from ..hub.records import TRAINING, find_model_file, read_record, training_stages, write_record
from ..hub.seen import read_seen, write_seen
from ..models.base import EmotionPreTrainedModel
from .checkpoint import Progress
from .recipes import Recipe

logger = logging.getLogger(__name__)

WORK, LOCK = ".run", "lock"


class Run:
    """Until it finishes, a run keeps its data and checkpoint in `out/.run`; afterwards `out` holds only the model.

    A run resumes only with the same `inputs` (by content) and `settings`.

    Attributes:
        is_finished: It was asked to resume, and `out` already holds its model.
    """

    def __init__(
        self,
        out: Path,
        inputs: Iterable[DataFile],
        settings: dict[str, Any],
        start_from: str | None,
        resume: bool,
        accelerator: Accelerator,
    ) -> None:
        self.out, self.work, self.accelerator = out, out / WORK, accelerator
        self.checkpoint = self.work / "checkpoint.safetensors"
        self.resuming = self.checkpoint.exists()
        self.earlier_stages = training_stages(read_record(find_model_file(start_from, TRAINING))) if start_from else []
        self.seen_earlier = read_seen(start_from)
        data = hashlib.sha256(b"".join(file.digest() for file in inputs)).hexdigest()
        identity = json.dumps({"data": data, **settings}, default=str)
        self.digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.is_finished = (
            resume and (out / TRAINING).exists() and read_record(out / TRAINING).get("run") == self.digest
        )
        if self.is_finished:
            logger.info(f"The run in {out} has already finished.")
            shutil.rmtree(self.work, ignore_errors=True)
            return
        if self.resuming and not resume:
            raise FileExistsError(
                f"{out} holds an unfinished run; add --resume to continue it, or choose another --out"
            )
        if self.resuming:
            before, now = read_record(self.work / "identity.json"), json.loads(identity)
            if changed := [name for name, value in before.items() if now.get(name) != value]:
                raise ValueError(f"cannot resume: these differ from the run in {out}: {', '.join(changed)}")
        else:
            require_empty(out, ignoring=WORK)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            self._claim(identity)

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
        seen: np.ndarray,
    ) -> None:
        """`finish_with` for a whole model and its tokenizer."""

        def save(folder: Path) -> None:
            if isinstance(model, EmotionPreTrainedModel):
                model.adopt_tokenizer(tokenizer)
            weights = {
                name: tensor.half() if recipe.store_half and tensor.is_floating_point() else tensor
                for name, tensor in model.state_dict().items()
            }
            model.save_pretrained(folder, state_dict=weights)
            save_tokenizer(tokenizer, folder)

        self.finish_with(save, recipe, progress, facts, seen)

    def finish_with(
        self, save: Callable[[Path], None], recipe: Recipe, progress: Progress, facts: dict[str, Any], seen: np.ndarray
    ) -> None:
        """Save the model with a record of its training, and remove the work folder with its copy of the data.

        `seen` are the fingerprints of the training examples.
        """
        if self.accelerator.is_main_process:
            shutil.rmtree(staged := self.work / "model", ignore_errors=True)
            try:
                save(staged)
            except SafetensorError as error:
                raise OSError(f"could not save the model ({error}); make room, and add --resume") from error
            write_seen(staged, self.seen_earlier, seen)
            record = facts | {
                "recipe": asdict(recipe),
                "precision": self.accelerator.mixed_precision,
                "processes": self.accelerator.num_processes,
                "steps": progress.step,
                "seconds": round(progress.seconds),
                "step_seconds": round(progress.step_seconds, 1),
                "run": self.digest,
                "history": progress.history,
                "earlier_stages": self.earlier_stages,
            }
            write_record(staged / TRAINING, record)
            # The record marks the run as finished, so it moves last, and only once the rest is on the disk.
            for path in sorted(staged.iterdir(), key=lambda path: path.name == TRAINING):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
                path.replace(self.out / path.name)
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            self._lock.release(force=True)
            shutil.rmtree(self.work, ignore_errors=True)

    def _claim(self, identity: str) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.work.resolve() / LOCK, timeout=0, is_singleton=True)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise FileExistsError(f"another process is training in {self.out}; choose another --out") from error
        if not self.resuming:
            for entry in self.work.iterdir():
                if entry.name != LOCK:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            (self.work / "identity.json").write_text(identity)
