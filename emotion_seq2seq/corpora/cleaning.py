"""Turning corpus text, which is often tokenised or lower-cased, back into text as people write it."""

import html
import re
import unicodedata
from collections.abc import Iterable

ENGLISH_FILE_SHARE = 0.15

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
_ENGLISH_WORD = re.compile(
    r"\b(?:the|you|your|and|that|what|this|with|it|have|thanks?|i ?['’] ?m|i am|(?:don|can) ?['’] ?t)\b", re.IGNORECASE
)
_OTHER_LETTER = re.compile(r"[^\W\da-zA-Z_]")
# Every repair needs one of these, and most typed text has none.
_MAY_NEED_REPAIR = re.compile(r"""_comma_| ['.,!?;:%)"]| n't|[($] |^[-"] |[.,!?][a-z]""", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACES = re.compile(r"[ \t\n\r\f\v\x85\u2028\u2029\ufeff]+")
# Before a digit or a bracket it has a meaning: $1.50, -5, :(
_PUNCTUATION = re.compile(r"""[.,!?;:'"…-](?![\d()])""")
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
# Windows' characters for the bytes 0x80 to 0x9f, which Latin-1 reads as control codes.
_FROM_C1 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)}
_TO_C1 = {ord(character): byte for byte, character in _FROM_C1.items()}
_MOJIBAKE = re.compile(r"[\x80-\x9f]|â€|[ÂÃÐÑ][^\x00-\x7f]|[ÄÅÎÏ×ØÙ][\xa1-\xbf]|[\xe0-\xef][\xa1-\xbf]{2}")


def clean(text: str, english: bool = True) -> str:
    """Ordinary spacing and quotes; words and letter case stay. Other languages keep their own typography."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if not text.isascii():
        text = _without_mojibake(_SURROGATE.sub("", text))  # JSON can hold half an emoji
        text = unicodedata.normalize("NFC", text)
        text = text.translate(_QUOTES) if english else text
    if not text.isprintable():
        text = _CONTROLS.sub("", text)
    if not english:
        return _SPACES.sub(" ", text).strip()
    text = " ".join(text.split())
    if not _MAY_NEED_REPAIR.search(text):
        return text
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return _GLUED_SENTENCES.sub(" ", text)


def _without_mojibake(text: str) -> str:
    """Some corpora and Facebook's exports were published with their bytes taken for Latin-1."""
    if not _MOJIBAKE.search(text):
        return text
    try:
        return text.translate(_TO_C1).encode("latin-1").decode()
    except UnicodeError:
        return text.translate(_FROM_C1)


def capitalise(text: str) -> str:
    """Capitals on sentences and on "I". Only replies get them, so that models still see messages as typed."""
    return _PRONOUN_I.sub("I", _SENTENCE_START.sub(lambda letter: letter[0].upper(), text))


def english_share(texts: Iterable[str]) -> float:
    """The share of texts with a common English word: over half of English turns, and almost none of others."""
    found = [bool(_ENGLISH_WORD.search(text[:500])) for text in texts]
    return sum(found) / max(len(found), 1)


def is_english(text: str, among_english: bool) -> bool:
    """A short turn cannot tell, so the rest of its file decides, unless it has letters that English lacks."""
    if among_english:
        return text.isascii() or not _OTHER_LETTER.search(text) or bool(_ENGLISH_WORD.search(text))
    return len(_ENGLISH_WORD.findall(text)) > 1


def comparison_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a sentence's punctuation."""
    squeezed = "".join((text if text.isascii() else text.translate(_QUOTES)).split()).casefold()
    return _PUNCTUATION.sub("", squeezed) or squeezed
