"""Output folders, which never overwrite anything."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require_empty(folder: Path, ignoring: str | None = None) -> None:
    """Refuse a folder that holds anything but an entry named `ignoring`."""
    if folder.exists() and (not folder.is_dir() or any(entry.name != ignoring for entry in folder.iterdir())):
        raise FileExistsError(f"{folder} already exists and is not empty; choose another --out")


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Make a folder, and remove it again if the work fails and leaves it empty. Nothing is written beside it."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"cannot write in {folder} ({error.strerror}); choose another --out") from error
    try:
        yield
    except BaseException as error:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise OSError(f"no room for {folder} ({error.strerror}); make room, or choose another --out") from error
        raise


def public_name(source: str | Path) -> str:
    """A Hub id as it is, a local path by its last part only: a model's records get published."""
    if not Path(source).exists() and not Path(source).is_absolute():
        return str(source)
    path = Path(os.path.abspath(source))
    return "home" if path == Path(os.path.expanduser("~")) else path.name
