"""`datasets` data sets, on the Hub or saved to a folder."""

import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ..folders import public_name
from .names import source_name

if TYPE_CHECKING:
    from datasets import Dataset

PARQUET_REVISION = "refs/convert/parquet"
# Their main revisions are loading scripts, which `datasets` does not run.
SCRIPTED = ("li2017dailydialog/daily_dialog", "facebook/empathetic_dialogues")

_HUB_ID = re.compile(r"(?:hf:)?(?P<path>(?P<owner>\w[\w.-]*)/[\w.-]+)(?::(?P<name>[^@]+))?(?:@(?P<revision>.+))?")


def is_hub_id(name: str, has_file_ending: bool) -> bool:
    """`owner/name`, unless it is more likely a mistyped path; `hf:` in front settles it."""
    match = _HUB_ID.fullmatch(name)
    if match is None:
        return False
    return name.startswith("hf:") or not (Path(match["owner"]).exists() or has_file_ending)


def is_saved_data_set(path: Path) -> bool:
    """Whether `save_to_disk` wrote this folder."""
    is_one_split = (path / "state.json").is_file() and (path / "dataset_info.json").is_file()
    return is_one_split or (path / "dataset_dict.json").is_file()


def load_splits(name: str, from_hub: bool) -> tuple[str, dict[str, "Dataset"]]:
    """A data set's name, without its owner or folder, and its splits."""
    import datasets  # slow to import, and `reply` reads files too

    match = _HUB_ID.fullmatch(name)
    if not from_hub or match is None:
        saved = datasets.load_from_disk(name)
        folder = Path(name).absolute().with_name(f"{public_name(name)}.arrow")
        splits = saved if isinstance(saved, dict) else {folder.stem: saved}
        return source_name(PurePosixPath(folder.as_posix())), splits
    path = match["path"]
    revision = match["revision"] or (PARQUET_REVISION if path.lower() in SCRIPTED else None)
    try:
        return path.partition("/")[2], datasets.load_dataset(path, match["name"], revision=revision)
    except Exception as error:  # it has many classes of its own
        advice = f"; give its Parquet revision, {path}@{PARQUET_REVISION}" if "script" in str(error) else ""
        raise OSError(f"{name} is no file, and could not be loaded as a Hub data set: {error}{advice}") from error
