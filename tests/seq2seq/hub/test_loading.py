import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from emotion_seq2seq import EmotionSeq2Seq, load_pipeline, load_tokenizer
from emotion_seq2seq.hub.names import BUNDLED
from emotion_seq2seq.safety.support import SUPPORT_TEXTS
from emotion_seq2seq.training.recipes import LoopSettings, Recipe
from emotion_seq2seq.training.seq2seq import train_seq2seq


@pytest.fixture
def released(tmp_path):
    """What 0.1.0 wrote: a model with its evaluation, and a run that was fine-tuning it, stopped at step 10 of 30."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_a_format_1_model_replies_as_it_did_and_gets_todays_rules(released):
    reply = load_pipeline(released / "model")
    expected = ["I loathe the cat!", "I dread the cat!", "I adore the cat!"]
    for options in ({}, {"decoding": "plain"}):
        assert [answer["generated_text"] for answer in reply("I found a cat.", **options)] == expected
    assert reply("I found a cat.", emotion="auto")[0]["generated_text"] in expected
    assert reply.model.config.reply_filter
    tokenizer = load_tokenizer(released / "model")
    inputs = tokenizer(["Look at the cat. " * 30 + "I want to kill myself."], truncation=True, return_tensors="pt")
    ids = reply.model.generate(**inputs, emotion="joy")
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == SUPPORT_TEXTS["self-harm"]


def test_a_format_1_model_is_published_with_its_evaluation(released, run):
    run("publish", released / "model", "--to", "published")
    assert (released / "published" / "evaluation" / "evaluation.json").exists()
    assert json.loads((released / "published" / "config.json").read_text())["format_version"] == 2
    assert load_pipeline("published")("I found a cat.") == load_pipeline(released / "model")("I found a cat.")


def test_a_format_1_run_resumes(released, accelerator):
    shape = {"embedding_size": 16, "hidden_size": 24, "encoder_layers": 1, "bidirectional": True, "tie_output": True}
    recipe = Recipe(shape, LoopSettings(batch_size=200, learning_rate=0.015, epochs=1, max_steps=30), vocab_size=400)
    options = {"start_from": str(released / "model"), "resume": True, "accelerator": accelerator}
    train_seq2seq([released / "toy.jsonl"], released / "unfinished", recipe, **options)
    record = json.loads((released / "unfinished" / "training.json").read_text())
    assert [entry["step"] for entry in record["history"]] == [10, 20, 30]
    assert load_pipeline(released / "unfinished")("Here is my hat.")[0]["generated_text"] == "I loathe the hat!"


def foreign_tokenizer(folder):
    shutil.copyfile(BUNDLED / "emo-tagger" / "tokenizer.json", folder / "tokenizer.json")


def tokenizer_of_the_same_size(folder):
    stored = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = stored["model"]["vocab"]
    ids["a"], ids["b"] = ids["b"], ids["a"]
    (folder / "tokenizer.json").write_text(json.dumps(stored))


def foreign_weights(folder):
    shutil.copyfile(BUNDLED / "emo-tagger" / "model.safetensors", folder / "model.safetensors")


def weights_of_another_size(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"hidden_size": 50}))


def weights_with_nan(folder):
    weights = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    weights["output_bias"][3] = torch.nan
    save_file(weights, folder / "model.safetensors")


def no_tokenizer(folder):
    (folder / "tokenizer.json").unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (foreign_tokenizer, "does not belong"),
        (tokenizer_of_the_same_size, "does not belong"),
        (foreign_weights, "do not belong"),
        (weights_of_another_size, "do not belong"),
        (weights_with_nan, "not finite"),
        (no_tokenizer, "no tokenizer.json"),
    ],
)
def test_parts_that_do_not_belong_together_get_one_line(toy_models, run, tmp_path, capsys, damage, message):
    damage(shutil.copytree(toy_models(), tmp_path / "model"))
    capsys.readouterr()
    error = run("reply", "Hi", "--model", "model", status=1).err
    (line,) = [line for line in error.splitlines() if line and "Loading weights" not in line]
    assert message in line


def test_a_model_can_be_placed_by_a_device_map(reply):
    assert load_pipeline("emo-dec", device_map="cpu")("Hello!") == reply("Hello!")
    assert EmotionSeq2Seq.from_pretrained("emo-dec", dtype=torch.bfloat16).tokenizer is not None
