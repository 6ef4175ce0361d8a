import json
import resource
import shutil
import signal
import subprocess
import sys
from itertools import product

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.training import loop
from emotion_seq2seq.training.seq2seq import train_seq2seq

# Forks, so that torch is imported once. Each child is killed in turn: by a timer after a random step, or part-way
# through writing a checkpoint. The last two die as the finished model moves into place and as the work folder goes.
KILLED_TWENTY_TIMES = """
import os, random, shutil, signal, sys, threading
from pathlib import Path
import torch._dynamo
from emotion_seq2seq.training import checkpoint, loop
from emotion_seq2seq.training.recipes import LoopSettings, Recipe
from emotion_seq2seq.training.seq2seq import train_seq2seq

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def on_call(owner, name, number, action):
    real, calls = getattr(owner, name), iter(range(10**6))
    def patched(*arguments, **options):
        result = real(*arguments, **options)
        if next(calls) == number:
            action(*arguments)
        return result
    setattr(owner, name, patched)

for attempt in range(21):
    if not (child := os.fork()):
        chance = random.Random(attempt)
        if attempt == 18:
            on_call(shutil, "copymode", 0, lambda *_: on_call(Path, "replace", 1, lambda *_: die()))
        elif attempt == 19:
            on_call(shutil, "copymode", 0, lambda *_: setattr(shutil, "rmtree", lambda *_, **__: die()))
        elif attempt < 18 and attempt % 3 == 0:
            on_call(checkpoint, "save_file", chance.randrange(2), lambda _, path, __: (os.truncate(path, 999), die()))
        elif attempt < 18:
            on_call(loop, "_step", chance.randrange(3), lambda *_: threading.Timer(chance.random() / 200, die).start())
        accelerator = loop.make_accelerator("no", cpu=True)
        train_seq2seq([sys.argv[1]], sys.argv[2], {recipe!r}, resume=True, accelerator=accelerator)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture
def train(toy_corpus, toy_recipe, accelerator, tmp_path):
    def train(name, corpus=toy_corpus, start_from=None, **changes):
        recipe = toy_recipe(dropout=0.2, **changes)
        train_seq2seq([corpus], tmp_path / name, recipe, start_from=start_from, resume=True, accelerator=accelerator)
        return load_file(tmp_path / name / "model.safetensors")

    return train


@pytest.fixture
def stop_at(monkeypatch):
    def stop_at(number, action):
        step, calls = loop._step, iter(range(1, 10**6))
        monkeypatch.setattr(loop, "_step", lambda *arguments: (next(calls) == number and action(), step(*arguments))[1])

    return stop_at


def test_twenty_kills_change_no_weight(train, toy_corpus, toy_recipe, tmp_path):
    code = KILLED_TWENTY_TIMES.format(recipe=toy_recipe(dropout=0.2, max_steps=120, validate_every=2, patience=99))
    codes = subprocess.check_output([sys.executable, "-c", code, toy_corpus, tmp_path / "killed"], text=True)
    assert codes.split() == ["-9"] * 20 + ["0"]
    unbroken = train("unbroken", max_steps=120, validate_every=2, patience=99)
    torch.testing.assert_close(load_file(tmp_path / "killed" / "model.safetensors"), unbroken, atol=0, rtol=0)
    assert {path.name for path in (tmp_path / "killed").iterdir()} == {
        path.name for path in (tmp_path / "unbroken").iterdir()
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_step_in_hand(train, stop_at, number, caplog, monkeypatch):
    stop_at(3, lambda: signal.raise_signal(number))
    with caplog.at_level("INFO", "emotion_seq2seq"), pytest.raises(KeyboardInterrupt):
        train("stopped")
    assert "Saved step 3" in caplog.text
    stop_at(28, lambda: pytest.fail("only 27 of the 30 steps were left"))
    resumed = train("stopped")
    monkeypatch.undo()
    torch.testing.assert_close(resumed, train("unbroken"), atol=0, rtol=0)


def test_a_full_disk_leaves_the_last_checkpoint_whole(train, stop_at, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    stop_at(15, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1])))
    try:
        with pytest.raises(OSError, match="the last one is whole"):
            train("full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert load_file(tmp_path / "full" / ".run" / "checkpoint.safetensors")
    torch.testing.assert_close(train("full"), train("unbroken"), atol=0, rtol=0)


def test_a_cut_checkpoint_is_named(train, stop_at, tmp_path):
    stop_at(2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train("cut")
    (tmp_path / "cut" / ".run" / "checkpoint.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors is damaged"):
        train("cut")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda content: content[:5000], "damaged or cut short"),
        ("config.json", lambda content: content.replace(b'"format_version": 2', b'"format_version": 9'), "format 9"),
    ],
)
def test_a_damaged_or_future_model_gets_one_line(run, toy_models, tmp_path, name, change, message):
    path = shutil.copytree(toy_models(), tmp_path / "model") / name
    path.write_bytes(change(path.read_bytes()))
    (line,) = [line for line in run("reply", "Hi", "--model", "model", status=1).err.splitlines() if "error" in line]
    assert message in line


def test_own_labels_and_another_language_go_from_training_to_the_card(train, run, tmp_path):
    replies = {"радость": "« Какой {} ! »", "怒り": "この{}は嫌い。", "fier <b>|$x$": "c’est mon {} !"}
    rows = [
        {"message": f"Вот {thing} {number}", "reply": reply.format(thing), "emotion": f" {emotion.upper()}"}
        for thing, number, (emotion, reply) in product(("кот", "дом"), range(20), replies.items())
    ]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    train("own", tmp_path / "own.jsonl", max_steps=150)
    answers = load_pipeline(tmp_path / "own")("Вот кот 3")
    assert {one["emotion"]: one["generated_text"] for one in answers} == {
        name: text.format("кот") for name, text in replies.items()
    }
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows[:6])))
    run("evaluate", "test.jsonl", "--model", "own", "--out", "own/evaluation")
    run("publish", "own", "--to", "shared", "--example", "Вот дом 1")
    card = ModelCard.load(tmp_path / "shared" / "README.md")
    assert "| 怒り | このдомは嫌い。 |" in card.text and "| fier &#60;b&#62;&#124;" in card.text


def test_scarce_data_is_told_before_training_and_labels_are_not_mixed(run, tmp_path):
    (tmp_path / "few.csv").write_text(
        "message,reply,emotion,split\n" + "".join(f"Hi {n},Thank you,joy,train\n" for n in range(9))
    )
    told = run(
        "train", "few.csv", "--out", "few", "--max-steps", "1", "--precision", "no", "--cpu", "--tagger", "unused"
    ).err
    told = told[: told.index("Step 1")]
    assert "too few to learn a language" in told and "no training reply" in told and "joy (8)" in told
    (tmp_path / "mixed.csv").write_text("message,reply,emotion\nA,B,pride\nC,D,\n")
    run("prepare", "mixed.csv", "--out", "pairs")
    assert "1 replies have no emotion" in run("label", "pairs", "--out", "labelled", status=1).err
