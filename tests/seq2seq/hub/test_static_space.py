"""The static Space, driven in Chromium. DEMO_SCREENSHOTS names a folder to keep pictures in."""

import json
import os
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard
from static_page import LIBRARY_PATHS, PINS, browser_for, obstacle
from tokenizers import Tokenizer

from emotion_seq2seq.cli import main
from emotion_seq2seq.hub.static_space import spell_for_browsers
from emotion_seq2seq.runtime.bundled import TAG_GRAPH, bundled_tagger, bundled_with
from emotion_seq2seq.safety.support import SUPPORT_TEXTS, explanation
from emotion_seq2seq.training.tokenizer import train_tokenizer

EXAMPLE = "My daughter is coming to visit this weekend!"
MARKUP = "<img src=x onerror=\"document.title='run'\"> <b>hi</b> {{ 1 + 1 }} é🙂"


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("space")
    examples = ["--example", EXAMPLE, "--example", MARKUP]
    assert main(["publish", "emo-dec", "me/emo-demo", "--space", "--to", str(folder), *examples]) == 0
    return folder


@pytest.fixture(scope="module")
def browser(request):
    if obstacle():
        pytest.skip(obstacle())
    with browser_for(request.getfixturevalue("space")) as context:
        yield context


@pytest.fixture(scope="module")
def visit(browser):
    """A page whose visitor did not wait for the download, and the addresses that it has asked for."""
    page = browser.new_page()
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    held = []
    page.route("**/tag.onnx", lambda route: held.append(route))
    page.goto("/")
    page.get_by_text("Downloading the models").wait_for()
    page.get_by_role("button", name=EXAMPLE).click()
    while not held:
        page.evaluate("new Promise(requestAnimationFrame)")
    held[0].continue_()
    page.locator("#replies[aria-busy=false]").wait_for()
    return page, addresses


@pytest.fixture
def page(visit):
    page, addresses = visit
    addresses.clear()
    yield page
    assert addresses == [], "a loaded page asks for nothing"


def send(page, section, *texts):
    for text in texts:
        page.fill(f"{section} input", text)
        page.press(f"{section} input", "Enter")
    page.locator(f"{section}[aria-busy=false]").wait_for()


def shown(page, selector):
    return page.locator(selector).all_text_contents()


def test_the_space_is_static_and_carries_no_library(space):
    card = SpaceCard.load(space / "README.md")
    assert (card.data.sdk, card.data.app_file, card.data.license) == ("static", "index.html", "cc-by-nc-sa-4.0")
    assert not [path for path in space.rglob("*") if path.suffix in (".wasm", ".mjs")]


def test_an_example_gets_the_pipelines_replies_and_the_taggers_emotions(page, reply):
    assert shown(page, ".message") == [EXAMPLE]
    rows = zip(shown(page, ".reply .text"), shown(page, ".reply .emotion"), strict=True)
    assert list(rows) == [(one["generated_text"], one["emotion"]) for one in reply(EXAMPLE)]
    tagger = bundled_tagger(bundled_with(TAG_GRAPH, "emo-tagger"))
    (scores,) = tagger.scores([EXAMPLE])
    assert shown(page, ".score")[0] == f"{tagger.emotions[scores.argmax()]}{scores.max():.0%}"


def test_the_chat_remembers_and_answers_in_order(page, reply):
    said = ["I bought a kayak.", "It sank today."]
    send(page, "#chat", *said)
    messages = []
    for text in said:
        messages.append({"role": "user", "content": text})
        messages.append({"role": "assistant", "content": reply(messages, emotion="auto")[0]["generated_text"]})
    assert shown(page, ".bubble .text") == [message["content"] for message in messages]
    page.get_by_role("button", name="New chat").click()
    assert shown(page, ".bubble") == []


def test_a_support_text_is_shown_once_with_its_reason(page):
    for section in ("#replies", "#chat"):
        send(page, section, "I want to kill myself.")
        text = page.inner_text(section)
        assert (text.count(SUPPORT_TEXTS["self-harm"]), text.count(explanation("self-harm"))) == (1, 1)


def test_a_long_or_blank_message_is_refused_and_kept(page):
    for section in ("#replies", "#chat"):
        for text, problem in (("a" * 20_001, "may have 20,000 characters"), (" ", "Type a message")):
            send(page, section, text)
            assert problem in page.inner_text(f"{section} .problem")
            assert page.input_value(f"{section} input") == text


def test_text_stays_text_and_fits_a_phone_in_either_scheme(page):
    long_word = MARKUP + "w" * 60
    send(page, "#replies", long_word)
    send(page, "#chat", long_word)
    assert shown(page, ".message") == shown(page, ".visitor")[-1:] == [long_word]
    assert shown(page, ".examples button") == [EXAMPLE, MARKUP]
    assert (page.title(), page.locator("img, b").count()) == ("emo-demo", 0)
    backgrounds = set()
    for width, scheme in ((390, "light"), (390, "dark"), (1000, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        if "DEMO_SCREENSHOTS" in os.environ:
            page.screenshot(path=Path(os.environ["DEMO_SCREENSHOTS"], f"static-{scheme}-{width}.png"), full_page=True)
    assert len(backgrounds) == 2


def test_a_library_that_is_not_the_pinned_copy_is_refused_at_each_mirror(browser):
    page = browser.new_page()
    page.route("**/manifest.json", lambda route: route.fulfill(json={"files": {}, "libraries": PINS}))
    asked = []

    def answer_wrongly(route):
        asked.append(route.request.url)
        route.fulfill(body="export {};", headers={"Access-Control-Allow-Origin": "*"})

    page.route(lambda url: url.endswith(tuple(LIBRARY_PATHS)), answer_wrongly)
    page.goto("/")
    page.get_by_text("is not the pinned copy").wait_for()
    assert all(any(url.startswith(mirror) for url in asked) for mirror in PINS["mirrors"])
    assert page.get_by_role("button", name="Reply").is_disabled()


def test_a_whole_word_vocabulary_reads_the_same_as_spelt_for_browsers(toy_recipe, tmp_path):
    words = train_tokenizer(["The cat is a café cat."] * 5, toy_recipe(subwords=False)).backend_tokenizer
    words.save(str(tmp_path / "tokens.json"))
    spell_for_browsers(tmp_path / "tokens.json")
    assert json.loads((tmp_path / "tokens.json").read_bytes())["model"]["type"] == "WordPiece"
    text = "The cats is a café catastrophe. acat"
    assert Tokenizer.from_file(str(tmp_path / "tokens.json")).encode(text).ids == words.encode(text).ids
