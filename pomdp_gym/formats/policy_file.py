"""Policies as safetensors files."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..checks import indices
from ..model import POMDP
from ..policy import Policy
from ..slots.model import AffectiveSlots
from ..slots.policy import SlotsPolicy

FORMAT, FORMAT_VERSION = "pomdp_gym policy", 1
FILE_IN_REPOSITORY = "policy.safetensors"


def save_policy(policy: Policy | SlotsPolicy, path: str | os.PathLike[str]) -> None:
    arrays = {"vectors": np.ascontiguousarray(policy.vectors), "actions": policy.actions.astype(np.int64)}
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "model": policy.model.fingerprint,
        "info": json.dumps(policy.info),
    }
    Path(path).write_bytes(save(arrays, metadata))


def load_policy(path: str | os.PathLike[str], model: POMDP | AffectiveSlots, **hub_options: Any) -> Any:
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
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise ValueError(f"{path} has format {version}, newer than {FORMAT_VERSION}: upgrade the package")
            vectors, actions = file.get_tensor("vectors"), file.get_tensor("actions")
    except SafetensorError as error:
        raise ValueError(f"{path} is not a whole policy file ({error})") from error
    if metadata["model"] != model.fingerprint:
        raise ValueError(f"{path} was solved for another model: its probabilities, rewards or discount differ")
    if isinstance(model, AffectiveSlots):
        return SlotsPolicy(model, vectors, actions, json.loads(metadata["info"]))
    return Policy(model, vectors, indices("action", actions, model.n_actions), json.loads(metadata["info"]))


def _is_repo_id(name: str) -> bool:
    """`owner/name`, unless it is more likely a mistyped path."""
    match = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+", name)
    return bool(match and not os.path.isdir(match[1]) and not name.endswith(".safetensors"))
