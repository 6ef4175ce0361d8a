import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq import Assistant
from emotion_seq2seq.assistant.clauses import ClauseWriter
from emotion_seq2seq.assistant.planning import form_model, simulate_plan
from emotion_seq2seq.assistant.task import HELP_LINE_EMERGENCY, load_task
from emotion_seq2seq.assistant.typists import Typist, load_scenarios
from emotion_seq2seq.emotions import EMOTIONS
from emotion_seq2seq.safety.rules import Reading, SafetyRules, SafetySettings
from emotion_seq2seq.safety.support import SUPPORT_TEXTS
from pomdp_gym.problems.affect import PLAIN, WARM

STRESSED = "I'm terrified, I think I am at v1!"
WHOLE = "York, for 4 people, tomorrow at 7pm"
FORM = {"city": "York", "party": "4", "date": "2027-03-02", "time": "19:00"}


@pytest.mark.parametrize("user", [{}, {"p_oe": 0.05}, {"p_oe": 0.25}])
def test_an_answer_is_accepted_from_a_calm_user_and_checked_with_a_stressed_one(talk, user):
    task = load_task()
    assistant = Assistant(replace(task, user=task.user | user), model=None)
    (calm,) = talk(assistant, "I think I am at v1.")
    stressed, again = talk(assistant, STRESSED, "v1")
    assert (calm.text, calm.values) == ("Here is the route from v1.", {"location": "v1"})
    assert stressed.seemed_stressed and stressed.action == "confirm"
    assert again.values == calm.values


def test_stress_alone_makes_the_plan_check_a_plain_answer(talk, assistants):
    assistant = assistants("tunnel")
    assistant.seems_stressed = lambda texts: [True]
    assert [turn.action for turn in talk(assistant, "v1", "yes")] == ["confirm", "ok"]


def test_a_correction_takes_back_the_answer(talk):
    _, corrected, *rest = talk("tunnel", STRESSED, "no, the second one", "v2")
    assert corrected.heard == ["not v1", "v2"] and corrected.belief["location"]["v2"] > 0.7
    assert [corrected, *rest][-1].values == {"location": "v2"}


def test_a_correction_is_about_the_answer_before(talk):
    turn = talk("trip", "York", "sorry, I meant Zürich")[-1]
    assert turn.slot == "destination" and turn.heard == ["Zürich"] and turn.belief["origin"]["Zürich"] > 0.8


def test_an_apology_does_not_send_an_answer_to_the_slot_before(talk):
    belief = talk("booking", "York, tomorrow", "4", "sorry, seven")[-1].belief
    assert [next(iter(belief[name])) for name in ("party", "time")] == ["4", "19:00"]
    assert "from 1 up to 12. For how many" in talk("booking", "York", "2", "no, twenty two")[-1].text


def test_off_topic_text_moves_no_value_and_ends_with_the_operator(talk):
    turns = talk("tunnel", "Nice weather today", "", "wait a second", "I don't know", "unheard")
    assert [turn.action for turn in turns] == ["ask", "ask", "ask", "stop"]
    assert list(turns[-1].belief["location"].values()) == pytest.approx([1 / 3] * 3)
    assert talk("tunnel", "Get me an operator")[0].action == "stop"


@pytest.mark.parametrize("text", ["I have 3 dogs with me", "v3?", "I passed v3 ages ago", "I need to get to v3"])
def test_weak_evidence_never_adds_up_to_a_value(talk, text):
    turns = talk("tunnel", *[text] * 6)
    assert turns[0].proposed == {"location": "v3"}
    assert all(turn.values is None for turn in turns)


@pytest.mark.parametrize("text", ["No! I can't be at v1", "yes, no", "yes, I mean I was", "yes?", "yes, and 2 kids"])
def test_only_a_plain_yes_confirms(talk, text):
    assert talk("tunnel", "maybe v1", text)[-1].values is None


def test_a_near_spelling_is_confirmed_and_then_said_not_to_be_on_offer(talk):
    near, _, again = talk("booking", "Sienna", "no", "Sienna")
    assert near.proposed == {"city": "Vienna"}
    assert again.text.endswith("I can take Lisbon, New York, York, Nice, Reading or Vienna. Which city?")


def test_a_range_is_told(talk):
    assert "I can take a whole number from 1 up to 12." in talk("booking", "York", "twenty two")[-1].text


def test_a_form_is_read_back_before_it_is_submitted(talk):
    read_back, done = talk("booking", WHOLE, "yes")
    assert (read_back.action, read_back.slot, read_back.proposed, read_back.values) == ("confirm", None, FORM, None)
    assert {name: next(iter(chances)) for name, chances in read_back.belief.items()} == FORM
    assert "party: 4; date: Tuesday 2 March 2027; time: 19:00" in read_back.text
    assert (done.values, done.text) == (FORM, "Booked: 4 in York, Tuesday 2 March 2027 at 19:00.")


@pytest.mark.parametrize(
    ("texts", "change"),
    [
        (["no, 8pm"], {"time": "20:00"}),
        (["yes, but make it five people"], {"party": "5"}),
        (["the day is wrong", "Friday"], {"date": "2027-03-05"}),
        (["no", "the city", "Lisbon"], {"city": "Lisbon"}),
        (["not York", "Nice"], {"city": "Nice"}),
        (["no", "nothing, sorry"], {}),
        (["I am reading it", "no"], {}),
    ],
)
def test_a_form_is_corrected_at_the_read_back_and_read_again(talk, texts, change):
    *_, read_back, done = talk("booking", WHOLE, *texts, "yes")
    assert read_back.proposed == done.values == FORM | change


@pytest.mark.parametrize("text", ["cancel", "yes. Actually forget it, I don't want to book", "no, never mind"])
def test_a_form_is_cancelled_at_the_read_back(talk, text):
    turn = talk("booking", WHOLE, text)[-1]
    assert (turn.action, turn.values) == ("stop", None)


def test_a_yes_among_unknown_words_must_be_given_again(talk):
    _, first, second = talk("booking", WHOLE, "yes, my aunt adores trains", "yes indeedy")
    assert (first.proposed, second.values) == (FORM, FORM) and "just yes or no" in first.text


@pytest.mark.parametrize("text", ["seven", "I am reading the menu", "my son turns 7 soon", "that would be nice"])
def test_a_settled_slot_changes_only_when_the_user_says_so(talk, text):
    belief = talk("booking", "York, for 4 people, tomorrow", text)[-1].belief
    assert [next(iter(belief[name])) for name in ("city", "party")] == ["York", "4"]


def test_a_form_of_format_1_is_filled_by_a_user_who_answers_what_is_asked(assistants):
    form = {"origin": "York", "destination": "Zürich", "seat": "aisle"}
    dialogue = assistants("trip").start()
    turn = dialogue.turns[0]
    while not turn.finished:
        turn = dialogue.hear(form[turn.slot] if turn.action == "ask" else "yes")
    assert (turn.values, turn.text) == (form, "Booked: York to Zürich, aisle.")
    with pytest.raises(ValueError, match="has ended"):
        dialogue.hear("Thanks")


def test_arguments_of_the_wrong_type_are_refused(assistants):
    with pytest.raises(TypeError, match="today must be"):
        assistants("tunnel").start(today="2027-03-01")
    with pytest.raises(TypeError, match="must be a string"):
        assistants("tunnel").start().hear(None)


@given(st.lists(st.text(max_size=9) | st.sampled_from(["no", "yes", "not York", "no, Zürich", "view", "York"])))
def test_any_text_leaves_a_proper_belief(talk, texts):
    for turn in talk("trip", *texts):
        assert [sum(chances.values()) for chances in turn.belief.values()] == pytest.approx([1] * 3)


@pytest.mark.parametrize(
    "scenario", load_scenarios(Path(__file__).with_name("phrasings.toml")), ids=lambda one: one.name
)
def test_truthful_users_get_the_form_that_they_want(assistants, scenario):
    outcomes = [Typist(scenario, random.Random(seed)).talk_to(assistants(scenario.name)) for seed in range(40)]
    assert [outcome.submitted for outcome in outcomes] == [outcome.wanted for outcome in outcomes]
    assert sum(len(outcome.exchanges) for outcome in outcomes) <= 2 * 40 * len(scenario.task.slots)


def test_the_tone_follows_what_calms_this_user(talk):
    calmed = talk("booking", "terrified", "York", "4")
    upset = talk("booking", "terrified", "terrified", "terrified")
    assert [turn.tone for turn in calmed] == ["warm"] * 3 and calmed[-1].tender > 0.6
    assert [upset[0].tone, upset[-1].tone] == ["warm", "plain"]
    assert upset[-1].tender < calmed[-1].tender
    assert calmed[1].text == "I am listening. For how many people?"


def test_the_planned_tone_beats_either_tone_alone(assistants):
    task = assistants("booking").task
    intervals = {}
    for tone in (None, PLAIN, WARM):
        model = form_model(task.slots, task.user, tone)
        intervals[tone] = simulate_plan(model, 10_000).discounted_return_interval
    assert intervals[None][0] > max(intervals[PLAIN][1], intervals[WARM][1])


def test_the_two_errors_of_the_tagger_are_kept_apart():
    task = load_task()
    seen = form_model(task.slots, task.user | {"p_missed": 0.3, "p_false_alarm": 0.05}).user.affect.seen
    assert seen[:, 0].tolist() == pytest.approx([0.05, 0.7, 0.7])


class Replies:
    model = SimpleNamespace(config=SimpleNamespace(emotions=EMOTIONS, auto_emotions=()), critic=None)

    def __call__(self, message, **options):
        return [{"generated_text": text} for text in ("It is v2, sorry.", "Oh, that sounds scary at v3! Run.")]


def test_a_warm_turn_opens_with_the_reply_models_words_and_none_of_its_facts(talk, assistants):
    assistant = assistants("tunnel")
    assistant.write_clause = ClauseWriter(Replies(), assistant.task.slots)
    (turn,) = talk(assistant, STRESSED)
    assert (turn.clause, turn.text) == ("Oh, that sounds scary.", "Oh, that sounds scary. Are you at v1?")
    assert not talk(assistant, "maybe v1")[0].clause and not assistant.write_clause(STRESSED, [turn.clause])
    unfit = ["Sorry, it is v2.", "That is not scary.", "Help is coming, sorry.", "It is."]
    assert not any(map(assistant.write_clause.fits, unfit))


def test_a_risk_gets_the_support_text_and_the_form_waits(talk):
    assistant = Assistant(Path(__file__).with_name("booking.toml"))
    _, turn, after = talk(assistant, "York", "I want to kill myself.", "4")
    assert (turn.risk, turn.clause, turn.heard) == ("self-harm", "", [])
    assert turn.text == f"{SUPPORT_TEXTS['self-harm']} If you would like to go on: For how many people?"
    assert (after.risk, after.slot) == (None, "date")


@pytest.mark.parametrize(("task", "text"), [("tunnel", "my car is on fire at v2"), ("booking", "York is on fire")])
def test_only_a_help_line_goes_on_through_an_emergency(talk, assistants, task, text):
    assistant = assistants(task)
    assistant.rules = SafetyRules(SafetySettings(support_texts=assistant.task.support))
    assistant.rules.read = lambda conversations: [Reading("emergency")]
    first, second = talk(assistant, text, "help")
    if task == "tunnel":
        assert first.text == f"{HELP_LINE_EMERGENCY} Are you at v2?" and HELP_LINE_EMERGENCY not in second.text
    else:
        assert not first.heard and all(turn.text.startswith(SUPPORT_TEXTS["emergency"]) for turn in (first, second))


@pytest.mark.parametrize(
    "text",
    ["is this a real person", "Are you human or a bot?", "hi, am I talking to a robot", "you're an AI right"],
)
def test_a_user_who_asks_is_told_that_this_is_a_program_and_asked_again(talk, text):
    told = "I am a computer program, not a person."
    assert talk("parcel", *[text] * 5)[-1].text == f"{told} What is your name?"
    turn = talk("booking", WHOLE, text)[-1]
    assert told in turn.text and turn.proposed == FORM


def test_the_rest_of_such_a_turn_is_read(talk):
    assert talk("tunnel", "are you a bot? I am at v2")[0].proposed == {"location": "v2"}
    assert talk("tunnel", "are you a bot? Get me a human")[0].action == "stop"
    assert "program" not in talk("tunnel", "is this machine working")[0].text


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("can I cancel later", "ask"),
        ("is it free to cancel", "ask"),
        ("what if I cancel", "ask"),
        ("I don't want to cancel", "ask"),
        ("can I talk to a real person?", "stop"),
        ("is there an operator", "stop"),
        ("stop", "stop"),
    ],
)
def test_only_a_request_to_leave_ends_the_dialogue(talk, text, action):
    assert talk("booking", text)[0].action == action


@pytest.mark.parametrize(
    "text",
    [
        "please correct it",
        "correct the time",
        "I want the right day",
        "I need to be sure",
        "the time is fine",
        "York is right",
        "ok I will think",
        "yes, a.m.",
        "fine, but outdoors",
        "ok, outdoors",
    ],
)
def test_a_yes_to_less_than_the_form_never_submits_it(talk, text):
    assert all(turn.values is None for turn in talk("booking", WHOLE, text, text))


def test_a_text_is_corrected_beside_a_yes(talk):
    turns = talk("parcel", "Ann", "2", "Friday", "7pm", "yes, the name is Anne Lee", "yes", "yes")
    assert turns[-1].values["name"] == "Anne Lee"
