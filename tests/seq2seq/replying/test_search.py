import re
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq.replying import search as searching
from emotion_seq2seq.replying.choosing import best_fitting
from emotion_seq2seq.replying.conversation import Conversation, as_conversation
from emotion_seq2seq.replying.settings import SearchSettings
from emotion_seq2seq.replying.stepwise import search

END, TOKENS = 0, 4


class Table:
    """A reply model in which each emotion has a table of the token that follows each token."""

    emotions = ("joy", "non-emotion")
    end_token = END
    vocab_size = TOKENS

    def __init__(self, seed):
        chances = np.random.default_rng(seed).dirichlet([3] * TOKENS, (2, TOKENS + 1))
        self.tables = np.log(chances).astype(np.float32)

    def begin(self, conversations, emotions):
        return TableDrafts(self.tables[[self.emotions.index(name) for name in emotions]])

    def texts(self, replies):
        return [re.sub(f"{END}+", str(END), "".join(map(str, reply))) for reply in replies]


class TableDrafts:
    def __init__(self, tables):
        self.tables = tables
        self.last = np.full(len(tables), TOKENS)

    def next_log_probabilities(self):
        return torch.from_numpy(self.tables[np.arange(len(self.tables)), self.last])

    def extend(self, parents, tokens):
        self.tables = self.tables[parents.numpy()]
        self.last = tokens.numpy()


def replies(model, emotion="joy", **settings):
    return search(model, [Conversation("Hi")], [emotion], SearchSettings(**settings))[0]


@given(seed=st.integers(0, 1000))
def test_a_wide_beam_ranks_finished_replies_as_trying_them_all_does(seed):
    model = Table(seed)
    every = [(*words, END) for length in range(3) for words in product(range(1, TOKENS), repeat=length)]

    def score(reply):
        return model.tables[0][(TOKENS, *reply[:-1]), reply].sum()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "MARGIN", np.inf)
        found = replies(model, candidates=256, max_new_tokens=3)[: len(every)]
    assert [score(tuple(map(int, text))) for text in found] == pytest.approx(sorted(map(score, every))[::-1], abs=1e-5)


@given(seed=st.integers(0, 1000), width=st.integers(1, 6), own_seed=st.integers(0, 2))
def test_rows_do_not_affect_each_other(seed, width, own_seed):
    model = Table(seed)
    settings = {"candidates": width, "seed": own_seed, "max_new_tokens": 6}
    together = search(model, [Conversation("Hi")] * 2, model.emotions, SearchSettings(**settings))
    assert together == [replies(model, name, **settings) for name in model.emotions]
    assert all(len(row) == width and set(row[len(set(row)) - 1 :]) == {row[-1]} for row in together)


@given(seed=st.integers(0, 1000))
def test_no_intensity_is_the_calm_reply(seed):
    model = Table(seed)
    assert replies(model, intensity=0, candidates=1) == replies(model, "non-emotion", candidates=1)


@pytest.mark.parametrize(
    ("chances", "chosen"),
    [
        ({"joy": 0.7, "sadness": 0.2, "non-emotion": 0.1}, "joy"),
        ({"joy": 0.5, "sadness": 0.2, "fear": 0.2, "non-emotion": 0.1}, "non-emotion"),
        ({"joy": 0.4, "sadness": 0.5, "surprise": 0.1}, "surprise"),
        ({"joy": 0.4, "sadness": 0.6}, "sadness"),
    ],
)
def test_auto_stays_calm_where_good_news_cannot_be_told_from_bad(chances, chosen):
    assert best_fitting(chances) == chosen


@given(roles=st.lists(st.sampled_from(["system", "user", "assistant"])))
def test_chat_messages_lose_no_text_and_speakers_alternate(roles):
    messages = [{"role": role, "content": f"{role}{number}"} for number, role in enumerate([*roles, "user"])]
    conversation = as_conversation(messages)
    turns = [*conversation.history, conversation.message]
    assert " ".join(turns).split() == [one["content"] for one in messages if one["role"] != "system"]
    assert conversation.persona.split() == [one["content"] for one in messages if one["role"] == "system"]
    assert all(turn.startswith("user") for turn in turns[::-2])
    assert all(turn.startswith("assistant") for turn in turns[-2::-2])
