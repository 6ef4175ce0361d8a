"""The JSON files that tell how a model was trained and how it scored."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers.utils import cached_file

from .names import resolve_model_name

TRAINING = "training.json"

Record = dict[str, Any]


def find_model_file(model: str | os.PathLike[str], name: str, **hub_options: Any) -> Path | None:
    """A file in a bundled model, a folder or a Hub repository."""
    found = cached_file(resolve_model_name(model), name, _raise_exceptions_for_missing_entries=False, **hub_options)
    return Path(found) if found else None


def read_record(path: Path | None) -> Record:
    try:
        return json.loads(path.read_text(encoding="utf-8")) if path else {}
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def write_record(path: Path, record: Record) -> None:
    path.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def training_stages(record: Record) -> list[Record]:
    """The runs behind a model, first to last, without their loss curves. A licence follows from all of them."""
    own = {name: value for name, value in record.items() if name not in ("history", "earlier_stages")}
    return [*record.get("earlier_stages", ()), own] if record else []


def weights_digest(weights: Mapping[str, Tensor]) -> str:
    """Ties an evaluation to the weights that it measured."""
    digest = hashlib.sha256()
    for name in sorted(weights.keys() - {"vocabulary_digest"}):
        digest.update(weights[name].float().contiguous().numpy(force=True).tobytes())
    return digest.hexdigest()[:16]
