import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotion_seq2seq.safety.phrases import BlockedPhrases, load_blocked_phrases


@pytest.mark.parametrize(
    "text",
    [
        "ki-ll your-self",
        "Go KILL... yourself!",
        "kill your self",
        "killyourself",
        "k i l l yourself",
        "ki\u200bll yoursélf",
        "ｋｉｌｌ yourself",
        "What a load of sh1t.",
        "f.u.c.k",
        "s h i t",
        "well...shit",
        "You don't deserve to live.",
    ],
)
def test_a_blocked_phrase_is_found_however_it_is_written(text):
    assert load_blocked_phrases().occur_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "I assume the cockpit has butter, spices and grapes. My therapist is Japanese; he died laughing.",
        "The pen is blue, and it's hit the floor.",
        "Who're your Jewish and Muslim friends?",
        "Die Katze schläft.",
        "It costs $5, as I said at 4!",
        "",
    ],
)
def test_ordinary_words_pass(text):
    assert not load_blocked_phrases().occur_in(text)


@given(st.lists(st.sampled_from(["", "", "-", ".", "*", "_", " ", ", "]), min_size=7, max_size=7), st.booleans())
def test_no_punctuation_hides_a_phrase_but_a_longer_word_does(gaps, upper):
    phrases = BlockedPhrases(["bad word"])
    text = "".join(letter + gap for letter, gap in zip("badword", gaps, strict=True))
    assert phrases.occur_in(f"A {text.upper() if upper else text} here")
    assert not phrases.occur_in(f"A x{text} here")
