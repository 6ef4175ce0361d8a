"""Prepared pairs on disk: a `datasets` folder with a format version."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, load_from_disk

from ..folders import scratch_beside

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


def is_prepared(path: str | Path) -> bool:
    return Path(path, MARKER).is_file()


def save_pairs(pairs: DatasetDict, folder: Path) -> None:
    """A failure leaves nothing in `folder`, so that the command can be repeated."""
    with scratch_beside(folder) as scratch:
        # datasets cannot read back a split that it wrote as zero shards.
        pairs.save_to_disk(scratch, num_shards={name: max(1, len(rows) // 2_000_000) for name, rows in pairs.items()})
        (scratch / MARKER).write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
        folder.mkdir(exist_ok=True)
        for entry in sorted(scratch.iterdir(), key=lambda entry: entry.name == MARKER):
            entry.rename(folder / entry.name)


def load_pairs(folder: str | Path) -> DatasetDict:
    if not is_prepared(folder):
        raise ValueError(f"{folder} holds no prepared pairs; make them with `emotion-seq2seq prepare`")
    version = json.loads(Path(folder, MARKER).read_text())["format_version"]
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
    return (value for batch in rows.select_columns(name).iter(10_000) for value in batch[name])


def value_counts(rows: Dataset, name: str) -> Counter[Any]:
    counts = Counter[Any]()
    for batch in rows.select_columns(name).with_format("arrow").iter(500_000):
        counts.update({entry["values"]: entry["counts"] for entry in batch[name].value_counts().to_pylist()})
    return counts


def spread_sample(rows: Dataset, most: int) -> Dataset:
    """At most `most` rows, evenly spread."""
    return rows.select(range(0, len(rows), max(1, -(-len(rows) // most))), keep_in_memory=True)
