import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq.corpora.cleaning import capitalise, clean, comparison_key
from emotion_seq2seq.corpora.dialogues import read_conversations
from emotion_seq2seq.corpora.files import local_file
from emotion_seq2seq.corpora.labelled import read_labelled
from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.corpora.stored import load_pairs, save_pairs
from emotion_seq2seq.emotions import EMOTIONS

PAIRS = [["Hello, you", "NA"], ["007", 'He said "hi"']]


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def prepared(folder, rows, **options):
    splits = prepare_pairs([write(folder / "corpus.jsonl", "\n".join(map(json.dumps, rows)))], folder, **options)
    return {name: [(row["message"], row["reply"]) for row in split] for name, split in splits.items()}


@pytest.mark.parametrize(
    ("raw", "written"),
    [
        ("Can 't you stay ?", "Can't you stay?"),
        ("I ’ m here , and i do n't mind .", "I'm here, and I don't mind."),
        ("well_comma_ it costs $ 5 ( or 10 % more ) .", "Well, it costs $5 (or 10% more)."),
        ('he said " go away " .', 'He said "go away".'),
        ("stars come here.If so , stay", "Stars come here. If so, stay"),
        ("Tom &amp; Jerry , R&notes", "Tom & Jerry, R&notes"),
        ("iPhone at 5 p.m. costs 3.50 on example.com :)", "iPhone at 5 p.m. costs 3.50 on example.com :)"),
        ("Привет , мир 🙂", "Привет, мир 🙂"),
    ],
)
def test_corpus_text_becomes_text_as_people_write_it(raw, written):
    assert capitalise(clean(raw)) == written


@given(st.text("abI .,!?'\"()\t", max_size=40))
def test_cleaning_changes_only_spacing_and_case(text):
    assert "".join(capitalise(clean(text)).lower().split()) == "".join(text.lower().split())
    assert comparison_key(clean(text)) == comparison_key(text)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'message,reply\n"Hello, you",NA\n007,"He said ""hi"""\n'),
        ("a.CSV", '\ufeffMy chats\r\n\r\n Message ;Reply\r\nHello, you;NA\r\n;\r\n007;"He said ""hi"""'),
        ("a.tsv", 'message\treply\nHello, you\tNA\n007\tHe said "hi"\n'),
        ("a.tsv", 'message\treply\n"Hello, you"\tNA\n007\t"He said ""hi"""\n'),
        ("a.jsonl", "\n\n".join(json.dumps({"turns": turns}) for turns in PAIRS)),
        ("a.txt", 'Hello, you\r\nNA\r\n \r\n\r\n007\r\nHe said "hi"'),
    ],
)
def test_every_layout_gives_the_same_conversations(tmp_path, name, content):
    conversations = read_conversations(local_file(write(tmp_path / name, content)))
    assert [[clean(turn.text) for turn in conversation.turns] for conversation in conversations] == PAIRS


@given(
    rows=st.lists(st.lists(st.text('aé,;"\n 🙂', max_size=8).map("x{}x".format), min_size=2, max_size=2), max_size=4),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("csv") / "pairs.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["message", "reply"], *rows])
    assert [[turn.text for turn in conversation.turns] for conversation in read_conversations(local_file(path))] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "first,second\nHi,Hello", "no header row .* --columns message=NAME"),
        ("a.csv", "message,reply\nHi, you,Hello", "line 2: more cells than columns"),
        ("a.csv", 'message,reply\n"Hi,Hello\nA,B', "broken quoting"),
        ("a.csv", "message,reply,split\nHi,Hello,holdout", "line 2: unknown split 'holdout'"),
        ("a.txt", "café\nolé".encode("cp1252"), "not UTF-8"),
        ("a.txt", "Hi\nHello".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", "Alone", "no usable"),
        ("a.jsonl", '{"turns": []}\n{"turns', "line 2: not JSON"),
        ("a.jsonl", '{"turns": "Hi"}', "list of texts"),
        ("a.parquet", "PAR1", "not a whole Parquet file"),
        ("a.docx", "", "not a corpus"),
    ],
)
def test_a_bad_corpus_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        prepare_pairs([write(tmp_path / name, content)], tmp_path)


def test_pairs_are_adjacent_distinct_and_held_out_if_any_copy_is(tmp_path):
    rows = [
        {"turns": ["a", "b", "c", "", "thank you"], "split": "train"},
        {"turns": ["A !", "B ."], "split": "test"},
        {"turns": ["e", "f"], "split": "dev"},
        {"turns": ["b", "c", "you " * 251], "split": "train"},
    ]
    assert prepared(tmp_path, rows) == {"train": [("b", "C")], "validation": [("e", "F")], "test": [("A!", "B.")]}


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from("abcAB"), min_size=2, max_size=5), st.sampled_from([None, "train", "test"])),
        min_size=1,
    )
)
def test_every_distinct_pair_is_in_exactly_one_split(tmp_path_factory, conversations):
    splits = prepared(
        tmp_path_factory.mktemp("pairs"), [{"turns": turns, "split": split} for turns, split in conversations]
    )
    kept = sorted((message + reply).lower() for pairs in splits.values() for message, reply in pairs)
    assert kept == sorted(
        {"".join(turns[i : i + 2]).lower() for turns, _ in conversations for i in range(len(turns) - 1)}
    )


def test_only_english_is_repaired_and_given_capitals(tmp_path):
    rows = [
        {"turns": turns, "split": "test"}
        for turns in (["Var bor du?", "jag bor i Malmö , ja"], ["and you?", "you know that i do"])
    ]
    assert [reply for _, reply in prepared(tmp_path, rows)["test"]] == ["jag bor i Malmö , ja", "You know that I do"]


def test_parquet_pairs_are_stored_and_read_back(tmp_path):
    pq.write_table(
        pa.table({"turns": [["one two", "three four", "five", "six seven", "eight nine"]]}), tmp_path / "a.parquet"
    )
    pairs = prepare_pairs([tmp_path / "a.parquet"], tmp_path, min_words=2)
    save_pairs(pairs, tmp_path / "pairs")
    assert {name: len(rows) for name, rows in load_pairs(tmp_path / "pairs").items()} == {
        "train": 1,
        "validation": 1,
        "test": 0,
    }
    write(tmp_path / "pairs" / "pairs.json", '{"format_version": 99}')
    with pytest.raises(ValueError, match="format 99"):
        load_pairs(tmp_path / "pairs")


def labels_by_text(split, emotions):
    return {row["text"]: [name for name, on in zip(emotions, row["labels"], strict=True) if on] for row in split}


def test_known_corpora_map_to_the_nine_emotions(tmp_path):
    write(tmp_path / "cbet.txt", "".join(f"tweet {line}\t\t{line % 9}\n" for line in range(1, 21)))
    write(tmp_path / "go" / "train.tsv", '"Sorry\t24,15\tid1\nMeh\t27\tid2\nTweet 10!\t2\tid3\n')
    write(tmp_path / "go" / "labels.txt", "admiration\n")
    write(tmp_path / "situations.csv", "text,label,split\nA noise,terrified,train\nOld days,nostalgic,train\n")
    splits, emotions = read_labelled([tmp_path])
    assert emotions == list(EMOTIONS)
    assert labels_by_text(splits["test"], emotions) == {"tweet 10": ["fear"], "tweet 20": ["joy"]}
    assert list(splits["validation"]["text"]) == ["tweet 1", "tweet 11"]
    others = {text: labels for text, labels in labels_by_text(splits["train"], emotions).items() if "tweet" not in text}
    assert others == {'"Sorry': ["guilt", "thankfulness"], "Meh": [], "A noise": ["fear"]}


def test_a_table_brings_its_own_labels(tmp_path):
    table = 'Text,Label,split\na, Stolz,train\nb,"stolz, Scham",train\nc,neutral,train\nd,scham,dev\n'
    splits, emotions = read_labelled([write(tmp_path / "own.csv", table)])
    assert labels_by_text(splits["train"], emotions) == {"a": ["stolz"], "b": ["scham", "stolz"], "c": []}
    with pytest.raises(ValueError, match="line 6: the label is empty"):
        read_labelled([write(tmp_path / "own.csv", table + "e,,train")])
