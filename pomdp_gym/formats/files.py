"""Writing a file so that a failure leaves the old one as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to. Its file takes the place of `path` once the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):  # such as a pipe, which has nothing to lose
        yield Path(path)
        return
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(prefix=".scratch-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
