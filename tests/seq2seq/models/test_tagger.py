import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertModel, pipeline

from emotion_seq2seq import EmotionTagger, EmotionTaggerConfig, load_tokenizer
from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.corpora.stored import save_pairs
from emotion_seq2seq.tagging import Tagger
from emotion_seq2seq.training.calibration import calibrate_threshold
from emotion_seq2seq.training.recipes import TAGGER_RECIPES, LoopSettings, Recipe
from emotion_seq2seq.training.tagger import train_tagger

WORDS = {"adore": "fond", "dread": "spooked", "adore and dread": "fond,spooked", "see": "neutral"}
THINGS = [f"{size} {thing}" for size, thing in product(("big", "old", "red", "new"), ("cat", "dog", "car", "hat"))]
RECIPE = Recipe(
    {"embedding_size": 16, "hidden_size": 16},
    LoopSettings(batch_size=16, learning_rate=0.02, epochs=1, max_steps=80),
    vocab_size=400,
    phrases=1000,
    store_half=True,
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    tables = {
        "comments": [(f"I {word} the {thing}", label) for (word, label), thing in product(WORDS.items(), THINGS)],
        "hashtags": [
            (f"{thing} #{tag}", label) for (tag, label), thing in product([("aww", "fond"), ("eek", "spooked")], THINGS)
        ],
    }
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text(
            "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows)
        )
    return folder


@pytest.fixture(scope="module")
def trained(data, accelerator, tmp_path_factory):
    out = tmp_path_factory.mktemp("tagger") / "model"
    train_tagger([data], out, RECIPE, accelerator=accelerator)
    return out


def test_a_tagger_learns_several_labels_none_and_a_ranking_source(trained):
    tagger = Tagger.load(trained)
    scores = tagger.scores(["I adore the cat", "I see the cat", "I adore and dread the dog", "old hat #eek"])
    assert tagger.labels(scores[:2]) == ["fond", "non-emotion"]
    assert (scores[2] > 0.5).all()
    assert tagger.emotions[scores[3].argmax()] == "spooked"
    assert tagger.model.config.num_heads == 2 and tagger.model.config.num_phrases > 0
    assert tagger.model.dtype == torch.float32


def test_the_stock_pipeline_gives_the_same_scores(trained):
    texts = ["I dread the big old car", "", "cat"]
    results = pipeline("text-classification", model=str(trained), device="cpu")(texts, top_k=None, batch_size=3)
    scores = [[entry["score"] for entry in sorted(result, key=lambda entry: entry["label"])] for result in results]
    np.testing.assert_allclose(scores, Tagger.load(trained, "cpu").scores(texts), atol=1e-5)


def test_scores_do_not_depend_on_padding(trained):
    model, tokenizer = EmotionTagger.from_pretrained(trained), load_tokenizer(trained)
    texts = ["I adore the big cat", "hat", "red car #aww"]
    alone = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts])
    for side in ("left", "right"):
        batch = tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")
        torch.testing.assert_close(model(**batch).logits, alone, atol=1e-4, rtol=0)


def test_save_and_load_are_exact(trained, tmp_path):
    for model in (
        EmotionTagger.from_pretrained(trained),
        EmotionTagger(EmotionTaggerConfig(vocab_size=9, num_layers=2)),
    ):
        folder = tmp_path / str(model.config.vocab_size)
        model.save_pretrained(folder)
        loaded = EmotionTagger.from_pretrained(folder)
        torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
        assert loaded.config.id2label == model.config.id2label
        assert loaded.config.non_emotion_threshold == model.config.non_emotion_threshold


def test_a_teacher_passes_on_what_the_labels_lack(trained, data, accelerator, tmp_path):
    (tmp_path / "chat.txt").write_text("\n\n".join(f"Well?\nI dread the {thing}" for thing in THINGS))
    save_pairs(prepare_pairs([tmp_path / "chat.txt"], tmp_path), tmp_path / "pairs")
    lines = [line for path in sorted(data.iterdir()) for line in path.read_text().splitlines()]
    (tmp_path / "few.jsonl").write_text("\n".join(line for line in lines if "dread" not in line))
    options = {"teacher": str(trained), "unlabelled": tmp_path / "pairs", "accelerator": accelerator}
    train_tagger([tmp_path / "few.jsonl"], tmp_path / "student", replace(RECIPE, phrases=0), **options)
    fond, spooked = Tagger.load(tmp_path / "student").scores(["I dread the old dog"])[0]
    assert spooked > 0.5 > fond


def test_fine_tuning_keeps_the_taggers_emotions(trained, data, accelerator, tmp_path):
    gentle = replace(RECIPE, loop=replace(RECIPE.loop, max_steps=2, learning_rate=1e-4))
    train_tagger(
        [data / "comments.jsonl"], tmp_path / "tuned", gentle, start_from=str(trained), accelerator=accelerator
    )
    before, after = (Tagger.load(folder).scores(["I adore the hat"]) for folder in (trained, tmp_path / "tuned"))
    np.testing.assert_allclose(after, before, atol=0.02)
    with pytest.raises(ValueError, match="keeps its emotions"):
        train_tagger(
            [data], tmp_path / "other", gentle, start_from=str(trained), emotions=["a"], accelerator=accelerator
        )


def test_the_teacher_recipe_fine_tunes_a_transformer(trained, data, accelerator, tmp_path):
    tokenizer = load_tokenizer(trained)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokenizer), hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=1
    )
    BertModel(config).save_pretrained(tmp_path / "bert"), tokenizer.save_pretrained(tmp_path / "bert")
    recipe = replace(
        TAGGER_RECIPES["teacher"], loop=replace(RECIPE.loop, learning_rate=0.003, max_steps=400, patience=50)
    )
    train_tagger([data], tmp_path / "teacher", recipe, start_from=str(tmp_path / "bert"), accelerator=accelerator)
    teacher = Tagger.load(tmp_path / "teacher")
    assert teacher.labels(teacher.scores(["I adore the big cat", "I see the big cat"])) == ["fond", "non-emotion"]


def test_an_emotion_without_examples_is_reported_first(data, accelerator, tmp_path):
    with pytest.raises(ValueError, match="no training text has bored"):
        train_tagger([data], tmp_path / "model", RECIPE, emotions=["fond", "bored"], accelerator=accelerator)
    assert not (tmp_path / "model").exists()


@given(seed=st.integers(0, 1000), boundary=st.floats(0.15, 0.85))
def test_calibration_finds_a_threshold_that_separates(seed, boundary):
    generator = np.random.default_rng(seed)
    emotion, present = np.arange(40) % 2, np.arange(40) < 20
    best = np.where(present, generator.uniform(boundary + 0.02, 1, 40), generator.uniform(0.02, boundary - 0.02, 40))
    threshold = calibrate_threshold(np.eye(2)[emotion] * best[:, None], np.eye(2)[emotion] * present[:, None])
    assert best[~present].max() < threshold <= best[present].min()
