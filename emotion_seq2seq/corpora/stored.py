"""Prepared pairs on disk: a `datasets` folder with a format version."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, load_from_disk

from ..folders import writing_in

FORMAT_VERSION = 2
SCHEMA = pa.schema(
    {
        "message": pa.string(),
        "reply": pa.string(),
        "emotion": pa.string(),
        "source": pa.string(),
        "history": pa.list_(pa.string()),
        "persona": pa.string(),
        "fitting": pa.bool_(),
    }
)
ADDED_IN_VERSION_2 = {"history": [], "persona": "", "fitting": True}
MARKER = "pairs.json"
UNFINISHED = "unfinished-pairs"


def is_prepared(path: str | Path) -> bool:
    """Whether `save_pairs` finished writing this folder."""
    return Path(path, MARKER).is_file()


def save_pairs(pairs: DatasetDict, folder: Path) -> None:
    """A failure leaves nothing in `folder`, and a kill only `UNFINISHED`, in plain view, which the next call clears."""
    staged = folder / UNFINISHED
    # datasets cannot read back a split that it wrote as zero shards.
    shards = {name: max(1, len(rows) // 2_000_000) for name, rows in pairs.items()}
    with writing_in(folder):
        shutil.rmtree(staged, ignore_errors=True)
        try:
            pairs.save_to_disk(staged, num_shards=shards)
            (staged / MARKER).write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
            for entry in sorted(staged.iterdir(), key=lambda entry: entry.name == MARKER):
                entry.rename(folder / entry.name)
        finally:
            shutil.rmtree(staged, ignore_errors=True)


def load_pairs(folder: str | Path) -> DatasetDict:
    """The splits in a folder of this format or an older one."""
    if not is_prepared(folder):
        raise ValueError(f"{folder} holds no prepared pairs; make them with `emotion-seq2seq prepare`")
    try:
        version = int(json.loads(Path(folder, MARKER).read_bytes())["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{Path(folder, MARKER)} is damaged; prepare the pairs again") from error
    if version > FORMAT_VERSION:
        raise ValueError(f"{folder} has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")
    pairs = load_from_disk(str(folder))
    if version == 1:
        return DatasetDict({name: _with_added_columns(rows) for name, rows in pairs.items()})
    return pairs


def _with_added_columns(rows: Dataset) -> Dataset:
    table = rows.data
    for name, value in ADDED_IN_VERSION_2.items():
        field = SCHEMA.field(name)
        table = table.append_column(field, pa.array([value] * len(rows), field.type))
    return Dataset(table, fingerprint=rows._fingerprint)


def column(rows: Dataset, name: str) -> Iterator[str]:
    """A column's values, without holding them all."""
    return (value for batch in rows.select_columns(name).iter(10_000) for value in batch[name])


def value_counts(rows: Dataset, name: str) -> Counter[Any]:
    """How often each value of a column occurs."""
    counts = Counter[Any]()
    for batch in rows.select_columns(name).with_format("arrow").iter(500_000):
        counts.update({entry["values"]: entry["counts"] for entry in batch[name].value_counts().to_pylist()})
    return counts


def spread_sample(rows: Dataset, most: int) -> Dataset:
    """At most `most` rows, evenly spread."""
    return rows.select(range(0, len(rows), max(1, -(-len(rows) // most))), keep_in_memory=True)
