import errno
import tempfile
from pathlib import Path

import datasets
import pytest

from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.corpora.stored import UNFINISHED, load_pairs
from emotion_seq2seq.folders import public_name

TABLE = "message,reply,emotion\nWho won?,We did!,joy"


def test_examples_are_shown_and_every_file_passed_over_is_named(run, save):
    others = ["README.txt", "a.docx", "b.pdf", ".notes.txt", "_old/c.csv", "Makefile", "movie_titles_metadata.txt"]
    for name in [*others, "chats.csv"]:
        save(f"in/{name}", TABLE)
    told = run("prepare", "in", "--out", "pairs").err
    assert "Who won? -> We did! (joy)" in told
    passed_over = "".join(line for line in told.splitlines() if "Passed over" in line)
    assert all(Path(name).parts[0] in passed_over for name in others)
    assert "chats.csv" not in passed_over


def test_escape_codes_reach_neither_the_terminal_nor_the_pairs(run, save):
    save("in/a\x1b[2J.csv", "message,reply,emotion\n\x1b[31mRed\x1b[0m,Bell\x07,\x1b[1mjoy")
    save("in/b\x1b[2J.pdf", "")
    assert "\x1b" not in run("prepare", "in", "--out", "pairs").err
    (row,) = (row for rows in load_pairs("pairs").values() for row in rows)
    assert (row["message"], row["reply"], row["emotion"]) == ("Red", "Bell", "joy")
    for name, content in (("a.csv", "x\x1b[2J,y\n1,2"), ("a.json", {"k\x1b1": [{"z\x1b": 1}]}), ("a.txt", "\x1bc\tb")):
        assert "\x1b" not in run("prepare", save(name, content), "--out", "new", status=1).err


def test_no_folder_but_a_public_corpuss_becomes_a_source(save, examples, monkeypatch, tmp_path):
    sources = {"alice/train.csv": "corpus", "alice/train_a.csv": "train_a", "Daily_Dialog/train.csv": "dailydialog"}
    assert {name: examples(save(name, TABLE))[0]["source"] for name in sources} == sources
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    monkeypatch.chdir(tmp_path / "alice")
    assert [public_name(name) for name in (".", "train.csv", tmp_path / "gone", "lab/x")] == [
        "home",
        "train.csv",
        "gone",
        "lab/x",
    ]


def test_pairs_in_the_making_have_no_name_on_disk(save, tmp_path):
    (tmp_path / "scratch").mkdir()
    pairs = prepare_pairs([save("a.csv", TABLE)], tmp_path / "scratch")
    assert list((tmp_path / "scratch").iterdir()) == []
    assert sum(map(len, pairs.values())) == 1


def test_what_a_kill_leaves_is_cleared_by_the_next_run(run, save, tmp_path):
    save(f"pairs/{UNFINISHED}/train/half.arrow", "half")
    run("prepare", save("a.csv", TABLE), "--out", "pairs")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "pairs"]
    assert not list(tmp_path.rglob("half.arrow")) and not (tmp_path / "pairs" / UNFINISHED).exists()


def test_a_full_disk_is_told_and_leaves_nothing(run, save, tmp_path, monkeypatch):
    def fill(self, folder, **options):
        save(f"{folder}/train/half.arrow", "half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(datasets.DatasetDict, "save_to_disk", fill)
    assert "no room for pairs" in run("prepare", save("a.csv", TABLE), "--out", "pairs", status=1).err
    assert not (tmp_path / "pairs").exists()


def test_a_read_only_folder_is_told_before_any_reading(run, monkeypatch):
    def refuse(**options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # root may write anywhere
    assert "cannot write in pairs" in run("prepare", "missing.csv", "--out", "pairs", status=1).err


def test_scripted_hub_data_sets_are_read_from_parquet_or_told_to_be(examples, monkeypatch):
    def load(path, name, revision):
        if revision != "refs/convert/parquet":
            raise RuntimeError("Dataset scripts are no longer supported")
        return {"train": datasets.Dataset.from_dict({"dialog": [["A", "B"]]})}

    monkeypatch.setattr(datasets, "load_dataset", load)
    assert examples("li2017dailydialog/daily_dialog")[0]["source"] == "daily_dialog"
    assert examples("facebook/empathetic_dialogues")[0]["source"] == "empathetic_dialogues"
    with pytest.raises(OSError, match="lab/chats@refs/convert/parquet"):
        examples("lab/chats")
