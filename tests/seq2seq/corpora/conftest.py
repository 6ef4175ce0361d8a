import json
import logging

import pytest

from emotion_seq2seq.corpora.files import ReadOptions
from emotion_seq2seq.corpora.pairs import prepare_pairs


@pytest.fixture
def save(tmp_path):
    """Writes bytes, a text, or a value as JSON (a line for each item if the name ends in .jsonl)."""

    def save(name, content):
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content)) if name.endswith(".jsonl") else json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def examples(tmp_path):
    """The prepared rows of files, each with its split, in the order of their texts."""

    def examples(*paths, **options):
        splits = prepare_pairs(paths, tmp_path, options=ReadOptions(**options))
        rows = [row | {"split": name} for name, rows in splits.items() for row in rows]
        return sorted(rows, key=lambda row: (row["message"], row["reply"]))

    return examples


@pytest.fixture
def pairs(save, examples):
    """A file's pairs, as a set of `message > reply`."""

    def pairs(name, content, **options):
        return {f"{row['message']} > {row['reply']}" for row in examples(save(name, content), **options)}

    return pairs


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "emotion_seq2seq")
    return caplog
