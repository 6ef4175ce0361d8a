import re
from pathlib import Path

import pytest
from transformers import DataCollatorForSeq2Seq, Pipeline, Seq2SeqTrainer, Seq2SeqTrainingArguments

import emotion_seq2seq
from emotion_seq2seq import EmotionSeq2Seq, EmotionTagger, load_pipeline, load_tokenizer
from emotion_seq2seq.emotions import EMOTIONS
from emotion_seq2seq.hub.adapters import Adapter
from emotion_seq2seq.tagging import Tagger

MESSAGES = [
    "I just missed my deadline.",
    "hi",
    "🙂",
    "My sister is moving to Canada next spring, and I will help her pack.",
]


@pytest.mark.parametrize(("name", "limit"), [("emo-dec", 16e6), ("emo-tagger", 8e6)])
def test_bundled_folders_fit_their_size(name, limit):
    files = list((Path(emotion_seq2seq.__file__).parent / "pretrained" / name).rglob("*.*"))
    assert {"README.md", "model.safetensors"} <= {file.name for file in files}
    assert sum(file.stat().st_size for file in files) <= limit


def test_the_bundled_adapter_names_its_base_by_commit():
    adapter = Adapter.read("emo-chat")
    assert adapter.base == "HuggingFaceTB/SmolLM2-360M-Instruct"
    assert re.fullmatch("[0-9a-f]{40}", adapter.config.revision)
    assert set(adapter.settings.auto_emotions) == {*EMOTIONS, "non-emotion"}


def test_nine_replies_are_written_as_people_write_and_have_their_emotions(reply):
    assert isinstance(reply, Pipeline)
    answers = reply(MESSAGES[0])
    texts, tagger = [answer["generated_text"] for answer in answers], Tagger.load("emo-tagger")
    assert [answer["emotion"] for answer in answers] == list(EMOTIONS)
    assert all(re.fullmatch(r"[A-Z][\w ,.'!?]+[.!?]", text) and not re.search(r" [ .,'!?]", text) for text in texts)
    assert (tagger.scores(texts).argmax(1) == range(9)).sum() >= 7


def test_a_reply_is_the_same_alone_in_a_list_and_from_a_generator(reply):
    alone = [[reply(message, emotion=emotion)[0] for emotion in ("joy", "fear")] for message in MESSAGES]
    assert reply(MESSAGES, emotion=["joy", " Fear"]) == alone
    assert list(reply(iter(MESSAGES), emotion=["joy", "fear"], batch_size=3)) == alone
    assert reply([]) == []


def test_pipeline_options_reach_generate():
    reply = load_pipeline("emo-dec", emotion="joy", num_beams=3)
    answers = reply("Hello!", num_return_sequences=3)
    assert len({answer["generated_text"] for answer in answers}) == len(answers) == 3


def test_the_tagger_reads_spoken_sentences():
    texts = {
        "Thank you so much for the lift.": "thankfulness",
        "I'm scared of what the doctor will say.": "fear",
        "I am so sorry, it was my fault.": "guilt",
        "That makes me so angry!": "anger",
        "The train leaves at six.": "non-emotion",
    }
    tagger = Tagger.load("emo-tagger")
    assert tagger.labels(tagger.scores(list(texts))) == list(texts.values())
    assert load_pipeline("emo-tagger")("I love you. " * 5000)[0]["label"] == "love"


def test_a_local_folder_comes_before_a_bundled_name(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert EmotionSeq2Seq.from_pretrained("emo-dec").config.expressed_emotions == list(EMOTIONS)
    tiny_model().save_pretrained("emo-dec")
    assert EmotionSeq2Seq.from_pretrained("emo-dec").config.vocab_size == 30


def test_wrong_names_are_explained():
    with pytest.raises(OSError, match="unknown model 'emo'; give emo-chat, emo-dec, emo-tagger"):
        load_tokenizer("emo")
    with pytest.raises(ValueError, match="emotion-seq2seq model"):
        EmotionTagger.from_pretrained("emo-dec")


def test_the_stock_trainer_and_collator_fit_the_model(tmp_path, accelerator):
    model, tokenizer = EmotionSeq2Seq.from_pretrained("emo-dec"), load_tokenizer("emo-dec")
    rows = [{**tokenizer(message, text_target="Purple socks!"), "emotion_ids": 0} for message in MESSAGES]
    arguments = Seq2SeqTrainingArguments(tmp_path, max_steps=3, learning_rate=1e-3, save_strategy="no", use_cpu=True)
    trainer = Seq2SeqTrainer(model, arguments, DataCollatorForSeq2Seq(tokenizer), rows, rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
