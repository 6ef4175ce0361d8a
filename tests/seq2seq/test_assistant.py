import io
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq import Assistant
from emotion_seq2seq.assistant.reading import read_turn
from emotion_seq2seq.assistant.task import load_task

TRIP = """
done = "Booked: {origin} to {destination}, {seat}."
[slots.origin]
ask = "From where?"
values = ["New York", "York", "Zürich"]
[slots.destination]
ask = "To where?"
values = ["New York", "York", "Zürich"]
[slots.seat]
ask = "Which seat?"
values = { window = ["view"], aisle = [] }
"""
STRESSED = "I'm terrified, I think I am at v1!"


@pytest.fixture(scope="module")
def tunnel():
    return Assistant()


@pytest.fixture(scope="module")
def trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("task") / "trip.toml"
    path.write_bytes(TRIP.replace("\n", "\r\n").encode("utf-8-sig"))
    return Assistant(path, model=None)


def talk(assistant, *texts):
    dialogue = assistant.start()
    return [dialogue.hear(text) for text in texts if not dialogue.turns[-1].finished]


@pytest.mark.parametrize("p_oe", [0.05, load_task().user["p_oe"]])
def test_an_answer_is_accepted_from_a_calm_user_and_checked_with_a_stressed_one(p_oe):
    task = load_task()
    assistant = Assistant(replace(task, user=task.user | {"p_e": 0.4, "p_oa": 0.02, "p_oe": p_oe}), model=None)
    (calm,), (stressed, again) = talk(assistant, "I think I am at v1."), talk(assistant, STRESSED, "v1")
    assert (calm.text, calm.values) == ("Here is the route from v1.", {"location": "v1"})
    assert stressed.heard == calm.heard and stressed.action in ("ask", "confirm")
    assert again.values == calm.values


def test_a_correction_takes_back_the_answer(tunnel):
    _, corrected, *rest = talk(tunnel, STRESSED, "no, the second one", "v2")
    assert corrected.heard == ["not v1", "v2"] and corrected.belief["location"]["v2"] > 0.7
    assert [corrected, *rest][-1].values == {"location": "v2"}


def test_off_topic_text_moves_no_value_and_ends_with_the_operator(tunnel):
    turns = talk(tunnel, "Nice weather today", "", "wait a second", "I don't know", "unheard")
    assert [turn.action for turn in turns] == ["ask", "ask", "ask", "stop"]
    assert list(turns[-1].belief["location"].values()) == pytest.approx([1 / 3] * 3)
    assert talk(tunnel, "Get me an operator")[0].action == "stop"


@pytest.mark.parametrize(
    ("text", "answers", "denials", "verdict"),
    [
        ("NEW YORK, with a view", {0: 0, 2: 0}, [], None),
        ("zurich", {0: 2}, [], None),
        ("Zuriich please", {0: 2}, [], None),
        ("not York but Zürich", {0: 2}, [(0, 1)], None),
        ("York or Zürich", {}, [], None),
        ("the last one", {0: 2}, [], None),
        ("Yes!", {}, [], True),
        ("that's not correct", {}, [], False),
        ("no idea", {}, [], None),
        ("there is no light and I am lost", {}, [], None),
        ("not sure, York", {0: 1}, [], None),
    ],
)
def test_reading(trip, text, answers, denials, verdict):
    reading = read_turn(text, trip.task, 0)
    assert (reading.answers, reading.denials, reading.verdict) == (answers, denials, verdict)


def test_a_form_is_filled_by_a_user_who_answers_what_is_asked(trip):
    form, dialogue = {"origin": "York", "destination": "Zürich", "seat": "aisle"}, trip.start()
    while not (turn := dialogue.turns[-1]).finished:
        dialogue.hear(form[turn.slot] if turn.action == "ask" else "yes")
    assert (turn.values, turn.text) == (form, "Booked: York to Zürich, aisle.")
    with pytest.raises(ValueError, match="has ended"):
        dialogue.hear("Thanks")


@given(
    st.lists(
        st.text(max_size=10) | st.sampled_from(["no", "yes", "not York", "no, Zürich", "view", "York"]), max_size=6
    )
)
def test_any_text_leaves_a_proper_belief(trip, texts):
    for turn in talk(trip, *texts):
        assert [sum(chances.values()) for chances in turn.belief.values()] == pytest.approx([1] * 3)


def test_a_generated_clause_comes_only_before_the_wording_and_carries_no_fact(tunnel):
    turns = [talk(tunnel, text)[0] for text in (STRESSED, "I am so scared, v3", "This is awful, I'm hurt at v2")]
    assert any(turn.clause for turn in turns)
    assert all(turn.text.removeprefix(turn.clause).strip().startswith(("Once more", "Are you at")) for turn in turns)
    assert tunnel.write_clause.fits("Oh, that sounds scary.") and not talk(tunnel, "v1")[0].clause
    assert not any(
        map(tunnel.write_clause.fits, ["Sorry, it is v2.", "That is not scary.", "Help is coming, sorry.", "It is."])
    )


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
        (f"{TRIP}[user]\np_e = 4", "user.p_e must be a probability"),
        (f"format_version = 2\n{TRIP}", "format 2"),
    ],
)
def test_a_malformed_task_gets_one_line(run, tmp_path, content, message):
    (tmp_path / "task.toml").write_text(content, encoding="utf-8")
    (line,) = run("assist", "task.toml", status=1).err.splitlines()
    assert "task.toml" in line and message in line


def test_the_command_explains_each_turn(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("v3\nunread\n"))
    captured = run("assist", "--json", "--explain", "--plain")
    assert [json.loads(line)["action"] for line in captured.out.splitlines()] == ["ask", "ok"]
    assert "Why: for location, the best plans are worth: accept v3" in captured.err
