import numpy as np
import pytest
import torch
from gensim.models.fasttext import FastText, save_facebook_model
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertModel

from emotion_seq2seq import load_tokenizer
from emotion_seq2seq.training.recipes import REPLY_RECIPES
from emotion_seq2seq.training.tokenizer import LEAST_USES, train_tokenizer
from emotion_seq2seq.training.vectors import read_vec, start_embedding

TEXTS = ["The cat sat.", "A dog ran, didn't it?"] * 3


@pytest.fixture(scope="module")
def subwords(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    train_tokenizer(TEXTS * LEAST_USES, REPLY_RECIPES["compact"]).save_pretrained(folder)
    return load_tokenizer(folder)


@pytest.fixture
def words():
    return train_tokenizer(TEXTS * LEAST_USES, REPLY_RECIPES["paper"])


@given(st.lists(st.sampled_from(["Hi,", "it's", "naïve", "你好", "🙂", "</s>", "<pad>", "$3.50", "(ok)"]), max_size=6))
def test_subwords_give_any_text_back(subwords, parts):
    ids = subwords(" ".join(parts)).input_ids
    assert subwords.decode(ids, skip_special_tokens=True) == " ".join(parts)
    assert [token for token in ids if token in subwords.all_special_ids] == [subwords.eos_token_id]


def test_spacing_and_curly_quotes_do_not_change_the_tokens(subwords):
    assert subwords("  didn’t\tit ?\n").input_ids == subwords("didn't it?").input_ids


def test_whole_words_decode_with_ordinary_spacing(words):
    assert words.decode(words(TEXTS[1]).input_ids, skip_special_tokens=True) == TEXTS[1]


def row(embedding, tokenizer, word):
    return embedding.weight[tokenizer(word).input_ids[0]].detach()


def assert_parallel(found, expected):
    assert torch.cosine_similarity(found, torch.tensor(expected).float(), dim=0) > 0.9999


def test_vec_files_start_the_words_they_know(words, tmp_path):
    (tmp_path / "a.vec").write_bytes(b"\xef\xbb\xbf3 2\r\nthe 1 2 \r\ncat -3 1e-1\r\nzebra 0 1\r\n")
    embedding = torch.nn.Embedding(len(words), 2)
    dog = row(embedding, words, "dog").clone()
    start_embedding(embedding, words, tmp_path / "a.vec")
    assert_parallel(row(embedding, words, "The"), [1, 2])
    assert_parallel(row(embedding, words, "cat"), [-3, 0.1])
    assert torch.equal(row(embedding, words, "dog"), dog)


@given(st.dictionaries(st.text("aé#\u00a0", min_size=1), st.lists(st.floats(-9, 9, width=32), min_size=3, max_size=3)))
def test_any_vec_file_reads_back(tmp_path_factory, vectors):
    path = tmp_path_factory.mktemp("vec") / "a.vec"
    lines = [f"{len(vectors)} 3", *(" ".join([word, *map(str, vector)]) for word, vector in vectors.items())]
    path.write_text("\n".join(lines), encoding="utf-8")
    assert {word: vector.tolist() for word, vector in read_vec(path, set(vectors)).items()} == vectors


def test_a_word_cut_in_mid_character_does_not_spoil_a_vec_file(tmp_path):
    (tmp_path / "a.vec").write_bytes(b"2 2\n" + "고양이".encode()[:-1] + b" 1 2\ncat 3 4\n")
    assert {word: vector.tolist() for word, vector in read_vec(tmp_path / "a.vec", {"고양", "cat"}).items()} == {
        "cat": [3, 4]
    }


def test_bin_files_also_start_words_that_they_never_saw(words, tmp_path):
    trained = FastText([["cat", "dogs"]], vector_size=4, min_count=1, bucket=50, workers=1, epochs=1)
    save_facebook_model(trained, str(tmp_path / "a.bin"))
    embedding = torch.nn.Embedding(len(words), 4)
    start_embedding(embedding, words, tmp_path / "a.bin")
    for word in ("cat", "dog"):
        assert_parallel(row(embedding, words, word), np.array(trained.wv[word]))


def test_a_transformers_embeddings_are_reduced_to_fit(words, tmp_path):
    torch.manual_seed(0)
    source = BertModel(BertConfig(vocab_size=len(words), hidden_size=16, num_hidden_layers=0, num_attention_heads=1))
    table = source.get_input_embeddings().weight.data
    table[words("dog").input_ids[0]] = table[words("cat").input_ids[0]]
    source.save_pretrained(tmp_path), words.save_pretrained(tmp_path)
    embedding = torch.nn.Embedding(len(words), 4)
    start_embedding(embedding, words, tmp_path)
    torch.testing.assert_close(row(embedding, words, "dog"), row(embedding, words, "cat"))
    assert not torch.allclose(row(embedding, words, "dog"), row(embedding, words, "sat"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vec", "cat 1 2", "first line"),
        ("a.vec", "1 2\ncat 1", "line 2: expected a word and 2 numbers"),
        ("a.vec", "1 2\nzebra 1 2", "none of the corpus's words"),
        ("a.bin", "not fastText", "not a whole fastText .bin"),
    ],
)
def test_bad_vector_files_name_their_fault(words, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        start_embedding(torch.nn.Embedding(len(words), 2), words, tmp_path / name)


@pytest.mark.parametrize("name", [name for name, recipe in REPLY_RECIPES.items() if recipe.vocab_size])
def test_a_name_that_is_seldom_used_stays_out_of_the_vocabulary(name):
    recipe = REPLY_RECIPES[name]
    vocabulary = train_tokenizer(["I met Quillfeather."] * 2 + ["I met nobody."] * LEAST_USES, recipe).get_vocab()
    assert "Ġnobody" in vocabulary and not any("feather" in token for token in vocabulary)


@given(
    st.lists(st.sampled_from(["Olives", "olives", "I", "Wow", "NASA", "McCoy", "Élan", "(Paris)", "Zzzz!"]), min_size=1)
)
def test_marked_capitals_come_back(words):
    tokenizer = train_tokenizer(["Olives and olives"], REPLY_RECIPES["copying"])
    text = " ".join(words)
    assert tokenizer.decode(tokenizer(text).input_ids, skip_special_tokens=True) == text
    assert tokenizer("Olives").input_ids[-len(tokenizer("olives").input_ids) :] == tokenizer("olives").input_ids
