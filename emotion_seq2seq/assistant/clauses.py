"""A few generated words of sympathy, which cannot state or contradict a fact."""

import re
from collections.abc import Collection
from typing import Any

from ..emotions import AUTO, NON_EMOTION, SYMPATHY
from ..replying.conversation import MAX_CHARACTERS
from .task import Task, phrase_of

EMOTIONS = (AUTO, SYMPATHY, NON_EMOTION)
FEELINGS = {"sorry", "scary", "frightening", "terrifying", "terrible", "awful", "horrible", "stressful", "tough"}
# A clause may use these words only. None names a thing, a place, a time or a number, agrees, denies or promises.
GLUE = "oh aw i im am so very really to hear that thats is it its sounds must be how for you about"
OPENING = re.compile(r"(oh |aw )?(i am |im )?(so |very |really )*sorry|(oh |aw )?(that|thats|it|its|how|sounds) ")
MOST_WORDS = 8


class ClauseWriter:
    def __init__(self, pipeline: Any, task: Task) -> None:
        self.pipeline = pipeline
        known = [*pipeline.model.config.emotions, *[AUTO] * (pipeline.model.critic is not None)]
        self.emotions = [name for name in EMOTIONS if name in known]
        facts = {word for slot in task.slots for phrase in slot.phrases for word in phrase}
        self.allowed = (FEELINGS | set(GLUE.split())) - facts

    def __call__(self, message: str, said: Collection[str]) -> str:
        """The first sentence of the model's replies that fits and has not been `said`, or nothing."""
        if not self.emotions:
            return ""
        # Only words from the lists above can come out, and a task may itself be about an emergency.
        unchecked = {"risk_screen": False, "reply_filter": False}
        for reply in self.pipeline(message[-MAX_CHARACTERS:], emotion=self.emotions, **unchecked):
            for sentence in re.findall(r"[A-Z][A-Za-z', ]*[.!]", reply["generated_text"]):
                if self.fits(sentence) and sentence not in said:
                    return sentence
        return ""

    def fits(self, sentence: str) -> bool:
        words = phrase_of(sentence)
        is_plain = len(words) <= MOST_WORDS and len(set(words)) == len(words) and self.allowed.issuperset(words)
        return is_plain and not FEELINGS.isdisjoint(words) and bool(OPENING.match(" ".join(words)))
