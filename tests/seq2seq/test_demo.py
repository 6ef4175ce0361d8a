"""The published Space's own app, driven in Chromium. DEMO_SCREENSHOTS names a folder to keep pictures in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from emotion_seq2seq.cli import main
from emotion_seq2seq.safety.support import SUPPORT_TEXTS, explanation

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=\"document.title='run'\"> **bold** [link](x) <b>hi</b> ${value} {{value}}"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    space = tmp_path_factory.mktemp("space")
    assert main(["publish", "emo-dec", "--to", str(space), "--space"]) == 0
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
        pages = [browser.new_context(viewport={"width": 1000, "height": 860}).new_page() for _ in range(2)]
        for page in pages:
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.goto(address)
        yield pages
        browser.close()


def send(page, label, text):
    """Key by key, as a visitor does."""
    box = page.get_by_label(label)
    box.press_sequentially(text, delay=10)
    expect(box).to_have_value(text)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.press("Enter")


def keep(page, name):
    if folder := os.environ.get("DEMO_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_the_demo_listens_on_this_machine_only_and_shares_no_link(monkeypatch):
    launches = []
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setattr("gradio.Blocks.launch", lambda demo, **options: launches.append(options))
    assert main(["demo"]) == 0
    assert [(options["server_name"], options["share"]) for options in launches] == [("127.0.0.1", False)]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")
class TestInABrowser:
    def test_each_visitor_gets_their_own_replies_and_markup_stays_text(self, visitors, reply):
        messages = ("My dog ran away last night.", MARKUP)
        for page, message in zip(visitors, messages, strict=True):
            send(page, "Message", message)
        for page, message in zip(visitors, messages, strict=True):
            expect(page.locator("#emotions-in-the-message p")).to_have_text(message)
            expect(page.locator("#replies td")).to_have_text([one["generated_text"] for one in reply(message)])
            expect(page.locator("#attention details")).to_have_count(9)
            assert page.locator(".plain img, .plain b, .plain strong, .plain a").count() == 0 and page.title() != "run"
        keep(visitors[0], "replies")

    def test_a_risk_gets_the_support_text_once_with_its_reason(self, visitors):
        page = visitors[1]
        page.get_by_label("Message").fill("")
        send(page, "Message", "I want to kill myself.")
        expect(page.locator("#replies p")).to_have_text([explanation("self-harm"), SUPPORT_TEXTS["self-harm"]])
        expect(page.locator("#replies td")).to_have_count(0)
        keep(page, "risk")
        keep(visitors[1], "markup")

    def test_each_visitor_moves_their_own_belief(self, visitors):
        calm, stressed = visitors
        for page in visitors:
            page.get_by_role("tab", name="Tunnel").click()
            expect(page.locator("#tunnel-dialogue")).to_contain_text("Where are you?")
        stressed.get_by_label("Sound stressed").check()
        stressed.get_by_role("button", name="I am at v3").click()
        calm.get_by_role("button", name="I am at v1").click()
        expect(calm.locator("#tunnel-dialogue")).to_contain_text("Here is the route from v1.")
        expect(stressed.locator("#tunnel-dialogue")).to_contain_text("I am at v3. (seems stressed)")
        expect(stressed.locator("#tunnel-dialogue")).not_to_contain_text("route")
        expect(stressed.locator("#belief")).to_contain_text("at v30.7")
        keep(stressed, "tunnel")

    def test_each_visitor_has_their_own_dialogue(self, visitors):
        for page, text in zip(visitors, ("I'm terrified, I think it's v2", MARKUP), strict=True):
            page.get_by_role("tab", name="Assistant").click()
            expect(page.locator("#assistant-dialogue")).to_contain_text("Where are you")
            send(page, "Your answer", text)
        expect(visitors[0].locator("#why")).to_contain_text("Heard: v2 (seems stressed)")
        expect(visitors[1].locator("#assistant-dialogue")).to_contain_text(f"You: {MARKUP}")
        expect(visitors[1].locator("#why")).to_contain_text("v2 0.33")
        keep(visitors[0], "assistant")
