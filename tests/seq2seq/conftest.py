import json
from itertools import product

import pytest
import torch

from emotion_seq2seq import EmotionSeq2Seq, EmotionSeq2SeqConfig, load_pipeline
from emotion_seq2seq.cli import main
from emotion_seq2seq.training.loop import make_accelerator
from emotion_seq2seq.training.recipes import LoopSettings, Recipe
from emotion_seq2seq.training.seq2seq import train_seq2seq

THINGS = ("cat", "dog", "car", "hat", "boat", "lamp", "book", "kite")
OPENINGS = ("Look at the", "Here is my", "I found a", "We have a", "She got the", "That is his", "He sold a")
FEELINGS = {"joy": "I adore the", "fear": "I dread the", "anger": "I loathe the"}


def pytest_configure():
    torch.set_num_threads(1)  # the models here are too small to share out


@pytest.fixture(scope="session")
def accelerator():
    return make_accelerator("no", cpu=True)


@pytest.fixture
def tiny_model():
    def build(variant="dec", **changes):
        torch.manual_seed(0)
        shape = {"vocab_size": 30, "embedding_size": 8, "hidden_size": 12, "emotions": list(FEELINGS)}
        model = EmotionSeq2Seq(EmotionSeq2SeqConfig(variant=variant, **shape | changes)).eval()
        # Large weights, so that output depends visibly on every input.
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=0.7)
        return model

    return build


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    """A reply's verb needs the emotion, and its noun needs the message."""
    path = tmp_path_factory.mktemp("corpus") / "toy.jsonl"
    rows = [
        {"message": f"{opening} {thing}.", "reply": f"{start} {thing}!", "emotion": emotion}
        for opening, thing, (emotion, start) in product(OPENINGS, THINGS, FEELINGS.items())
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="session")
def toy_recipe():
    def build(dropout=0.0, subwords=True, **loop):
        shape = {
            "embedding_size": 24,
            "hidden_size": 48,
            "encoder_layers": 1,
            "bidirectional": True,
            "dropout": dropout,
        }
        settings = {"batch_size": 200, "learning_rate": 0.008, "epochs": 1, "max_steps": 30} | loop
        return Recipe(shape, LoopSettings(**settings), vocab_size=400, subwords=subwords)

    return build


@pytest.fixture(scope="session")
def toy_models(toy_corpus, toy_recipe, accelerator, tmp_path_factory):
    """The folder of a briefly trained model of a variant. Tests must not change it."""
    root = tmp_path_factory.mktemp("models")

    def folder(variant="dec"):
        train_seq2seq([toy_corpus], root / variant, toy_recipe(), variant=variant, resume=True, accelerator=accelerator)
        return root / variant

    return folder


@pytest.fixture(scope="session")
def reply():
    return load_pipeline("emo-dec")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return run
