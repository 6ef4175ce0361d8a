import json
from pathlib import Path

import pytest

from emotion_seq2seq.corpora.stored import SCHEMA, load_pairs, save_pairs

FORMAT_1 = Path(__file__).parent / "pairs-format-1"  # as version 0.1.0 wrote it


@pytest.fixture
def by_reply(save, examples):
    return lambda name, content: {row["reply"]: row for row in examples(save(name, content))}


def test_history_is_the_eight_turns_before_the_message(by_reply):
    pairs = by_reply("a.txt", "\n".join("ABCDEFGHIJKL"))
    assert pairs["B"]["history"] == []
    assert pairs["D"]["history"] == ["A", "B"]
    assert pairs["L"]["history"] == list("CDEFGHIJ")
    assert {(pair["persona"], pair["fitting"]) for pair in pairs.values()} == {("", True)}


def test_a_chats_emotion_labels_its_last_answer_alone(by_reply):
    roles = ["system", "user", "assistant", "user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, "PABCDE", strict=True)]
    (pair,) = by_reply("a.jsonl", json.dumps({"messages": messages, "emotion": "joy"})).values()
    assert [pair[name] for name in ("persona", "history", "message", "reply")] == ["P", ["A", "B"], "C", "D"]
    assert pair["emotion"] == "joy"


def test_a_wide_table_gives_a_pair_for_each_filled_cell(by_reply):
    rows = [f'"Box {row}" came.\tjoy\tYay {row}\t\tOh {row}' for row in range(200)]
    pairs = by_reply("a.tsv", "\n".join(["message\tfitting\tjoy\tfear\tnon-emotion", *rows]))
    assert len(pairs) == 400
    assert [pairs["Yay 7"][name] for name in ("message", "emotion", "fitting")] == ['"Box 7" came.', "joy", True]
    assert [pairs["Oh 7"][name] for name in ("emotion", "fitting")] == ["non-emotion", False]
    assert all(pairs[f"Yay {row}"]["split"] == pairs[f"Oh {row}"]["split"] for row in range(200))


def test_a_folder_of_format_1_opens_with_empty_context(tmp_path):
    save_pairs(load_pairs(FORMAT_1), tmp_path / "again")
    for pairs in (load_pairs(FORMAT_1), load_pairs(tmp_path / "again")):
        assert [rows.column_names for rows in pairs.values()] == [SCHEMA.names] * 3
        assert list(pairs["train"][1].values()) == ["Who won?", "We did!", "joy", "tiny", [], "", True]


def test_a_row_that_is_a_pair_may_bring_its_context(save, examples):
    row = {"message": "C", "reply": "D", "history": ["A", "B"], "persona": "Be kind.", "fitting": False}
    (pair,) = examples(save("a.jsonl", [row]))
    assert row.items() <= pair.items()
