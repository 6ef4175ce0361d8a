import numpy as np
import pytest
import torch

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.emotions import EMOTIONS
from emotion_seq2seq.models import shortlist
from emotion_seq2seq.tagging import Tagger

MESSAGES = ["I start my new job on Monday.", "ok", "🙂", "We drove to the coast, and it rained all weekend. " * 4]
BAD_NEWS = [
    "My dog died yesterday.",
    "I lost my job.",
    "My mother is very ill.",
    "Someone stole my car.",
    "I failed the exam.",
]


def texts(results):
    return [reply["generated_text"] for replies in results for reply in replies]


@pytest.mark.parametrize("variant", ["dec", "enc-bef", "enc-aft"])
def test_a_beam_of_one_is_greedy_search(toy_models, variant):
    reply = load_pipeline(toy_models(variant), max_new_tokens=4, reply_filter=False)
    messages = ["I found a cat.", "Here is my old hat and my kite."]
    assert reply(messages, candidates=1) == reply(messages, decoding="plain")


def test_chat_messages_are_one_conversation_whose_oldest_turns_are_cut(reply):
    def chat(*turns):
        return [{"role": ("user", "assistant")[number % 2], "content": turn} for number, turn in enumerate(turns)]

    short = chat("I bought a kayak.", "How exciting!", "It sank today.")
    assert reply(chat(MESSAGES[0])) == reply(MESSAGES[0])
    assert reply([short, MESSAGES[0]]) == [reply(short), reply(MESSAGES[0])]
    assert reply(short) != reply("It sank today.")
    long = chat(MESSAGES[3] * 4, "How exciting!", "It sank.")
    assert reply(long, reply_filter=False) == reply(long[1:], reply_filter=False)  # the filter reads cut turns too
    for bad in (short[:2], [{"role": "tool", "content": "Hi"}], [{"role": "user", "content": None}]):
        with pytest.raises(ValueError, match=r"must end with the user|needs a role|must be text"):
            reply(bad)


@pytest.mark.parametrize("options", [{}, {"intensity": 1.5}])
def test_a_reply_depends_on_neither_its_batch_nor_the_global_generator(reply, options):
    emotions, state = ["joy", "auto", "anger"], torch.get_rng_state()
    alone = [[reply(message, emotion=emotion, **options)[0] for emotion in emotions] for message in MESSAGES]
    assert reply(MESSAGES[::-1], emotion=emotions, **options)[::-1] == alone
    assert torch.get_rng_state().equal(state)


def test_the_seed_changes_replies_and_the_limit_cuts_them(reply):
    assert texts([reply(MESSAGES[0])]) != texts([reply(MESSAGES[0], seed=1)])
    assert all(0 < len(text.split()) <= 2 for text in texts([reply(MESSAGES[0], max_new_tokens=2)]))


def test_intensity_raises_the_emotions_score(reply):
    tagger, wanted = Tagger.load("emo-tagger"), np.tile(np.eye(len(EMOTIONS), dtype=bool), (2, 1))
    scores = [tagger.scores(texts(reply(MESSAGES[:2], intensity=level)))[wanted].mean() for level in (0, 0.5, 1)]
    assert scores[0] < 0.2 and scores[0] < scores[1] < scores[2]


def test_auto_meets_bad_news_without_joy_and_follows_a_map(reply):
    assert {replies[0]["emotion"] for replies in reply(BAD_NEWS, emotion="auto")}.isdisjoint(
        {"joy", "love", "thankfulness"}
    )
    assert reply("I got the job, I am so happy!", emotion="auto")[0]["emotion"] == "joy"
    mapped = reply(["I am so scared.", BAD_NEWS[1]], emotion_map={"Fear": "love"})
    assert mapped == [reply("I am so scared.", emotion="love"), reply(BAD_NEWS[1], emotion="auto")]
    inputs = reply.tokenizer([BAD_NEWS[0]], return_tensors="pt")
    chosen = reply(BAD_NEWS[0], emotion="auto")[0]["emotion"]
    assert reply.model.generate(**inputs, emotion="auto").equal(reply.model.generate(**inputs, emotion=chosen))


def test_plain_decoding_is_stock_generate(reply):
    ids = reply.model.generate(**reply.tokenizer([MESSAGES[0]], return_tensors="pt"), emotion="fear")
    assert texts([reply(MESSAGES[0], emotion="fear", decoding="plain")]) == reply.tokenizer.batch_decode(
        ids, skip_special_tokens=True
    )


def test_a_model_without_a_critic_still_replies(tiny_model, toy_models, tmp_path):
    tokenizer = load_pipeline(toy_models()).tokenizer
    tiny_model(vocab_size=len(tokenizer)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert len(load_pipeline(tmp_path)("Hello", max_new_tokens=4)) == 3
    with pytest.raises(ValueError, match="has not learned to choose"):
        load_pipeline(tmp_path)("Hello", emotion="auto")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intensity": 3}, "intensity must be a number from 0 to 2"),
        ({"intensity": float("nan")}, "intensity must be"),
        ({"candidates": 1.5}, "candidates must be a whole number"),
        ({"intensity": 1, "num_beams": 2}, "give only one"),
        ({"emotion_map": {"glee": "joy"}}, "unknown emotion 'glee'"),
        ({"decoding": "beam"}, "unknown decoding"),
    ],
)
def test_bad_settings_are_explained(reply, options, message):
    with pytest.raises(ValueError, match=message):
        reply("Hello", **options)


@pytest.mark.parametrize("beams", [1, 4])
def test_the_shortlist_finds_what_float32_does_even_after_the_weights_change(tiny_model, beams, monkeypatch):
    monkeypatch.setattr(shortlist, "LEAST_WEIGHTS", 0)
    model, ids = tiny_model(vocab_size=500), torch.arange(3, 63).view(20, 3)
    for _ in range(2):
        options = {"emotion": "joy", "num_beams": beams, "max_new_tokens": 4}
        exact = model.generate(ids, **options, output_logits=True, return_dict_in_generate=True).sequences
        assert model.generate(ids, **options).equal(exact) and model.output in shortlist._shortlists
        model.output.weight.data.neg_()
