from datetime import date, time, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq.assistant.lexicon import PHRASES, Lexicon
from emotion_seq2seq.assistant.mentions import Context, Sureness
from emotion_seq2seq.assistant.reading import Answer, read_turn
from emotion_seq2seq.assistant.slots import Slot
from emotion_seq2seq.assistant.task import load_task

TODAY = date(2027, 3, 1)  # a Monday
LEXICON = Lexicon()
TASKS = {name: load_task(Path(__file__).with_name(f"{name}.toml")) for name in ("trip", "booking", "parcel")}
TASKS["tunnel"] = load_task()
KNOWN = sorted(" ".join(phrase) for phrases in PHRASES.values() for phrase in phrases)


def read(task, text, asked, proposed=None):
    context = Context(TODAY, asked, {asked: proposed} if proposed else {})
    return read_turn(text, TASKS[task].slots, TASKS[task].lexicon, context)


def values(reading):
    return {name: answer.value for name, answer in reading.answers.items()}


def typed(kind, text, today=TODAY, name="it"):
    slot = Slot(name, "?", "", kind, decimals=2)
    return read_turn(text, [slot], LEXICON, Context(today, name)).answers.get(name)


@pytest.mark.parametrize(
    ("text", "answers", "denials", "verdict"),
    [
        ("NEW YORK, with a view", {"origin": "New York", "seat": "window"}, [], None),
        ("zurich", {"origin": "Zürich"}, [], None),
        ("Zuriich please", {"origin": "Zürich"}, [], None),
        ("not York but Zürich", {"origin": "Zürich"}, ["York"], None),
        ("York or Zürich", {}, [], None),
        ("the last one", {"origin": "Zürich"}, [], None),
        ("number two", {"origin": "York"}, [], None),
        ("Yes!", {}, [], True),
        ("that's not correct", {}, [], False),
        ("that's not right", {}, [], False),
        ("no idea", {}, [], None),
        ("there is no light and I am lost", {}, [], None),
        ("not sure, York", {"origin": "York"}, [], None),
        ("to York from Zürich", {"origin": "Zürich", "destination": "York"}, [], None),
        ("York, sorry, I mean Zürich", {"origin": "Zürich"}, ["York"], None),
        ("anywhere but York", {}, ["York"], None),
        ("York won't do", {}, ["York"], None),
        ("Not York, and I can't leave from Zürich either", {}, ["York", "Zürich"], None),
        ("neither York nor Zürich", {}, ["York", "Zürich"], None),
        ("where is York?", {}, [], None),
    ],
)
def test_reading(text, answers, denials, verdict):
    reading = read("trip", text, "origin")
    assert (values(reading), [value for _, value in reading.denials], reading.verdict) == (answers, denials, verdict)


@pytest.mark.parametrize("text", ["v2", "I think I am at v2.", "2", "the second one", "v1, no, the second one"])
def test_a_turn_whose_every_word_is_understood_is_plain(text):
    assert read("tunnel", text, "location").answers == {"location": Answer("v2", Sureness.PLAIN)}


@pytest.mark.parametrize(
    "text",
    [
        "I have been walking for 2 hours",
        "I have 3 dogs with me",
        "there are 2 of us",
        "I don't think I'm at v1",
        "v1?",
        "is it v1",
        "maybe v1",
        "I need to get to v3",
        "I was at v3",
        "you think I am at v1",
        "v1. Just kidding",
        "v1, no",
        "no v1",
        "v1, wait",
        "the one after v1",
        "v1 👎",
        "one moment",
        "wait a second",
        "v1" + " " * 1000 + "is where I am not",
    ],
)
def test_any_other_is_not(text):
    assert all(answer.sureness < Sureness.PLAIN for answer in read("tunnel", text, "location").answers.values())


def test_a_cry_is_not_taken_for_a_value_that_is_not_on_offer():
    assert not read("tunnel", "I am panicking", "location").unavailable


@given(st.lists(st.sampled_from([*KNOWN, "v1", "v2", ",", "."]), max_size=6), st.integers(0, 6))
def test_one_unknown_word_anywhere_rules_out_a_plain_reading(words, place):
    reading = read("tunnel", " ".join([*words[:place], "zqx", *words[place:], "v1"]), "location")
    assert not reading.is_plain
    assert all(answer.sureness < Sureness.PLAIN for answer in reading.answers.values())


@given(st.sampled_from(["No,", "no!", "Nope."]), st.lists(st.sampled_from([*KNOWN, "Friday", ","]), max_size=6))
def test_no_is_never_yes(no, words):
    assert read("parcel", " ".join([no, *words]), "day", "Friday").verdict is False


@given(st.lists(st.text(max_size=8) | st.sampled_from(["31", "feb", "99:99", "9999-99-99", "1/0", "in", "name"])))
def test_any_text_can_be_read(pieces):
    for task in TASKS.values():
        for asked in (task.slots[0], None):
            reading = read_turn(" ".join(pieces), task.slots, task.lexicon, Context(TODAY, asked and asked.name))
            assert set(reading.answers) <= {slot.name for slot in task.slots}


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("number", "twenty two", "22"),
        ("number", "one thousand two hundred and six", "1206"),
        ("number", "$1,240.50", "1240.5"),
        ("number", "-3", "-3"),
        ("number", "two dozen", "24"),
        ("number", "half a dozen", "6"),
        ("number", "2.5k", "2500"),
        ("number", "one and a half", "1.5"),
        ("date", "the day before Friday", "2027-03-04"),
        ("date", "1st of April, no sorry the 2nd", "2027-04-02"),
        ("date", "I work on Tuesday so Wednesday", "2027-03-03"),
        ("number", "3 on March 9th at 7pm", "3"),
        ("date", "the day after tomorrow", "2027-03-03"),
        ("date", "Monday", "2027-03-08"),
        ("date", "Friday next week", "2027-03-12"),
        ("date", "a week on Friday", "2027-03-12"),
        ("date", "in two weeks", "2027-03-15"),
        ("date", "the twenty-first", "2027-03-21"),
        ("date", "Feb 29", "2028-02-29"),
        ("date", "25/12", "2027-12-25"),
        ("date", "tommorow", "2027-03-02"),
        ("date", "February 30th", None),
        ("date", "Friday the 6th", None),
        ("date", "the first one", None),
        ("time", "quarter to eight in the evening", "19:45"),
        ("time", "seven thirty p.m.", "19:30"),
        ("time", "12 am", "00:00"),
        ("time", "noon", "12:00"),
        ("time", "tomorrow morning at 7", "07:00"),
        ("time", "for two people at 6 pm", "18:00"),
        ("time", "25:00", None),
        ("text", "it's 12 Mill Lane, Leeds, thanks", "12 Mill Lane, Leeds"),
        ("text", "no onions", "no onions"),
    ],
)
def test_typed_values(kind, text, value):
    answer = typed(kind, text)
    assert (answer and answer.value) == value


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("my name is ana lopez", "ana lopez"),
        ("Put it under Dr. Will van Dijk, please", "Dr. Will van Dijk"),
        ("Ann, sorry, I mean Anne-Marie", "Anne-Marie"),
        ("Will O'Neil, not Bill", "Will O'Neil"),
        ("May", "May"),
    ],
)
def test_a_name_loses_the_words_around_it(text, name):
    assert typed("text", text, name="name") == Answer(name, Sureness.LIKELY)


@pytest.mark.parametrize(
    ("kind", "text"), [("time", "7"), ("time", "5 to 7pm"), ("date", "3/4"), ("date", "next Friday")]
)
def test_a_value_with_two_meanings_is_not_plain(kind, text):
    assert typed(kind, text).sureness == Sureness.LIKELY


@given(st.integers(-(10**9), 10**9))
def test_numbers_in_figures(number):
    assert typed("number", f"{number}") == Answer(str(number), Sureness.PLAIN)


@given(st.dates(date(2000, 1, 1), date(2090, 1, 1)), st.integers(0, 360))
def test_dates_as_people_write_them(today, ahead):
    day = today + timedelta(ahead)
    for text in (f"{day}", f"{day:%B} {day.day}", f"{day:%A} {day.day} {day:%b %Y}", f"in {ahead} days"):
        assert typed("date", text, today) == Answer(day.isoformat(), Sureness.PLAIN), text


@given(st.builds(time, st.integers(0, 23), st.integers(0, 59)))
def test_times_on_both_clocks(moment):
    for text in (f"{moment:%I:%M %p}", f"{moment:%I.%M%p}".lstrip("0").lower(), f"{moment:%H:%M}"):
        assert typed("time", text).value == f"{moment:%H:%M}", text


@pytest.mark.parametrize(
    ("task", "asked", "text", "expected"),
    [
        ("booking", "city", "table for 4 at 7pm", {"party": "4", "time": "19:00"}),
        ("booking", "time", "table for 4 at 7pm", {"party": "4", "time": "19:00"}),
        ("booking", "party", "six of us in Nice on April 8", {"city": "Nice", "party": "6", "date": "2027-04-08"}),
        ("booking", "date", "Friday would be nice", {"date": "2027-03-05"}),
        ("booking", "city", "York would be nice", {"city": "York"}),
        ("parcel", "hour", "seven", {"hour": "7 pm"}),
        ("parcel", "hour", "half past seven", {"hour": "7:30 pm"}),
        ("parcel", "day", "2 boxes this Friday", {"boxes": "2", "day": "Friday"}),
    ],
)
def test_each_value_finds_its_slot(task, asked, text, expected):
    assert values(read(task, text, asked)) == expected


@pytest.mark.parametrize(
    ("task", "asked", "text"),
    [
        ("parcel", "day", "the day after tomorrow"),
        ("parcel", "boxes", "twenty two"),
        ("parcel", "hour", "3"),
        ("booking", "party", "13"),
        ("booking", "party", "2.5"),
        ("booking", "date", "yesterday"),
        ("booking", "time", "9 am"),
        ("booking", "city", "Madrid please"),
    ],
)
def test_a_value_that_is_not_on_offer(task, asked, text):
    reading = read(task, text, asked)
    assert (reading.answers, reading.unavailable) == ({}, [asked])


@pytest.mark.parametrize(
    ("text", "value"),
    [("no, pm", "21:15"), ("pm not am", "21:15"), ("in the evening", "21:15"), ("I am sure, good evening", None)],
)
def test_half_of_the_day_corrects_the_time_that_is_held(text, value):
    held = {"time": "09:15"}
    reading = read_turn(text, [Slot("time", "?", "", "time")], LEXICON, Context(TODAY, None, held, held))
    assert values(reading).get("time") == value


@pytest.mark.parametrize(
    ("task", "asked", "text"),
    [
        ("tunnel", "location", "I want to be at v1"),
        ("tunnel", "location", "I will be at v3"),
        ("tunnel", "location", "we are two"),
        ("booking", "time", "it's 3pm now"),
        ("booking", "party", "4 of us and me"),
        ("booking", "party", "me & 3"),
        ("booking", "party", "4+"),
        ("booking", "party", "I'm 12"),
        ("booking", "date", "are you open Sunday"),
        ("booking", "city", "I live in York and can't drive"),
    ],
)
def test_known_words_can_make_a_value_doubtful(task, asked, text):
    assert read(task, text, asked).answers[asked].sureness == Sureness.DOUBTFUL


@pytest.mark.parametrize(
    ("task", "asked", "text"),
    [
        ("tunnel", "location", "I'd say v1 now"),
        ("booking", "city", "I want York"),
        ("booking", "party", "we are 4"),
        ("booking", "party", "11 am 4 people"),
    ],
)
def test_the_same_words_are_harmless_beside_another(task, asked, text):
    assert read(task, text, asked).answers[asked].sureness == Sureness.PLAIN


@pytest.mark.parametrize("text", ["hello!", "hang on", "hmm let me think", "one second please", "do you need it"])
def test_an_aside_is_neither_a_text_nor_a_number(text):
    assert not read("parcel", text, "name").answers and not read("tunnel", text, "location").answers


def test_a_range_is_not_an_hour_and_its_minutes():
    answer = typed("time", "10-11 am")
    assert answer.value != "10:11" and answer.sureness < Sureness.PLAIN
    assert "time" not in read("booking", "11-12", "party").answers
