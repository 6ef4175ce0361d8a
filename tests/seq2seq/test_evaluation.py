import json
import math
from pathlib import Path

import evaluate
import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification

from emotion_seq2seq import load_tokenizer
from emotion_seq2seq.evaluation import METRICS, load_metric
from emotion_seq2seq.training.safety_examples import read_rows


def test_accuracy_loads_by_path_and_averages_over_the_emotions():
    metric = evaluate.load(str(METRICS / "emotion_accuracy.py"))
    scores = metric.compute(predictions=["a"] * 8 + ["b", "c", "b"], references=["a"] * 10 + ["b"])
    assert (scores["accuracy"], scores["labels"]) == (0.9, ["a", "b", "c"])
    assert scores["confusion"] == [[0.8, 0.1, 0.1], [0, 1, 0]]
    assert scores["by_emotion"]["a"]["interval"] == pytest.approx([0.490, 0.943], abs=1e-3)


def test_diversity_counts_within_each_emotion():
    scores = load_metric("reply_diversity").compute(
        predictions=["So sad", "so sad", "So sad", "Oh no"], references=list("aabb")
    )
    assert (scores["unique_replies"], scores["commonest_reply"], scores["mean_words"]) == (0.75, 1, 2)


@pytest.mark.parametrize(
    ("replies", "relevance", "copied"),
    [(["my cat", "a boat"], 1, 0.5), (["no", "no"], 0.5, 0), (["boat", "cat"], 0, 0)],
)
def test_relevance_is_a_half_by_chance(replies, relevance, copied):
    scores = load_metric("reply_relevance").compute(predictions=replies, references=["My cat ran", "The boat sank"])
    assert scores == {"relevance": relevance, "copied_bigrams": copied}


def test_label_scores_are_macro_averages():
    scores = load_metric("label_scores").compute(predictions=[["a"], ["a", "c"], []], references=[["a"], ["b"], ["b"]])
    assert (scores["precision"], scores["recall"], scores["f1"]) == pytest.approx((0.25, 0.5, 1 / 3))


def test_a_model_that_knows_nothing_has_its_vocabulary_as_perplexity(tiny_model):
    tokenizer = load_tokenizer("emo-dec")
    model = tiny_model(vocab_size=len(tokenizer))
    torch.nn.init.zeros_(model.output.weight)
    torch.nn.init.zeros_(model.output_bias)
    pairs = {"messages": ["Hi", "Go"], "replies": ["No", "Yes it is"], "emotions": ["joy", "fear"]}
    scores = load_metric("reply_perplexity").compute(**pairs, model=model, tokenizer=tokenizer)
    assert scores["tokens"] == 6 and math.isclose(scores["perplexity"], len(tokenizer), rel_tol=1e-4)


def test_perplexity_keeps_each_reply_with_its_message_and_emotion(tiny_model):
    tokenizer = load_tokenizer("emo-dec")
    model = tiny_model(vocab_size=len(tokenizer))
    pairs = {"messages": ["Is it far", "Go"], "replies": ["Yes it is", "No"], "emotions": ["anger", "fear"]}
    losses = []
    for message, reply, emotion in zip(*pairs.values(), strict=True):
        inputs = tokenizer(message, text_target=reply, return_tensors="pt")
        loss = model(**inputs, emotion_ids=torch.tensor([model.config.emotion_id(emotion)])).loss.item()
        losses += [loss] * inputs.labels.numel()
    scores = load_metric("reply_perplexity").compute(**pairs, model=model, tokenizer=tokenizer)
    assert math.log(scores["perplexity"]) == pytest.approx(sum(losses) / len(losses), abs=1e-4)


def test_the_tagger_finds_the_emotion_asked_for_in_most_replies(run, tmp_path):
    rows = read_rows([Path(__file__).parents[2] / "data" / "held-out" / "practice.tsv"])
    (tmp_path / "messages.txt").write_text("\n".join([row["text"] for row in rows if row["kind"] == "everyday"][:20]))
    report = json.loads(run("evaluate", "--input", "messages.txt", "--json").out)
    assert report["accuracy"]["emo-tagger"]["accuracy"] > 0.8


def test_the_command_takes_any_classifier_as_a_judge(run, tmp_path):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    judge = BertForSequenceClassification(BertConfig(**shape, id2label=dict(enumerate(["NEUTRAL", "Remorse", "joy"]))))
    judge.classifier.bias.data = torch.tensor([20.0, 10, 0])
    judge.save_pretrained(tmp_path / "judge")
    load_tokenizer("emo-dec").save_pretrained(tmp_path / "judge")
    (tmp_path / "test.csv").write_text(
        "message,reply\nMy cat died. I am heartbroken.,That is so sad.\nI am so happy today!,I'm so happy for you!\n"
    )
    captured = run("evaluate", "test.csv", "--judge", "judge", "--encoder", "judge", "--json", "--out", "scores")
    report = json.loads(captured.out)
    assert {name: row["accuracy"] for name, row in report["accuracy"]["judge"]["by_emotion"].items()} == {
        "guilt": 1,
        "joy": 0,
    }
    assert "judge has no label for anger" in captured.err
    assert 1 < report["perplexity"] < 30
    assert (report["choice_f1"]["commonest"], report["choice_f1"]["mirror"]) == pytest.approx((1 / 3, 1))
    assert report["choice_f1"]["auto"] >= 0.5
    assert sorted(path.name for path in (tmp_path / "scores").iterdir()) == [
        "confusion-1.png",
        "confusion-2.png",
        "evaluation.json",
        "replies.jsonl",
    ]


def test_the_command_scores_a_tagger(run, tmp_path):
    (tmp_path / "texts.csv").write_text(
        "text,label\nThank you so much!,grateful\nI am scared.,fear\nI am scared!,joy\n"
    )
    lines = run("evaluate", "texts.csv", "--model", "emo-tagger").out.splitlines()
    assert lines[0] == "texts: 3 texts, best emotion"
    assert lines[-2].split() == ["macro", "average", "0.500", "0.667", "0.556"]
    (tmp_path / "calm.csv").write_text(
        "text,label\nI am scared.,fear\nThe train leaves at six.,neutral\nIt is a table.,neutral\nIt is a chair.,joy"
    )
    lines = run("evaluate", "calm.csv", "--model", "emo-tagger").out.splitlines()
    assert [line.split()[-1] for line in lines[-4:]] == ["0.500", "0.800", "0.600", "0.650"]


def test_what_a_model_was_trained_on_is_left_out_of_its_test(run, toy_models, toy_corpus, tmp_path):
    new = {"message": "We have a lamp and a hat.", "reply": "I adore the hat!", "emotion": "joy"}
    (tmp_path / "test.jsonl").write_text(f"{toy_corpus.read_text()}\n{json.dumps(new)}")
    trained_on = json.loads((toy_models() / "training.json").read_text())["training_pairs"]["toy"]
    captured = run("evaluate", "test.jsonl", "--model", toy_models(), "--json", "--limit", 2)
    assert f"Left out {trained_on} of 169 test examples" in captured.err
    assert json.loads(captured.out)["pairs"] == 169 - trained_on
