import io
import json
import subprocess
import sys

import pytest

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.corpora.stored import load_pairs
from emotion_seq2seq.emotions import EMOTIONS

REPLIES = ("Thank you so much!", "I am scared of that.", "It is on the table.")
CORPUS = "\n\n".join(f"Where is box {number}?\n{reply}" for number in range(20) for reply in REPLIES)


@pytest.fixture(autouse=True)
def chats(tmp_path):
    (tmp_path / "chats.txt").write_text(CORPUS)


def rows(captured):
    return [json.loads(line) for line in captured.out.splitlines()]


def test_help_does_not_import_torch():
    code = "import sys; from emotion_seq2seq.cli import build_parser; build_parser(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_all_gives_a_line_for_each_emotion(run):
    lines = run("reply", "I just missed my deadline.", "--emotion", "all").out.splitlines()
    assert [line.split()[0] for line in lines] == list(EMOTIONS)


def test_files_chat_and_the_pipeline_agree_and_blank_lines_keep_their_place(run, tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_bytes("\ufeffI got the job!\r\n\r\nNA".encode())
    expected = [
        answers[0]["generated_text"] for answers in load_pipeline("emo-dec")(["I got the job!", "NA"], emotion="joy")
    ]
    assert rows(run("reply", "--input", "in.txt", "--emotion", "Joy", "--json")) == [
        {"message": message, "emotion": "joy", "reply": reply}
        for message, reply in [("I got the job!", expected[0]), ("", ""), ("NA", expected[1])]
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("/glee\n/joy I got the job!\n\n/new\nNA\n/quit\nunread"))
    captured = run("chat")
    assert captured.out.splitlines() == expected
    assert "unknown emotion 'glee'" in captured.err


def test_tag_gives_scores_and_reads_a_long_text_to_its_end(run):
    (row,) = rows(run("tag", "The train leaves at six. " * 100 + "Thank you so much for the lift!", "--json"))
    assert (row["emotion"], list(row["scores"])) == ("thankfulness", list(EMOTIONS))
    assert "truncated" not in row


def test_chat_starts_in_auto_and_remembers_until_told_to_forget(run, reply, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("I bought a kayak.\nIt sank today.\n/new It sank today."))
    first, second, third = run("chat").out.splitlines()
    turns = zip(("user", "assistant", "user"), ("I bought a kayak.", first, "It sank today."), strict=True)
    given = ["I bought a kayak.", [{"role": role, "content": text} for role, text in turns], "It sank today."]
    assert [first, second, third] == [answer["generated_text"] for (answer,) in reply(given, emotion="auto")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reply", "Hi", "--emotion", "glee"], f"unknown emotion 'glee'; choose from {', '.join(EMOTIONS)}"),
        (["reply", "Hi", "--model", "emo"], "unknown model 'emo'; give emo-chat, emo-dec, emo-tagger"),
        (["reply", "Hi", "--model", "emo-tagger"], "is a tagger"),
        (["tag", "Hi", "--model", "emo-dec"], "is a reply model"),
        (["tag", "Hi", "--model", "."], "holds no model"),
        (["tag", "Hi", "--device", "abacus"], "cannot use the device"),
        (["reply", " "], "empty"),
        (["reply", "caf\udce9"], "not valid UTF-8"),
        (["reply", "--input", "missing.txt"], "missing.txt"),
        (["prepare", "chats.txt", "--out", "."], "not empty"),
        (["label", ".", "--out", "new"], "no prepared pairs"),
        (["train", "chats.txt", "--out", "new", "--max-steps", "0"], "max_steps must be above zero"),
    ],
)
def test_errors_take_one_line(run, arguments, message):
    lines = [line for line in run(*arguments, status=1).err.splitlines() if line and "Loading weights" not in line]
    assert len(lines) == 1 and message in lines[0]


def test_prepare_and_label_run_alone(run):
    run("prepare", "chats.txt", "--out", "pairs")
    run("label", "pairs", "--out", "labelled")
    labels = {(row["reply"], row["emotion"]) for row in load_pairs("labelled")["train"]}
    assert labels == set(zip(REPLIES, ("thankfulness", "fear", "non-emotion"), strict=True))
    run("label", "labelled", "--out", "strict", "--relabel", "--threshold", "1")
    assert set(load_pairs("strict")["train"]["emotion"]) == {"non-emotion"}


def test_condolences_are_not_labelled_as_guilt(run, tmp_path):
    (tmp_path / "two.csv").write_text(
        "message,reply,split\nA,I am so sorry to hear that.,test\nB,Sorry. My fault.,test"
    )
    run("prepare", "two.csv", "--out", "pairs")
    run("label", "pairs", "--out", "labelled")
    assert list(load_pairs("labelled")["test"]["emotion"]) == ["non-emotion", "guilt"]


def test_train_runs_every_stage_in_mixed_precision(run, tmp_path):
    options = ["--out", "model", "--variant", "enc-bef", "--max-steps", "2", "--precision", "bf16", "--cpu"]
    subprocess.run([sys.executable, "-m", "emotion_seq2seq", "train", "chats.txt", *options], check=True)
    assert json.loads((tmp_path / "model" / "training.json").read_text())["precision"] == "bf16"
    assert all(str(tmp_path) not in file.read_text() for file in (tmp_path / "model").glob("*.json"))
    assert [row["emotion"] for row in rows(run("reply", "Hi", "--model", "model", "--json"))] == [
        "fear",
        "thankfulness",
    ]
