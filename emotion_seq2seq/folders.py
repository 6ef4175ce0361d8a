"""Output folders, which never overwrite anything."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def require_empty(folder: Path, ignoring: str | None = None) -> None:
    if folder.exists() and (not folder.is_dir() or any(entry.name != ignoring for entry in folder.iterdir())):
        raise FileExistsError(f"{folder} already exists and is not empty; choose another --out")


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """A temporary folder on the disk that the user chose for the output, as /tmp may be small."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".scratch-", dir=folder.parent, ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


def public_name(source: str | Path) -> str:
    """A Hub id as it is, a local path by its last part only: a model's records get published."""
    return Path(source).resolve().name if Path(source).exists() else str(source)
