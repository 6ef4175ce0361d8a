"""Copying the package's modules into a Hub repository, whose code must be flat and may not import the package."""

import re
from collections.abc import Iterable
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_RELATIVE_IMPORT = re.compile(r"^from (\.+[\w.]*) import", re.MULTILINE)


def flat_name(module: str) -> str:
    """`models.tagger` is `emotion_models_tagger` in a repository."""
    return f"emotion_{module.replace('.', '_')}"


def write_flat_code(modules: Iterable[str], folder: Path) -> None:
    """Write the modules, named from the package's top, and all that they import."""
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        copy = folder / f"{flat_name(module)}.py"
        if not copy.exists():
            source, imported = _flattened(module)
            copy.write_text(source, encoding="utf-8")
            waiting += imported


def _flattened(module: str) -> tuple[str, list[str]]:
    source = (PACKAGE / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    home = f"top.{module}".rpartition(".")[0]
    imported = {name: resolve_name(name, home).removeprefix("top.") for name in _RELATIVE_IMPORT.findall(source)}
    flat = _RELATIVE_IMPORT.sub(lambda match: f"from .{flat_name(imported[match[1]])} import", source)
    return flat, list(imported.values())
