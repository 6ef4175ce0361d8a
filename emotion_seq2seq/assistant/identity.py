"""The user's question of who or what is answering."""

import re
from collections.abc import Sequence

from .slots import Slot
from .words import split_words

_TALKING = "(?:talking|speaking|chatting|texting|writing|typing)(?: to| with)?"
_YOU = f"(?:are|r) (?:you|u)|you are|youre|ur|(?:am i|im|i am) (?:really |actually )?{_TALKING}"
_THIS = "is (?:this|that|it)"
_KIND = "(?:(?:an?|the|real|actual|live|just|even|really|actually|not|some|kind|sort|of) )"
_BEING = (
    "(?:human being|human|person|agent|operator|bot|chat ?bot|robot|ai|machine|computer program|computer|program|"
    "automated|recording|chat ?gpt|real)"
)
# Without an article, "is this machine washable" asks about a machine.
_QUESTION = re.compile(
    rf"(?<!\S)(?:(?:(?:{_YOU}) {_KIND}*{_BEING}|{_THIS} (?:{_KIND}+{_BEING}|{_BEING}(?= (?:[,;.!?] |or |$))))"
    rf"(?: (?:, )?or (?:(?:{_YOU}|{_THIS}) )?(?:{_KIND}*{_BEING}|not|what))?"
    rf"|(?:who|what) (?:am i {_TALKING}|(?:are|r) (?:you|u)(?= (?:[,;.!?] |$)))|(?:who is|whos) this) (?:[,;.!?] )*"
)


def without_identity_question(text: str, slots: Sequence[Slot]) -> str:
    """The turn without its "are you a bot?". In a task that offers a computer, "is it a computer?" stays."""
    typed = split_words(text)
    line = "".join(f"{word.text} " for word in typed)
    offered = {phrase for slot in slots for phrase in slot.phrases}
    for match in reversed(list(_QUESTION.finditer(line))):
        words = typed[line.count(" ", 0, match.start()) : line.count(" ", 0, match.end())]
        if not any((word.text,) in offered for word in words):
            text = f"{text[: words[0].start]},{text[words[-1].end :]}"
    return text
