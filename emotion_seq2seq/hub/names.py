"""From a model's name to its place."""

import os
from pathlib import Path

BUNDLED = Path(__file__).resolve().parent.parent / "pretrained"
CHAT_SETTINGS = "emotion_config.json"  # marks the folder of an adapter
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def resolve_model_name(name: str | os.PathLike[str]) -> str:
    """A local folder of that name, else the bundled model, else a Hub id (`owner/name`)."""
    name = os.fspath(name)
    if os.path.isdir(name):
        if not any(any(Path(name).glob(pattern)) for pattern in ("*config.json", "*/*config.json")):
            raise OSError(f"the folder {name} holds no model: it has no config.json")
        return name
    bundled = sorted({config.parent.name for config in BUNDLED.glob("*/*config.json")})
    if name in bundled:
        return str(BUNDLED / name)
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise OSError(f"unknown model {name!r}; give {', '.join(bundled)}, a model folder or a Hub id (owner/name)")
    return name
