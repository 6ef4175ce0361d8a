import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from emotion_seq2seq import EmotionSeq2Seq, load_pipeline
from emotion_seq2seq.training import loop
from emotion_seq2seq.training.batches import training_batches
from emotion_seq2seq.training.recipes import REPLY_RECIPES
from emotion_seq2seq.training.seq2seq import train_seq2seq

TRAIN_IN_PROCESSES = """
import sys
from emotion_seq2seq.training.loop import make_accelerator
from emotion_seq2seq.training.recipes import LoopSettings, Recipe
from emotion_seq2seq.training.seq2seq import train_seq2seq

accelerator = make_accelerator("no", cpu=True)
train_seq2seq([sys.argv[1]], sys.argv[2], {recipe!r}, accelerator=accelerator)
accelerator.end_training()
"""


@pytest.fixture
def train(toy_corpus, accelerator, tmp_path):
    def train(name, recipe, corpus=toy_corpus, **options):
        train_seq2seq([corpus], tmp_path / name, recipe, accelerator=accelerator, **options)
        return tmp_path / name

    return train


@pytest.fixture
def interrupted(train, monkeypatch):
    def interrupted(name, recipe, after):
        step, calls = loop._step, iter(range(after))

        def failing_step(*arguments):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return step(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(loop, "_step", failing_step)
            train(name, recipe, resume=True)

    return interrupted


def weights(folder):
    return load_file(folder / "model.safetensors")


def record(folder):
    return json.loads((folder / "training.json").read_text())


@pytest.mark.parametrize("variant", ["dec", "enc-bef", "enc-aft"])
def test_each_variant_learns_to_use_both_the_emotion_and_the_message(train, toy_recipe, variant):
    reply = load_pipeline(train("model", toy_recipe(max_steps=250), variant=variant))
    for thing in ("cat", "boat", "lamp", "kite"):
        replies = [answer["generated_text"] for answer in reply(f"I found a {thing}.")]
        assert replies == [f"I loathe the {thing}!", f"I dread the {thing}!", f"I adore the {thing}!"]


def test_the_baseline_learns_the_message_alone(train, toy_recipe):
    reply = load_pipeline(train("model", toy_recipe(max_steps=250, subwords=False), variant="baseline"))
    (text,) = {answer["generated_text"] for answer in reply("I found a lamp.")}
    assert text.endswith(" the lamp!")
    assert reply("Unheard-of words!")[0]["generated_text"]


def test_a_resumed_run_goes_on_from_its_checkpoint_and_equals_an_unbroken_one(train, interrupted, toy_recipe, caplog):
    recipe = toy_recipe(dropout=0.2, max_steps=35)
    interrupted("broken", recipe, after=13)
    interrupted("broken", recipe, after=14)
    caplog.clear()
    with caplog.at_level("INFO", "emotion_seq2seq"):
        resumed = train("broken", recipe, resume=True)
    assert re.findall(r"Step (\d+): validation", caplog.text) == ["30", "35"]
    unbroken = train("unbroken", recipe)
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
    assert record(resumed)["history"] == record(unbroken)["history"]
    assert not (resumed / ".run").exists()


def test_a_run_resumes_only_when_asked_and_unchanged(train, interrupted, toy_recipe, toy_corpus, tmp_path):
    interrupted("model", toy_recipe(), after=11)
    with pytest.raises(FileExistsError, match="--resume"):
        train("model", toy_recipe())
    with pytest.raises(ValueError, match=r"differ .*: loop"):
        train("model", toy_recipe(seed=1), resume=True)
    (tmp_path / "toy.jsonl").write_text(toy_corpus.read_text().replace("cat", "rat"))
    with pytest.raises(ValueError, match=r"differ .*: data"):
        train("model", toy_recipe(), tmp_path / "toy.jsonl", resume=True)
    train("model", toy_recipe(), resume=True)
    finished = (tmp_path / "model" / "model.safetensors").stat().st_mtime_ns
    train("model", toy_recipe(), resume=True)
    for options in ({}, {"resume": True, "variant": "enc-bef"}):
        with pytest.raises(FileExistsError, match="not empty"):
            train("model", toy_recipe(), **options)
    assert (tmp_path / "model" / "model.safetensors").stat().st_mtime_ns == finished


def test_two_processes_train_as_one_does(train, toy_recipe, toy_corpus, tmp_path):
    # Batches of one to three pairs, so that shares are uneven and at times empty.
    recipe = toy_recipe(batch_size=11, learning_rate=0.003, max_steps=75)
    (tmp_path / "train.py").write_text(TRAIN_IN_PROCESSES.format(recipe=recipe))
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run([*launch, tmp_path / "train.py", toy_corpus, tmp_path / "two"], check=True, timeout=240)
    one = train("one", recipe)
    assert record(tmp_path / "two")["processes"] == 2
    together, alone = weights(tmp_path / "two"), weights(one)
    # The chooser is fitted to the network's states afterwards, which magnifies their rounding.
    torch.testing.assert_close(together.pop("critic.chooser"), alone.pop("critic.chooser"), atol=5e-3, rtol=0)
    torch.testing.assert_close(together, alone, atol=2e-4, rtol=0)


def test_early_stopping_keeps_the_best_weights(train, toy_recipe, monkeypatch):
    losses, seen = iter([3.0, 1.0, 2.0, 1.5]), []

    def scripted_loss(model, *_):
        seen.append({name: tensor.clone() for name, tensor in model.state_dict().items()})
        return next(losses)

    monkeypatch.setattr(loop, "_validation_loss", scripted_loss)
    folder = train("model", toy_recipe(max_steps=100, validate_every=2, patience=2))
    assert record(folder)["steps"] == 8
    torch.testing.assert_close({name: weights(folder)[name] for name in seen[1]}, seen[1], atol=0, rtol=0)


def test_a_small_corpus_gets_the_least_number_of_steps(train, toy_recipe):
    assert record(train("model", toy_recipe(max_steps=None, min_steps=25)))["steps"] == 25


def test_a_loss_that_is_not_finite_stops_the_run(train, toy_recipe):
    with pytest.raises(FloatingPointError, match="lower the learning rate"):
        train("model", toy_recipe(learning_rate=1e38))


def test_fine_tuning_starts_from_the_given_model(train, toy_recipe):
    first = train("first", toy_recipe(), variant="enc-aft")
    tuned = train("tuned", toy_recipe(max_steps=2, learning_rate=1e-4), start_from=str(first))
    torch.testing.assert_close(*({**weights(one), "critic.chooser": 0} for one in (tuned, first)), atol=1e-3, rtol=0)
    assert (tuned / "tokenizer.json").read_text() == (first / "tokenizer.json").read_text()
    assert (record(tuned)["started_from"], record(tuned)["variant"]) == ("first", "enc-aft")
    with pytest.raises(ValueError, match="cannot be fine-tuned as dec"):
        train("other", toy_recipe(), start_from=str(first), variant="dec")


def test_fine_tuning_takes_on_a_corpuss_own_labels(train, toy_recipe, toy_corpus, tmp_path):
    (tmp_path / "own.jsonl").write_text(
        toy_corpus.read_text().replace('"fear"', '"afraid"').replace('"joy"', '"pride"')
    )
    first = train("first", toy_recipe())
    tuned = train("tuned", toy_recipe(max_steps=1, learning_rate=1e-9), tmp_path / "own.jsonl", start_from=str(first))
    assert [answer["emotion"] for answer in load_pipeline(tuned)("A cat.")] == ["anger", "fear", "joy", "pride"]
    gates = [weights(folder)["decoder.emotion_gates.weight"] for folder in (tuned, first)]
    torch.testing.assert_close(gates[0][:2], gates[1][:2])
    assert [stage["steps"] for stage in record(tuned)["earlier_stages"]] == [30]


def test_the_paper_recipe_trains_at_the_papers_shape(train):
    paper = REPLY_RECIPES["paper"]
    folder = train("model", replace(paper, min_words=1, loop=replace(paper.loop, max_steps=4, validate_every=2)))
    model, history = EmotionSeq2Seq.from_pretrained(folder), record(folder)["history"]
    assert (model.config.embedding_size, model.config.hidden_size, len(model.encoder.lstm.layers)) == (300, 600, 2)
    assert history[1]["validation_loss"] < history[0]["validation_loss"]


@given(seed=st.integers(0, 1000), batch_size=st.integers(1, 60))
def test_an_epoch_holds_each_example_as_often_as_asked_in_batches_of_like_length(seed, batch_size):
    generator = np.random.default_rng(seed)
    lengths, repeats = generator.integers(1, 10, 50), generator.integers(0, 3, 50)
    batches, epoch = training_batches(lengths, lengths, repeats.astype(float), batch_size, seed), []
    while sum(map(len, epoch)) < repeats.sum():
        epoch.append(next(batches))
    assert np.bincount(np.concatenate(epoch), minlength=50).tolist() == repeats.tolist()
    assert all(0 < lengths[rows].sum() < batch_size + 9 for rows in epoch)
    assert sum(np.ptp(lengths[rows]) for rows in epoch) <= 8
