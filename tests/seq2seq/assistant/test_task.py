import io
import json
from datetime import date
from pathlib import Path

import pytest

from emotion_seq2seq.assistant.mentions import Context
from emotion_seq2seq.assistant.reading import read_turn
from emotion_seq2seq.assistant.task import load_task

TRIP, BOOKING = (Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8") for name in ("trip", "booking"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[slots.a\n", "line 1"),
        ("", "has no slot"),
        ("slots = 3", "slots must be a table"),
        (TRIP.replace('ask = "To where?"', ""), "slots.destination lacks ask"),
        (TRIP.replace("values = {", "value = {"), "unknown key 'value'"),
        (TRIP.replace("{seat}", "{seat.__class__}"), "done has {seat.__class__}"),
        (TRIP.replace("aisle = []", 'aisle = ["View"]'), "'View' names both"),
        (TRIP.replace(", aisle = []", ""), "at least two values"),
        (TRIP.replace("p_e = 0.4", "p_e = 4"), "user.p_e must be a probability"),
        (TRIP.replace("format_version = 1", "format_version = 3"), "format 3"),
        (f'read_back = "{{origin}}?"\n{TRIP}', "read_back must name the value, as {destination}"),
        (f'{TRIP}[support]\nabuse = " "', "not blank"),
        (BOOKING.replace('"number"', '"count"'), "choose from number, date, time, text"),
        (BOOKING.replace('type = "number"', ""), "either values or a type"),
        (BOOKING.replace("min = 1\n", "min = 13\n"), "slots.party.min is above its max"),
        (BOOKING.replace("max = 12", "max = nan"), "slots.party.max must be a number"),
        (BOOKING.replace("max = 90", 'max = "soon"'), "slots.date.max must be a date"),
        (BOOKING.replace('"22:00"', '"10 pm"'), "slots.time.max must be a time"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_malformed_task_gets_one_line(run, tmp_path, content, message):
    (tmp_path / "task.toml").write_text(content, encoding="utf-8")
    (line,) = run("assist", "task.toml", status=1).err.splitlines()
    assert "task.toml" in line and message in line


def test_a_format_1_file_from_windows_keeps_its_own_words(tmp_path):
    path = tmp_path / "trip.toml"
    path.write_bytes(f'{TRIP}yes = ["oui"]'.replace("\n", "\r\n").encode("utf-8-sig"))
    task = load_task(path)
    context = Context(date(2027, 3, 1), "seat", {"seat": "aisle"})
    readings = [read_turn(text, task.slots, task.lexicon, context) for text in ("oui", "yes", "basta")]
    assert [(reading.verdict, reading.quits) for reading in readings] == [(True, False), (None, False), (None, True)]


def test_the_command_explains_each_turn(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("v3\nunread\n"))
    captured = run("assist", "--json", "--explain", "--plain")
    assert [json.loads(line)["action"] for line in captured.out.splitlines()] == ["ask", "ok"]
    assert "Belief in location: v3 0.9" in captured.err and "Why: the answer is sure enough" in captured.err


def test_the_command_counts_days_from_today(run, tmp_path, monkeypatch):
    (tmp_path / "task.toml").write_text(BOOKING, encoding="utf-8")
    monkeypatch.setattr("sys.stdin", io.StringIO("tomorrow\n"))
    captured = run("assist", "task.toml", "--json", "--plain", "--today", "2030-12-31")
    assert list(json.loads(captured.out.splitlines()[-1])["belief"]["date"]) == ["2031-01-01"]
