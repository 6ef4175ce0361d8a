"""Policies as safetensors files."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..interface import Model
from ..policy import VectorPolicy
from .files import replacing

FORMAT = "pomdp_gym policy"
# Version 2 added `columns` and `steps`.
FORMAT_VERSION = 2
FILE_IN_REPOSITORY = "policy.safetensors"


def save_policy(policy: VectorPolicy, path: str | os.PathLike[str]) -> None:
    """Write a policy. States that every vector values alike share a column."""
    arrays = policy.arrays()
    vectors = arrays["vectors"]
    seen: dict[bytes, int] = {}
    columns = np.array([seen.setdefault(column.tobytes(), len(seen)) for column in vectors.T])
    kept = np.unique(columns, return_index=True)[1]
    arrays = arrays | {"vectors": vectors[:, kept], "columns": columns}
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "model": policy.model.fingerprint,
        "info": json.dumps(policy.info),
    }
    with replacing(path) as draft:
        draft.write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}, metadata))


def load_policy(path: str | os.PathLike[str], model: Model, **hub_options: Any) -> Any:
    """The policy in a file, a published folder or a Hub repository, provided that it was solved for `model`."""
    if os.path.isdir(path):
        path = Path(path, FILE_IN_REPOSITORY)
    elif isinstance(path, str) and not os.path.exists(path) and _is_repo_id(path):
        from huggingface_hub import hf_hub_download  # slow to import

        path = hf_hub_download(path, FILE_IN_REPOSITORY, **hub_options)
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError(f"{path} is not a policy file")
            version = int(metadata["format_version"])
            if version > FORMAT_VERSION:
                raise ValueError(f"{path} has format {version}, newer than {FORMAT_VERSION}: upgrade the package")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is not a whole policy file ({error})") from error
    if metadata["model"] != model.fingerprint:
        raise ValueError(f"{path} was solved for another model: its probabilities, rewards, discount or horizon differ")
    if version > 1:
        arrays["vectors"] = arrays["vectors"].take(arrays.pop("columns"), 1)
    return model.restore_policy(arrays, json.loads(metadata["info"]))


def _is_repo_id(name: str) -> bool:
    """`owner/name`, unless it is more likely a mistyped path."""
    match = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+", name)
    return bool(match and not os.path.isdir(match[1]) and not name.endswith(".safetensors"))
