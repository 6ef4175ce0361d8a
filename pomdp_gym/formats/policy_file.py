"""Policies as safetensors files."""

import json
import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..checks import indices
from ..model import POMDP
from ..policy import Policy

FORMAT, FORMAT_VERSION = "pomdp_gym policy", 1


def save_policy(policy: Policy, path: str | os.PathLike[str]) -> None:
    arrays = {"vectors": np.ascontiguousarray(policy.vectors), "actions": policy.actions.astype(np.int64)}
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "model": policy.model.fingerprint,
        "info": json.dumps(policy.info),
    }
    Path(path).write_bytes(save(arrays, metadata))


def load_policy(path: str | os.PathLike[str], model: POMDP) -> Policy:
    """The saved policy, provided that it was solved for `model`."""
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
    return Policy(model, vectors, indices("action", actions, model.n_actions), json.loads(metadata["info"]))
