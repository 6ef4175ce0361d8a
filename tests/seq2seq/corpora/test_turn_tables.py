import json
import zipfile
from xml.sax.saxutils import escape

import datasets
import pytest

THREE = {"One. > Two.", "Two. > Three."}
APART = {"One. > Two.", "Red. > Blue."}


def chat(*turns):
    return [{"role": role, "content": text} for role, text in turns]


def spoken(*texts):
    return [{"speaker": "AB"[index % 2], "text": text} for index, text in enumerate(texts)]


@pytest.mark.parametrize(
    "table",
    [
        "Conversation ID,Turn,Text\n7,1E+01,Three.\n7,2,One.\n7,9,Two.",
        "author,date,content\na,2020-01-03,Three.\nb,2020-01-02,Two.\na,2020-01-01,One.",
        "author,date,content\na,01/02/2020 09:00,Three.\nb,31/01/2020 10:00,Two.\na,31/01/2020 10:00,One.",
        "author,date,time,content\nb,1/2/20,1:00 PM,Two.\na,1/2/20,9:00 AM,One.\na,1/2/20,2:00 PM,Three.",
        "author,time,content\na,23:58,One.\nb,23:59,Two.\na,00:01,Three.",
        "utterance_id,timestamp,speaker,text\nx,30,a,Three.\ny,4,a,One.\nz,5,b,Two.",
        "id,parent_id,body\n3,2.0,Three.\n1,,One.\n2,1.0,Two.",
        "character,dialogue\nAnn,One.\nBo,Two.\nAnn,Three.",
        "dialogue_id,turn_id,speaker,text\n1,0,USER,One.\n1,0,SYSTEM,Two.\n1,1,USER,Three.",
        "conversation_id,text,joy,fear\n1,One.,0.1,0\n1,Two.,1,0\n1,Three.,0,0",
    ],
)
def test_turns_follow_their_numbers_times_and_links(pairs, table):
    assert pairs("a.csv", table) == THREE


@pytest.mark.parametrize(
    "table",
    [
        "episode,scene_id,text\n1,1,One.\n1,1,Two.\n2,1,Red.\n2,1,Blue.",
        "turn,text\n0,One.\n1,Two.\n0,Red.\n1,Blue.",
        "conversation,speaker,text\n1,a,One.\n2,a,Red.\n1,b,Two.\n2,b,Blue.",
        "split,dialogue_id,text\ntrain,1,One.\ntrain,1,Two.\ntest,1,Red.\ntest,1,Blue.",
        "user,text,response\nu1,One.,Two.\nu2,Red.,Blue.",
        "text,user,assistant\nall,One.,Two.\nall,Red.,Blue.",
        "source,prompt,answer\nweb,One.,Two.\nweb,Red.,Blue.",
    ],
)
def test_no_pair_joins_two_conversations_or_takes_an_id(pairs, table):
    assert pairs("a.csv", table) == APART


@pytest.mark.parametrize(
    ("table", "cause", "columns"),
    [
        ("call_id,role,text\n1,a,One.\n1,b,Two.\n2,a,Red.\n2,b,Blue.", "=call_id", {"conversation_id": "call_id"}),
        (
            "day,chat_id,turn,text\nx,1,2,Two.\nx,1,1,One.\ny,1,2,Blue.\ny,1,1,Red.",
            r"conversation_id=A\+B",
            {"conversation_id": "Day+chat_id"},
        ),
        ("user,post,response\nu1,One.,Two.\nu2,Red.,Blue.", "--columns message=post", {"message": "post"}),
        ("chat_id,user_id,text\n1,u,One.\n1,u,Two.\n2,v,Red.\n2,v,Blue.", "no usable", {"speaker": "-"}),
        (
            "chat_id,date,text\n1,2/3/20,One.\n1,3/1/20,Two.\n1,1/2/20,\n2,1/1/20,Red.\n2,1/1/20,Blue.",
            "day or the month first.*order=-",
            {"order": "-"},
        ),
    ],
)
def test_a_doubtful_table_is_refused_until_an_option_settles_it(pairs, table, cause, columns):
    with pytest.raises(ValueError, match=cause):
        pairs("a.csv", table)
    assert pairs("a.csv", table, columns=columns) == APART


def test_a_mistyped_role_or_column_is_refused(pairs):
    with pytest.raises(ValueError, match=r"no role 'speeker'.* speaker"):
        pairs("a.csv", "message,reply\nA,B", columns={"speeker": "message"})
    with pytest.raises(ValueError, match="no column 'mood'"):
        pairs("a.jsonl", [spoken("A", "B")], columns={"emotion": "mood"})


def test_one_speakers_run_is_one_turn_with_its_first_emotion(save, examples):
    table = "speaker,text,emotion\nAl,Hi.,sad\nBo,Oh.,neutral\nBo,Good!,Happy\nBo,Or not.,fear"
    (row,) = examples(save("a.csv", table))
    assert (row["message"], row["reply"], row["emotion"]) == ("Hi.", "Oh. Good! Or not.", "joy")


def test_missing_labels_are_none_and_synonyms_canonical(save, examples):
    labels = ["#N/A", "NaN", "null", "None", "Neutral", "Grateful.", "pride"]
    rows = examples(save("a.csv", "message,reply,label\n" + "\n".join(f"{n},B,{x}" for n, x in enumerate(labels))))
    assert [row["emotion"] for row in rows] == [None] * 3 + ["non-emotion"] * 2 + ["thankfulness", "pride"]


def test_links_make_a_tree_in_which_nobody_answers_themselves(save, examples, log):
    links = [("a", None, "x"), ("b", "a", "y"), ("c", "a", "z"), ("d", "b", "y"), ("e", "d", "x"), ("f", "a", "x")]
    links += [("g", "h", "x"), ("h", "g", "y")]
    rows = [{"id": name, "reply-to": parent, "speaker": who, "text": name.upper()} for name, parent, who in links]
    found = [(row["history"], row["message"], row["reply"]) for row in examples(save("a.jsonl", rows[::-1]))]
    assert found == [([], "A", "B D"), ([], "A", "C"), (["A"], "B D", "E")]
    assert "2 turns whose links go round in a circle" in log.text


def test_a_groups_system_notices_are_no_turns(pairs):
    turns = chat(("Zoë", "One."), ("system", "Al joined."), ("Al", "Two."), ("Zoë", "Three"), ("ZOE\u0308", "more."))
    assert pairs("a.jsonl", [turns]) == {"One. > Two.", "Two. > Three more."}


def test_only_an_assistants_turns_are_replies_unless_both_sides_are_asked_for(pairs):
    turns = [("system", "Be brief."), ("user", "One."), ("assistant", None), ("tool", "42"), ("assistant", "Two.")]
    rows = [{"messages": chat(*turns, ("user", "Three."))}]
    assert pairs("a.jsonl", rows) == {"One. > Two."}
    assert pairs("a.jsonl", rows, both_sides=True) == THREE


@pytest.mark.parametrize(
    "content",
    [
        {"c_1": {"meta": {"by": "x"}, "content": spoken("One.", "Two.")}, "c_2": {"content": spoken("Red.", "Blue.")}},
        {"1": ["One.", "Two."], "2": ["Red.", "Blue."]},
        {"acts": [{"name": "I", "scenes": [{"lines": spoken("One.", "Two.")}, {"lines": spoken("Red.", "Blue.")}]}]},
        {"conversations": [["One.", "Two."], ["Red.", "Blue."]]},
        {"conversations": [{"messages": spoken("One.", "Two.")}, {"messages": spoken("Red.", "Blue.")}]},
        [{"turns": {"speaker": [0, 1], "utterance": texts}} for texts in (["One.", "Two."], ["Red.", "Blue."])],
        [{"speakers": list("abb"), "utterances": texts} for texts in (["One.", "Two.", ""], ["Red.", "Blue.", ""])],
        [
            {"prompt": chat(("user", a)), "completion": chat(("assistant", b))}
            for a, b in (("One.", "Two."), ("Red.", "Blue."))
        ],
    ],
)
def test_conversations_are_found_at_any_depth_of_json(pairs, content):
    assert pairs("a.json", content) == APART


def test_a_turn_may_be_a_list_of_caption_lines(pairs):
    turns = [{"Names": ["A"], "Utterances": ["Up", "here."]}, {"Names": ["B", "C"], "Utterances": ["Where?"]}]
    assert pairs("a.json", {"Turns": turns}) == {"Up here. > Where?"}


def test_a_messenger_export_is_turned_round_and_repaired(pairs):
    texts = ["Voilà 🙂".encode().decode("latin-1"), "What\x92s that?"]
    messages = [{"sender_name": text[0], "timestamp_ms": 9 - n, "content": text} for n, text in enumerate(texts)]
    photo = {"sender_name": "W", "timestamp_ms": 1, "photos": [{"uri": "a.jpg"}]}
    assert pairs("a.json", {"participants": [{"name": "V"}], "messages": [*messages, photo]}) == {
        "What's that? > Voilà 🙂"
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", [{"chosen": spoken("A", "B"), "rejected": spoken("A", "C")}], "--columns turns=chosen"),
        ("a.json", {"data": [{"text": "A", "label": "joy"}, {"text": "B", "label": "joy"}]}, "expected the columns"),
        ("a.jsonl", [{"turns": [["Al", "Hi"], ["Bo", "Ho"]]}], "expected a text"),
        ("a.jsonl", [{"turns": [{"role": "a", "said": "Hi"}]}], "Found role, said"),
        ("a.csv", "text,joy,fear\nHi,1,0", "train-tagger"),
        ("a.tsv", "message\tfitting\tjoy\tfear\nHi\tjyo\tA\tB", "line 2: fitting is 'jyo'"),
    ],
)
def test_what_only_looks_like_dialogue_is_refused(pairs, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        pairs(name, content)


@pytest.mark.parametrize("depth", [300, 900, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}"), ('{"turns":[', "]}")])
def test_deep_nesting_gets_our_own_error(pairs, opening, closing, depth):
    nested = f"{opening * depth}1{closing * depth}"
    for name, content in (("a.json", nested), ("a.jsonl", f'{{"message": "A", "reply": {nested}}}')):
        with pytest.raises(ValueError, match=r"a\.json|no usable"):
            pairs(name, content)


def test_an_open_quotation_mark_in_a_tsv_file_swallows_no_lines(pairs):
    assert pairs("a.tsv", 'message\treply\n"One\tA\nTwo\tB\nThree"\tC') == {'"One > A', "Two > B", 'Three" > C'}
    assert pairs("a.tsv", 'id\tmessage\treply\n1\t"One\nmore"\tA') == {"One more > A"}


@pytest.mark.skipif(not hasattr(datasets, "Json"), reason="older releases have no such feature")
def test_messages_that_datasets_stores_as_json_are_decoded(tmp_path, examples):
    messages = chat(("system", "Be brief."), ("user", "One."), ("assistant", "Two."))
    messages[2]["weight"] = 1
    features = datasets.Features(messages=datasets.List(datasets.Json()))
    rows = datasets.Dataset.from_dict({"messages": [list(map(json.dumps, messages))]}, features)
    rows.save_to_disk(tmp_path / "in" / "saved")
    rows.to_parquet(tmp_path / "a.parquet")
    for corpus in ("in", "a.parquet"):
        (row,) = examples(tmp_path / corpus)
        assert (row["persona"], row["message"], row["reply"]) == ("Be brief.", "One.", "Two.")


def write_workbook(path, sheets):
    def cell(value):
        is_text = isinstance(value, str)
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    root = f'<Relationship Id="b" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr(
            "_rels/.rels",
            f"<Relationships>{root}</Relationships>",
        )
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        links = "".join(
            f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    return path


def test_a_workbook_gives_every_sheet_that_has_a_header(tmp_path, examples, save, log):
    sheets = {
        "Notes": [["Text"], ["Kept since May"]],
        "Chats": [["Our chats"], ["Message", "Reply"], ["Age?", 7], ["Code?", "007"]],
        "Test": [["reply", "message"], ["Late.", "When?"]],
    }
    rows = examples(write_workbook(tmp_path / "a.xlsx", sheets))
    assert [row["reply"] for row in rows] == ["7", "007", "Late."]
    assert rows[2]["split"] == "test"
    assert "sheet Notes" in log.text
    with pytest.raises(ValueError, match="not a readable workbook"):
        examples(save("b.xlsx", "message,reply"))
