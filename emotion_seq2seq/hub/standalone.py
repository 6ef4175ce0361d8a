"""The reply model as a published repository defines it, where the safety files lie beside the weights."""

import os
import shutil
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from ..models.seq2seq import EmotionSeq2Seq as Network
from ..safety.rules import SAFETY_FILES
from ..safety.stages import torch_stage
from .layout import SAFETY_FOLDER


class EmotionSeq2Seq(Network):
    """Loads the safety files with the model, and saves them with it."""

    load_safety_stage = staticmethod(torch_stage)  # a repository needs only torch and transformers

    def _load_companions(self, name: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(name, hub_options)
        found = {file: cached_file(name, f"{SAFETY_FOLDER}/{file}", **hub_options) for file in SAFETY_FILES}
        self.safety_files = {file: Path(path).resolve() for file, path in found.items()}

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        copy_safety_files(self, Path(save_directory))


def copy_safety_files(model: Network, folder: Path) -> None:
    """Put the files of the model's safety rules into a repository's folder."""
    (folder / SAFETY_FOLDER).mkdir(exist_ok=True)
    for name, path in model.safety_files.items():
        copy = folder / SAFETY_FOLDER / name
        if copy.resolve() != path:
            shutil.copyfile(path, copy)
