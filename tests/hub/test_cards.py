import html

from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hub_cards import Card, Result, credits_for, required_licence, write_card
from hub_cards.cards import as_text

HOSTILE = "<img src=x> [a](javascript:x) *b* | ``` {{ 1 + 1 }}\n---\n# é"


@given(st.text("a1 <>[]()*_`|\\&#;:/.!~$@\n", max_size=30))
def test_text_renders_as_itself(text):
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).renderInline(as_text(text))
    assert "<" not in rendered
    assert html.unescape(rendered) == " ".join(text.split())


def test_a_users_text_stays_text_throughout_a_card(tmp_path):
    facts = {
        "emotions": [HOSTILE],
        "message": HOSTILE,
        "threshold": 0.5,
        "max_length": 64,
        "examples": [["A"], [HOSTILE]],
    }
    widget = [{"text": HOSTILE, "output": {"text": HOSTILE}}]
    results = [Result(HOSTILE, "f1", "F1", 0.5)]
    card = Card("tagger", "me/x", None, facts, {HOSTILE: HOSTILE}, credits_for([HOSTILE]), results, widget=widget)
    write_card(card, tmp_path)
    loaded = ModelCard.load(tmp_path / "README.md")
    page = MarkdownIt("commonmark").enable("table").render(loaded.text)
    assert "<img" not in page and "<a " not in page and "<em>b" not in page
    assert (page.count("<h1>"), page.count("<pre>"), page.count("{{ 1 + 1 }}")) == (1, 1, 6)
    assert (loaded.data.widget, loaded.data.eval_results[0].dataset_name, loaded.data.license) == (
        widget,
        HOSTILE,
        "other",
    )


def test_the_strictest_data_sets_the_licence():
    assert required_licence(credits_for(["mine", "edos"])) is None
    assert required_licence(credits_for(["facebook/empathetic_dialogues"])) == "cc-by-nc-4.0"
    assert required_licence(credits_for(["empatheticdialogues", "Daily_Dialog"])) == "cc-by-nc-sa-4.0"
