"""Turning corpus text, which is often tokenised or lower-cased, back into text as people write it."""

import html
import re
import unicodedata

_QUOTES = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "\ufeff": None, "\u200b": None})
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,6});")
_REPAIRS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"_comma_", ","),  # EmpatheticDialogues' escape
        (r"(?<=\w) ' ?(?=(?:s|t|m|d|re|ve|ll)\b)", "'"),
        (r"(?<=\w) (?=n't\b)", ""),
        (r" (?![:;]\))(?=[.,!?;:%)]+(?: |$))", ""),  # but not before a smiley
        (r"(?<=[($]) ", ""),
        (r'(^| )" ([^"]*?) "(?=[ .,!?]|$)', r'\1"\2"'),
        (r"^- ", ""),  # a subtitle's change of speaker
        (r"(?<=[a-z],)(?=[a-z])", " "),
    ]
]
_GLUED_SENTENCES = re.compile(r"(?<=[a-z]{2}[.!?])(?=[A-Z](?:[a-z' ]))")
_SENTENCE_START = re.compile(r"(?:^|(?<=[!?] )|(?<=[a-z]{2}\. ))[a-z](?![a-z]*[A-Z])")
_PRONOUN_I = re.compile(r"(?<!\S)i(?=[ ',!?]|\.?$)")
_ENGLISH_WORD = re.compile(r"\b(?:the|you|and|that|what|this|with|it|i'm)\b", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"[\s!-/:-@\[-`{-~]+")


def clean(text: str) -> str:
    """Ordinary spacing and quotes; words and letter case stay."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = " ".join(unicodedata.normalize("NFC", text.translate(_QUOTES)).split())
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return _GLUED_SENTENCES.sub(" ", text)


def capitalise(text: str, english: bool = True) -> str:
    """Capitals on sentences and on English "I". Only replies get them, so that models still see messages as typed."""
    text = _SENTENCE_START.sub(lambda letter: letter[0].upper(), text)
    return _PRONOUN_I.sub("I", text) if english else text


def looks_english(turns: list[str]) -> bool:
    """Other languages have a word "i" that takes no capital."""
    return any(map(_ENGLISH_WORD.search, turns))


def comparison_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing or ASCII punctuation."""
    return _NOT_A_WORD.sub("", text).casefold()
