import csv
import gzip
import json
import os
import subprocess
import sys
import threading

import pytest

TEXTS = ["=1+1", "", '@home, "quoted"', "Ça va ? 🙂", "NA"]


@pytest.mark.parametrize("command", [["reply", "--emotion", "auto"], ["tag"]])
def test_csv_keeps_rows_in_line_and_formulas_as_text(run, tmp_path, command):
    (tmp_path / "in.txt.gz").write_bytes(gzip.compress("\n".join(TEXTS).encode()))
    run(*command, "--input", "in.txt.gz", "--out", "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert [row[0] for row in rows] == ["'=1+1", "", '\'@home, "quoted"', *TEXTS[3:]]
    assert header[1] == "emotion" and rows[1][1] == "non-emotion" and {len(row) for row in rows} == {len(header)}
    for target in ("out.csv", "in.txt.gz"):
        assert "already exists" in run(*command, "--input", "in.txt.gz", "--out", target, status=1).err


def test_a_tables_column_is_answered_as_lines_are(run, tmp_path, reply):
    (tmp_path / "in.csv").write_text('id;Message\n1;"Hello;\nyou"\n2;\n3;007\n')
    rows = [
        json.loads(line) for line in run("reply", "--input", "in.csv", "--emotion", "joy", "--json").out.splitlines()
    ]
    assert [row["reply"] for row in rows] == [
        one["generated_text"] for (one,) in reply(["Hello; you", "", "007"], emotion="joy")
    ]
    assert rows[1]["reply"] == ""


def test_a_long_message_is_cut_and_the_user_is_told(run, reply):
    captured = run("reply", "word " * 1000, "--emotion", "joy", "--json")
    assert captured.err.count("last 64 tokens") == 1 and json.loads(captured.out)["truncated"]
    assert "truncated" not in reply("word " * 10, emotion="joy")[0]


def test_a_message_past_the_limit_is_refused(run):
    assert "may have 20,000 characters" in run("reply", "word " * 100_000, status=1).err


def test_standard_input_is_answered_before_it_ends():
    command = [sys.executable, "-m", "emotion_seq2seq", "tag", "--input", "-"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=buffered, text=True) as process:
        deadline = threading.Timer(120, process.kill)  # or an answer that is held back would hang the test
        deadline.daemon = True
        deadline.start()
        for text, emotion in (("Thank you!", "thankfulness"), ("I am scared.", "fear")):
            print(text, file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(emotion)
        deadline.cancel()
    assert process.returncode == 0
