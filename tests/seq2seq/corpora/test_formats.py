import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from itertools import pairwise

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq.corpora.files import ReadOptions
from emotion_seq2seq.corpora.labelled import read_labelled
from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.emotions import EMOTIONS

TALKS = [["NA", "007", "Null."], ["Is it you?", "It is."]]
PAIRS = sorted(pair for turns in TALKS for pair in pairwise(turns))
LINES = "\n\n".join(map("\n".join, TALKS))
TURNS = st.lists(
    st.lists(st.from_regex("[A-Z][a-zé]{1,4}", fullmatch=True), min_size=2, max_size=4), min_size=1, max_size=4
)


def chat(turns):
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(turns)]
    return [{"role": "system", "content": "Be kind."}, *messages]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo(name)).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def subtitles(talks, mark=","):
    times = [
        (f"00:{scene:02}:{index:02}{mark}000", text)
        for scene, turns in enumerate(talks)
        for index, text in enumerate(turns)
    ]
    return "".join(
        f"{number}\n{time} --> {time[:-3]}900\n<i>{text}</i>\n\n" for number, (time, text) in enumerate(times, 1)
    )


def cornell(talks):
    lines = [
        f"L{a}{b} +++$+++ u0 +++$+++ m0 +++$+++ A +++$+++ {text}"
        for a, turns in enumerate(talks)
        for b, text in enumerate(turns)
    ]
    lists = [
        f"u0 +++$+++ u1 +++$+++ m0 +++$+++ {[f'L{a}{b}' for b in range(len(turns))]}" for a, turns in enumerate(talks)
    ]
    texts = {
        "movie_lines.txt": lines[::-1],
        "movie_conversations.txt": lists,
        "movie_titles_metadata.txt": ["m0", "m1"],
    }
    return {name: "\n".join(rows).encode("iso-8859-1") for name, rows in texts.items()}


def opus(talks):
    ids = [
        f"en/{film}.xml.gz\tfr/{film}.xml.gz\t{index}\t{index}"
        for film, turns in enumerate(talks)
        for index in range(len(turns))
    ]
    return {
        "OpenSubtitles.en-fr.en": "\n".join(text for turns in talks for text in turns),
        "OpenSubtitles.en-fr.ids": "\n".join(ids),
    }


def word_ids(talks, name="t_given_s_train.txt", direction=1):
    words = ["UNknown", "", *{text: 0 for turns in talks for text in turns}]
    lines = [
        "|".join(str(words.index(text) + 1) for text in pair[::direction])
        for turns in talks
        for pair in pairwise(turns)
    ]
    return {"movie_25000": "\n".join(words), name: "\n".join(lines)}


def turn_rows(talks):
    rows = sorted((index, number, text) for number, turns in enumerate(talks) for index, text in enumerate(turns))
    return {"log.csv": "Dialogue_ID,Text\n" + "".join(f"{number},{text}\n" for _, number, text in rows)}


LAYOUTS = {
    "turn lists": lambda talks: {"a.json": json.dumps(talks, indent=1)},
    "lists by split": lambda talks: {"a.json": json.dumps({"train": [{"dialog": turns} for turns in talks]})},
    "lines of JSON": lambda talks: {"a.json": "\n".join(json.dumps({"turns": turns}) for turns in talks)},
    "chat": lambda talks: {"a.jsonl": "\n".join(json.dumps({"messages": chat(turns)}) for turns in talks)},
    "pairs": lambda talks: {
        "a.json": json.dumps([{"Prompt": a, "response": b} for turns in talks for a, b in pairwise(turns)])
    },
    "lists in cells": lambda talks: {"a.tsv": "turns\n" + "\n".join(map(repr, talks))},
    "interleaved turns": turn_rows,
    "subrip": lambda talks: {"a.srt": subtitles(talks).replace("\n", "\r\n").encode("utf-8-sig")},
    "webvtt": lambda talks: {"a.vtt": "WEBVTT\n\n" + subtitles(talks, ".").replace("\n\n", "\n\nNOTE unspoken\n\n")},
    "opus": opus,
    "opus xml": lambda talks: {
        f"{n}.xml": f"<document><s>{'</s><s>'.join(turns)}</s></document>" for n, turns in enumerate(talks)
    },
    "word ids": word_ids,
    "reversed word ids": lambda talks: word_ids(talks, "s_given_t_train.txt", -1),
    "cornell": cornell,
    "dailydialog": lambda talks: {
        "d.zip": zipped(
            {
                "train.zip": zipped(
                    {"train/dialogues_train.txt": "".join(" __eou__ ".join([*turns, "\n"]) for turns in talks)}
                )
            }
        )
    },
}


def prepared(folder, files, **options):
    for name, content in files.items():
        (folder / "in").mkdir(exist_ok=True)
        (folder / "in" / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    splits = prepare_pairs([folder / "in"], folder, options=ReadOptions(both_sides=True, **options))
    return [row for rows in splits.values() for row in rows]


def pairs_of(rows):
    return sorted((row["message"], row["reply"]) for row in rows)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_pairs(tmp_path, layout):
    assert pairs_of(prepared(tmp_path, layout(TALKS) | {"README.txt": "Read me\nfirst", "._a.txt": b"\xff"})) == PAIRS


@given(talks=TURNS, layout=st.sampled_from(list(LAYOUTS)))
def test_no_pair_is_lost_or_crosses_a_boundary(tmp_path_factory, talks, layout):
    found = pairs_of(prepared(tmp_path_factory.mktemp("any"), LAYOUTS[layout](talks)))
    assert found == sorted({pair for turns in talks for pair in pairwise(turns)})


@given(layout=st.sampled_from(list(LAYOUTS)), data=st.data())
def test_a_damaged_file_loads_or_gets_our_own_error(tmp_path_factory, layout, data):
    files = LAYOUTS[layout](TALKS)
    name = data.draw(st.sampled_from(sorted(files)))
    content = files[name] if isinstance(files[name], bytes) else files[name].encode()
    place, junk = (
        data.draw(st.integers(0, len(content))),
        data.draw(st.sampled_from([b"", b'"', b"[", b"\n", b"\xff", b"9"])),
    )
    try:
        assert prepared(tmp_path_factory.mktemp("cut"), files | {name: content[:place] + junk + content[place + 5 :]})
    except ValueError as error:
        assert "/in" in str(error) or "no usable" in str(error)


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt.gz": gzip.compress(LINES.encode())},
        {"a.txt.bz2": bz2.compress(LINES.encode())},
        {"a.txt.xz": lzma.compress(LINES.encode())},
        {"a.zip": zipped({"x/a.txt": LINES, "__MACOSX/x/._a.txt": "a\nb"})},
        {"a.tgz": tarred("x/a.txt", LINES.encode())},
    ],
    ids=lambda files: next(iter(files)),
)
def test_compressed_files_are_read_and_cut_ones_refused(tmp_path, files):
    assert pairs_of(prepared(tmp_path, files)) == PAIRS
    with pytest.raises(ValueError, match="damaged or cut short"):
        prepared(tmp_path, {name: content[: len(content) // 2] for name, content in files.items()})


def test_long_conversations_lose_no_pair(tmp_path):
    talks = [[f"Line {talk}x{line}" for line in range(1100)] for talk in range(2)]
    found = pairs_of(prepared(tmp_path, {"a.txt": "\n\n".join(map("\n".join, talks))}))
    assert found == sorted(pair for turns in talks for pair in pairwise(turns))


def test_subtitles_join_sentences_and_part_speakers(tmp_path):
    cues = ["I think that", "we are lost.", "[thunder]", "- Are we?\n- Yes,\nquite."]
    assert pairs_of(prepared(tmp_path, {"a.srt": subtitles([cues])})) == [
        ("Are we?", "Yes, quite."),
        ("I think that we are lost.", "Are we?"),
    ]


def test_the_two_emotion_corpora_are_read_as_distributed(tmp_path):
    empathetic = (
        'conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\nc1,1,sad,p,1,"Oh_comma_ you,5,\n'
    )
    files = {
        "train.csv": f"{empathetic}c1,2,sad,p,2,And you,5,,extra|cells\nc2,1,sad,p,1,Alone,5,\n",
        "dialogues_test.txt": "Thank you . __eou__ Great ! __eou__ Fine . __eou__\n",
        "dialogues_emotion_test.txt": "0 4 0 \n",
        "dialogues_act_test.txt": "1 1 1\n2 2 2\n",
    }
    assert [tuple(row.values())[:4] for row in prepared(tmp_path, files)] == [
        ('"Oh, you', "And you", None, "empatheticdialogues"),
        ("Thank you.", "Great!", "joy", "dailydialog"),
        ("Great!", "Fine.", "non-emotion", "dailydialog"),
    ]


def test_a_spreadsheets_export_reads_as_a_clean_file(tmp_path):
    export = '\ufeffMessages\r\n;;\r\n"Message";Reply;Emotion\r\n"Are you\r\nthere?";null; Joy\r\n;;\r\nNA;007;JOY \r\n'
    rows = prepared(tmp_path, {"a.csv": export})
    assert sorted(tuple(row.values())[:3] for row in rows) == [("Are you there?", "Null", "joy"), ("NA", "007", "joy")]


@pytest.mark.parametrize(
    ("name", "content", "message", "options"),
    [
        ("a.csv", "message,reply\nOù ?,Là !".encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        ("a.csv", "message\treply\nOù ?\tLà !".encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (
            "a.csv",
            "prompt,question,answer\nx,Où ?,Là !",
            "could be prompt or question",
            {"columns": {"message": "Question"}},
        ),
        ("a.csv", "Où ?;Là !", "number them", {"columns": {"message": "1", "reply": "2"}}),
        ("a.txt", "Là !\tOù ?", "tab in every line", {"columns": {"message": "2", "reply": "1"}}),
        ("a.jsonl", '{"q": "Où ?", "r": "Là !"}', "--columns", {"columns": {"message": "q", "reply": "r"}}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_reads_it(tmp_path, name, content, message, options):
    with pytest.raises(ValueError, match=message):
        prepared(tmp_path, {name: content})
    assert pairs_of(prepared(tmp_path, {name: content}, **options)) == [("Où ?", "Là !")]


def test_a_data_set_brings_its_splits_and_label_names(tmp_path, monkeypatch):
    features = {
        "dialog": datasets.List(datasets.Value("string")),
        "emotion": datasets.List(datasets.ClassLabel(names=["no emotion", "Stolz"])),
    }
    rows = [
        datasets.Dataset.from_dict({"dialog": [turns], "emotion": [[0, 1]]}, datasets.Features(features))
        for turns in (["A", "B"], ["C", "D"])
    ]
    data_set, calls = datasets.DatasetDict(train=rows[0], test=rows[1]), []
    data_set.save_to_disk(tmp_path / "chats")
    for name, split in data_set.items():
        split.to_parquet(tmp_path / "parquet" / "chats" / f"{name}-00000-of-00001.parquet")
    monkeypatch.setattr(datasets, "load_dataset", lambda *names, **options: calls.append((names, options)) or data_set)
    sources = {tmp_path / "chats": "chats", tmp_path / "parquet": "corpus", "lab/chats:small@v2": "chats"}
    for corpus, source in sources.items():
        assert prepare_pairs([corpus], tmp_path)["test"].to_list() == [
            {
                "message": "C",
                "reply": "D",
                "emotion": "stolz",
                "source": source,
                "history": [],
                "persona": "",
                "fitting": True,
            }
        ]
    assert calls == [(("lab/chats", "small"), {"revision": "v2"})]


def test_the_whole_of_cbet_has_a_column_for_each_emotion(tmp_path):
    flags = "\n".join(
        f"{index},tweet {index}," + ",".join(str(int(index in (place, place + 1))) for place in range(9))
        for index in range(9)
    )
    (tmp_path / "CBET.csv").write_text(f"id,text,{','.join(EMOTIONS[::-1])}\n{flags}")
    splits, emotions = read_labelled([tmp_path / "CBET.csv"], unsplit="test")
    assert emotions == list(EMOTIONS) and splits["test"][1]["labels"] == [0] * 7 + [1, 1]
