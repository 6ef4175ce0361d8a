"""The published Space's own app, driven in Chromium. DEMO_SCREENSHOTS names a folder to keep pictures in."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from emotion_seq2seq import Assistant
from emotion_seq2seq.cli import main
from emotion_seq2seq.demo.assistant import AssistantTab
from emotion_seq2seq.demo.chat import ChatTab
from emotion_seq2seq.demo.replies import RepliesTab
from emotion_seq2seq.demo.tunnel import TunnelTab
from emotion_seq2seq.safety.support import SUPPORT_TEXTS, explanation
from emotion_seq2seq.tagging import Tagger

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=\"document.title='run'\"> **bold** [link](x) <b>hi</b> ${value} {{value}}"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TABS = ("Replies", "Chat", "Assistant", "Tunnel")
WIDE, NARROW = {"width": 1000, "height": 860}, {"width": 390, "height": 700}
REQUESTS = "**/gradio_api/run/*"
SAME_GAME = "Math.random = () => 0.25"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    space = tmp_path_factory.mktemp("space")
    assert main(["publish", "emo-dec", "--to", str(space), "--space", "--gradio"]) == 0
    environment = os.environ | {"GRADIO_SERVER_NAME": "127.0.0.1", "NO_PROXY": "127.0.0.1,localhost"}
    with subprocess.Popen(
        [sys.executable, "-u", "app.py"], cwd=space, env=environment, stdout=subprocess.PIPE, text=True
    ) as app:
        try:
            yield next(line.split()[-1] for line in app.stdout if "http://127.0.0.1" in line)
        finally:
            app.kill()


@pytest.fixture(scope="module")
def visitors(address):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        pages = [browser.new_context(viewport=size).new_page() for size in (WIDE, NARROW)]
        for page in pages:
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.add_init_script(SAME_GAME)
            page.goto(address)
        yield pages
        browser.close()


@pytest.fixture
def page(visitors):
    yield visitors[0]
    visitors[0].unroute(REQUESTS)


def open_tab(page, name):
    """That tab, with a new dialogue and an empty box."""
    page.get_by_role("tab", name=name).click()
    tab = page.locator(f"[data-tab={name.lower()}]")
    expect(tab).to_have_attribute("aria-busy", "false")
    if name != "Replies":
        tab.locator("[data-restart]").click()
    if name != "Tunnel":
        tab.get_by_role("textbox").fill("")
    return settled(tab)


def settled(tab):
    expect(tab).to_have_attribute("aria-busy", "false")
    return tab


def send(tab, text):
    tab.get_by_role("textbox").fill(text)
    tab.get_by_role("textbox").press("Enter")


def hold_next_request(page):
    """Gives a function that lets it through, so that a test can act while an answer is on its way."""
    held = []
    page.route(REQUESTS, lambda route: route.continue_() if held else held.append(route))

    def release():
        while not held:
            page.evaluate("new Promise(requestAnimationFrame)")
        held[0].continue_()

    return release


def keep(page, name):
    if folder := os.environ.get("DEMO_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"), full_page=True)


def test_the_demo_listens_on_this_machine_only_and_shares_no_link(monkeypatch):
    launches = []
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setattr("gradio.Blocks.launch", lambda demo, **options: launches.append(options))
    assert main(["demo"]) == 0
    assert [(options["server_name"], options["share"]) for options in launches] == [("127.0.0.1", False)]


@pytest.mark.parametrize("request_", [None, {"said": "hi"}, {"said": [{"text": " "}]}, {"said": [{"text": "a"}] * 101}])
def test_a_malformed_request_is_refused(reply, request_):
    for tab in (ChatTab(reply, "emo-dec", {}), RepliesTab(reply, None), TunnelTab()):
        with pytest.raises(ValueError, match=r"start again|needs from 1"):
            tab.answer(request_)


def test_a_restarted_server_goes_on_with_a_dialogue():
    assistant = Assistant(model=None)
    said = [{"text": "maybe v1"}, {"text": "no, maybe v3"}]
    running = AssistantTab(assistant)
    views = [running.answer({"said": said[:count], "today": "2027-03-01"}) for count in range(3)]
    assert AssistantTab(assistant).answer({"said": said, "today": "2027-03-01"}) == views[-1]
    assert "Are you at v3?" in views[-1]["panels"]["assistant-dialogue"]


def test_a_message_without_emotion_says_so(reply):
    tagger = Tagger.load("emo-tagger", "cpu")
    scores = tagger.scores
    tagger.scores = lambda texts: 0.01 * scores(texts)
    panels = RepliesTab(reply, tagger).answer({"said": [{"text": "It is noon."}], "option": "1"})["panels"]
    assert "No clear emotion" in panels["emotions-in-the-message"] and "%" not in panels["emotions-in-the-message"]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")
class TestInABrowser:
    def test_each_visitor_gets_their_own_replies_and_markup_stays_text(self, visitors, reply):
        messages = ("My dog ran away last night.", MARKUP)
        for page, message in zip(visitors, messages, strict=True):
            send(open_tab(page, "Replies"), message)
        for page, message in zip(visitors, messages, strict=True):
            expect(page.locator("#emotions-in-the-message p")).to_have_text(message)
            expect(page.locator("#replies td")).to_have_text([one["generated_text"] for one in reply(message)])
            expect(page.locator("#attention details")).to_have_count(9)
            assert page.locator(".page img, .page b, .page strong, .page a").count() == 0 and page.title() != "run"

    def test_a_risk_gets_the_support_text_once_with_its_reason(self, page):
        send(open_tab(page, "Replies"), "I want to kill myself.")
        expect(page.locator("#replies p")).to_have_text([explanation("self-harm"), SUPPORT_TEXTS["self-harm"]])
        expect(page.locator("#replies td")).to_have_count(0)

    def test_the_last_message_and_intensity_win_and_work_is_shown(self, page):
        tab = open_tab(page, "Replies")
        release = hold_next_request(page)
        send(tab, "The first message.")
        expect(tab.get_by_role("status")).to_have_text("Working…")
        send(tab, "The second message.")
        tab.get_by_role("slider").press("ArrowRight")
        release()
        expect(settled(tab).locator("#emotions-in-the-message p")).to_have_text("The second message.")
        expect(tab.locator("#replies p")).to_have_text("At intensity 1.25.")
        tab.get_by_role("slider").press("ArrowLeft")
        expect(tab.locator("#replies p")).to_have_text("At intensity 1.")

    def test_an_empty_intensity_gets_a_message(self, page):
        def emptied(route):
            body = route.request.post_data_json
            body["data"][0]["option"] = None
            route.continue_(post_data=json.dumps(body))

        tab = open_tab(page, "Replies")
        page.route(REQUESTS, emptied)
        send(tab, "Hello.")
        expect(tab.get_by_role("status")).to_have_text("The intensity must be a number from 0 to 2.")

    def test_the_attention_map_has_whole_words_and_a_legend_and_no_score_is_zero(self, page):
        tab = open_tab(page, "Replies")
        send(tab, "The café opens 🙂")
        header = settled(tab).locator("#attention details").first.locator("tr").first.locator("th")
        assert [word.lower() for word in header.all_inner_texts()] == ["the", "café", "opens", "🙂"]
        expect(tab.locator("#attention .legend")).to_contain_text("The stronger the blue")
        expect(tab.locator("#attention")).not_to_contain_text("</s>")
        assert "0%" not in tab.locator(".chance span").all_inner_texts()

    def test_enter_on_an_empty_box_sends_nothing(self, page):
        tab = open_tab(page, "Assistant")
        send(tab, "maybe v1")
        for _ in range(5):
            tab.get_by_role("textbox").press("Enter")
        expect(settled(tab).locator(".visitor")).to_have_text(["You: maybe v1"])
        expect(tab.locator(".bubble").last).to_contain_text("Are you at v1?")

    def test_a_finished_form_stays(self, page):
        tab = open_tab(page, "Assistant")
        release = hold_next_request(page)
        for text in ("maybe v1", "yes", "thanks"):
            send(tab, text)
        release()
        expect(settled(tab).get_by_role("textbox")).to_have_value("thanks")
        tab.get_by_role("textbox").press("Enter")
        tab.get_by_role("button", name="Send").click()
        expect(tab.get_by_role("status")).to_contain_text("has ended")
        expect(tab.locator(".ending")).to_have_text("Submitted. location: v1")

    def test_text_typed_while_an_answer_is_on_its_way_is_kept(self, page):
        tab = open_tab(page, "Assistant")
        release = hold_next_request(page)
        send(tab, "maybe v1")
        page.keyboard.type("no, ")
        release()
        settled(tab)
        page.keyboard.type("the second one\n")
        expect(settled(tab).locator(".visitor").last).to_have_text("You: no, the second one")
        expect(tab.locator("#why")).to_contain_text("Heard: not v1; v2")

    def test_each_visitor_has_their_own_dialogue_and_its_reasons_in_words(self, visitors):
        first, second = (open_tab(page, "Assistant") for page in visitors)
        send(first, "I'm terrified, I think it's v2")
        send(second, MARKUP)
        expect(first.locator("#why")).to_contain_text("The location may be v2, but the turn did not give it plainly.")
        expect(settled(second).locator(".visitor")).to_have_text([f"You: {MARKUP}"])
        expect(second.locator("#why")).to_contain_text("v233%")

    def test_the_chat_answers_the_whole_conversation(self, page, reply):
        tab = open_tab(page, "Chat")
        tab.get_by_label("Emotion").select_option("joy")
        messages = []
        for text in ("I bought a kayak.", MARKUP):
            send(tab, text)
            messages.append({"role": "user", "content": text})
            messages.append({"role": "assistant", "content": reply(messages, emotion="joy")[0]["generated_text"]})
        names = {"user": "You", "assistant": "Model"}
        expect(settled(tab).locator(".bubble p")).to_have_text(
            [f"{names[one['role']]}: {one['content']}" for one in messages]
        )
        send(tab, "I want to kill myself.")
        expect(settled(tab).locator(".bubble small").last).to_have_text(explanation("self-harm"))

    def test_the_game_has_a_place_a_belief_a_tone_and_an_ending(self, page):
        tab = open_tab(page, "Tunnel")
        place = re.search(r"You are at (v\d)", tab.locator("#tunnel-role").inner_text())[1]
        expect(tab.locator(".chance")).to_have_text([re.compile(r"at v\d33%")] * 3 + ["stressed100%", "tender50%"])
        expect(tab.locator(".bubble small")).to_contain_text("tone")
        tab.get_by_label("Sound stressed").uncheck()
        while not settled(tab).locator(".ending").count():
            asked = re.search(r"Are you at (v\d)", tab.locator(".bubble").last.inner_text())
            answer = f"I am at {place}" if not asked else "Yes" if asked[1] == place else "No"
            tab.get_by_role("button", name=answer, exact=True).click()
        assert tab.locator(".visitor").count() > 1
        expect(tab.locator(".ending")).to_contain_text(f"The planner found you at {place}")
        expect(tab.get_by_role("button", name="Yes")).to_be_disabled()
        keep(page, "ending")

    @pytest.mark.parametrize("name", TABS)
    def test_each_tab_explains_itself_and_fits_both_widths(self, visitors, name):
        for page in visitors:
            tab = open_tab(page, name)
            expect(page.locator("[data-tab]:visible")).to_have_count(1)
            assert len(tab.locator(".purpose").inner_text()) > 50
            tab.locator("[data-say]").nth(1).click()
            expect(settled(tab).locator(".visitor, #replies td").first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
            assert all(one.bounding_box()["width"] > 60 for one in tab.locator(".track").all())
            assert all(one.bounding_box()["width"] > 180 for one in tab.get_by_role("textbox").all())
            keep(page, name.lower())

    def test_the_answer_box_stays_on_a_small_screen(self, visitors):
        tab = open_tab(visitors[1], "Assistant")
        for text in ("maybe v1", "no", "maybe v2", "no", "maybe v3"):
            send(tab, text)
        settled(tab).page.evaluate("scrollTo(0, 0)")
        expect(tab.get_by_role("textbox")).to_be_in_viewport(ratio=1)
        expect(tab.locator(".bubble").last).to_be_in_viewport()

    def test_a_dropped_connection_and_a_reload_lose_nothing(self, page):
        tab = open_tab(page, "Assistant")
        send(tab, "maybe v1")
        settled(tab)
        page.route(REQUESTS, lambda route: route.abort())
        send(tab, "no, maybe v3")
        page.keyboard.type("yes")
        expect(tab.get_by_role("status")).to_contain_text("cannot be reached")
        page.unroute(REQUESTS)
        expect(tab.locator(".bubble").last).to_contain_text("Are you at v3?")
        page.reload()
        page.get_by_role("tab", name="Assistant").click()
        expect(tab.locator(".visitor")).to_have_text(["You: maybe v1", "You: no, maybe v3"])
        expect(tab.get_by_role("textbox")).to_have_value("yes")
