import io
import sys

import pytest

from emotion_seq2seq.cli import build_parser
from emotion_seq2seq.cli.texts import text_batches
from emotion_seq2seq.corpora.files import ReadOptions
from emotion_seq2seq.corpora.labelled import read_labelled

NUMBERED = {"text": "1", "label": "2"}


def labels(path, emotions=None, **columns):
    splits, emotions = read_labelled([path], emotions, unsplit="test", options=ReadOptions(columns=columns))
    return {
        row["text"]: [name for name, on in zip(emotions, row["labels"], strict=True) if on] for row in splits["test"]
    }


def messages(*arguments, **keywords):
    options = build_parser().parse_args(["reply", "--input", *map(str, arguments)])
    return [message for batch in text_batches(options, **keywords) for message in batch]


def test_every_column_of_flags_is_a_label(save):
    table = (
        "id\ttweet\tjoy\thope\tneutral\tis_reply\tlikes\n0\tA\t0\t1\t0\t1\t7\n1\tB\t1\t1\t0\t0\t1\n1\tC\t0\t0\t1\t0\t0"
    )
    assert labels(save("a.txt", table)) == {"A": ["hope"], "B": ["hope", "joy"], "C": []}


def test_synonyms_are_canonical_unless_a_tagger_has_them_as_its_own(save):
    path = save("a.csv", "text,label\nA,Happy\nB,joy\nC,none")
    assert labels(path) == {"A": ["joy"], "B": ["joy"], "C": []}
    assert labels(path, ["happy", "sad"]) == {"A": ["happy"], "B": ["happy"], "C": []}
    assert labels(path, ["happy", "joy"]) == {"A": ["happy"], "B": ["joy"], "C": []}


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        ("a.txt", "oh, no;fear\nwell, yes;joy", {"oh, no": ["fear"], "well, yes": ["joy"]}),
        ("a.tsv", "Fine\t2\tforum\nGrim\t14\tforum", {"Fine": ["2"], "Grim": ["14"]}),
    ],
)
def test_a_file_without_a_header_is_read_by_the_advised_numbers(save, name, content, found):
    with pytest.raises(ValueError, match="--columns text=1,label=2"):
        labels(save(name, content))
    assert labels(save(name, content), **NUMBERED) == found


def test_goemotions_is_known_by_its_ids_in_any_folder(save):
    splits, _ = read_labelled([save("alice/test.tsv", "Wow\t26\teab12cd\nHm\t27\tedxyzqq")])
    assert [(row["source"], sum(row["labels"])) for row in splits["test"]] == [("goemotions", 1), ("goemotions", 0)]


def test_a_few_rows_with_a_stray_delimiter_are_dropped_and_counted(save, log):
    assert labels(save("a.csv", "label|text|n|\njoy|A|1|\nfear|B|b|1|\nanger|C|1|")) == {"A": ["joy"], "C": ["anger"]}
    assert "line 3" in log.text and "Dropped 1 of 3 rows" in log.text
    with pytest.raises(ValueError, match="line 2: more cells"):
        labels(save("a.csv", "text,label\nOh, no,fear"))


def test_every_row_of_a_table_is_a_message(save):
    assert messages(save("a.csv", 'text\nOh, hi\n\n""\ntext\nBye\n\n')) == ["Oh, hi", "", "", "text", "Bye"]
    assert messages(save("a.csv", "My texts\nid,text\n1,Hi\n,\n3,Bye")) == ["Hi", "", "Bye"]


def test_a_text_that_reads_like_a_header_hides_no_rows(save):
    path = save("a.csv", "Hello\nText\nBye")
    with pytest.raises(ValueError, match="--columns text=1"):
        messages(path)
    assert messages(path, "--columns", "text=1") == ["Hello", "Text", "Bye"]


def test_columns_make_a_table_of_a_text_file_or_standard_input(save, monkeypatch):
    content = "n\tNote\r\n1\tÇa va\r\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in (save("a.txt", content), "-"):
        assert messages(source, "--encoding", "utf-16", "--columns", "text=note") == ["Ça va"]


def test_chat_messages_are_read_only_on_request(save):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    path = save("a.jsonl", [{"messages": chat}, {"text": "Alone"}])
    assert messages(path, conversations=True) == [chat, "Alone"]
    with pytest.raises(ValueError, match="no column message or text"):
        messages(path)
    with pytest.raises(ValueError, match="line 1: each of the messages"):
        messages(save("a.jsonl", [{"messages": ["Hi"]}]), conversations=True)
