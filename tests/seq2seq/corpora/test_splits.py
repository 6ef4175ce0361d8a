import json
import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emotion_seq2seq.corpora.files import local_file
from emotion_seq2seq.corpora.labelled import read_labelled
from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.corpora.splits import fingerprint, fingerprints

SEEDS = st.integers(0, 2**32)


def talks(seed, name, count=300):
    generator = random.Random(seed)
    return [[f"{name}{generator.getrandbits(40)}" for _ in range(generator.randint(2, 4))] for _ in range(count)]


def written(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def placed(*paths, **options):
    splits = prepare_pairs(paths, paths[0].parent, **options)
    return {(row["message"], row["reply"]): name for name, rows in splits.items() for row in rows.to_list()}


@settings(max_examples=15)
@given(seed=SEEDS)
def test_a_conversations_split_depends_on_nothing_else(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("splits")
    own = talks(seed, "A")
    first = written(folder / "a.jsonl", own)
    second = written(folder / "b.jsonl", talks(seed, "B"))
    alone = placed(first)
    assert all(len({alone[pair] for pair in pairwise(turns)}) == 1 for turns in own)
    assert alone.items() <= placed(second, first, seed=seed).items()
    rows = [{"chat_id": n, "text": text} for n, turns in enumerate(own[::-1]) for text in turns]
    assert placed(written(folder / "other.jsonl", rows)) == alone


@given(
    files=st.lists(
        st.lists(st.lists(st.sampled_from(["A", "a!", "B", "C", "D"]), min_size=2), min_size=1), min_size=2, max_size=3
    )
)
def test_the_order_of_files_changes_nothing_even_in_a_tiny_corpus_full_of_copies(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("order")
    paths = [written(folder / f"{number}.jsonl", rows) for number, rows in enumerate(files)]
    assert placed(*paths) == placed(*paths[::-1])


def test_splits_have_their_shares_and_history_stays_within_one(save, examples):
    rows = examples(save("film.txt", "\n".join(f"Line {number}" for number in range(20_001))))
    sizes = Counter(row["split"] for row in rows)
    assert 100 < sizes["test"] < 800 and 500 < sizes["validation"] < 1600
    splits = {row["message"]: row["split"] for row in rows}
    assert {(row["split"], splits[text]) for row in rows for text in row["history"]} == {(name, name) for name in sizes}


def test_borrowed_validation_takes_whole_conversations(tmp_path):
    own = talks(1, "A", 100)
    found = placed(written(tmp_path / "train.jsonl", own))
    assert all(len({found[pair] for pair in pairwise(turns)}) == 1 for turns in own)
    assert 0.04 < Counter(found.values())["validation"] / len(found) < 0.08


@settings(max_examples=10)
@given(seed=SEEDS)
def test_a_labelled_texts_split_depends_on_nothing_else(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("labelled")
    first, second = (
        written(folder / f"{name}.jsonl", [{"text": turns[0], "label": "joy"} for turns in talks(seed, name)])
        for name in "AB"
    )
    alone = set(read_labelled([first])[0]["validation"]["text"])
    together = read_labelled([second, first], seed=seed)[0]["validation"]["text"]
    assert 10 < len(alone) < 60
    assert alone == {text for text in together if text.startswith("A")}


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("test_turns.csv", "test"),
        ("chats.DEV.csv.gz", "validation"),
        ("chatsTrain2.json", "train"),
        ("testset.tsv", "test"),
        ("dev-test.csv", "test"),
        ("latest_contest.csv", None),
        ("train_and_test.csv", None),
        ("dev/chats.csv", None),
    ],
)
def test_a_word_of_a_files_name_sets_its_split(save, name, split):
    assert local_file(save(name, "")).split == split


def test_folders_are_splits_beside_a_train_folder(save, examples, tmp_path):
    for folder in ("train", "dev", "test"):
        save(f"in/{folder}/part_1.txt", f"{folder}\nYes")
    assert [row["split"] for row in examples(tmp_path / "in")] == ["validation", "test", "train"]


def test_fingerprints_are_fixed_and_shared_by_duplicates_only(save, tmp_path):
    assert fingerprint("Can 't you stay ?", "no") == fingerprint("Can’t you stay?", "No.") == 8289800467812409155
    texts = ["Ok :)", "Ok :(", "Ok", "$1.50", "$150", "150", "-150", "?", "!"]
    assert len(set(map(fingerprint, texts))) == len(texts)
    assert fingerprint("a b", "c") != fingerprint("a", "b c")
    pairs = prepare_pairs([save("train.txt", "Hi\nHo")], tmp_path)
    assert fingerprints(pairs["train"]).tolist() == [fingerprint("Hi", "Ho")]
    assert fingerprints(pairs["test"]).tolist() == []
    labelled, _ = read_labelled([save("a.csv", "text,label\nHi,joy")], unsplit="test")
    assert fingerprints(labelled["test"]).tolist() == [fingerprint("Hi")]
