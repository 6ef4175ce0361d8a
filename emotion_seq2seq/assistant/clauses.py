"""The sentence that opens a warm turn: the reply model's, and unable to state or contradict a fact."""

import re
from collections.abc import Collection, Sequence

from ..emotions import AUTO, NON_EMOTION, SYMPATHY, SYNONYMS
from ..models.pipeline import EmotionReplyPipeline
from .slots import Slot
from .words import phrase_of

EMOTIONS = (AUTO, SYMPATHY, SYNONYMS["afraid"], NON_EMOTION)
FEELINGS = frozenset(
    phrase_of(
        "sorry scary frightening terrifying terrible awful horrible stressful tough hard rough worrying upsetting "
        "frustrating exhausting unsettling"
    )
)
# A clause may use these words only. None names a thing, a place, a time or a number, agrees, denies or promises.
GLUE = frozenset(
    phrase_of("oh aw i im am so very really to hear that thats is it its sounds must be how for you about")
)
OPENING = re.compile(r"(oh |aw )?((i am |im )?(so |very |really )*sorry|(that|thats|it|its|how|sounds) )")
# Where a sentence can end early: "I'm so sorry | you are stuck".
ENDING = re.compile(rf"(?i)\b(?:sorry(?: to hear that)?|{'|'.join(sorted(FEELINGS))})\b")
MOST_WORDS = 8


class ClauseWriter:
    """Keeps the opening of a reply, up to its word of feeling, and drops the rest, where the facts are."""

    def __init__(self, pipeline: EmotionReplyPipeline, slots: Sequence[Slot]) -> None:
        self.pipeline = pipeline
        known = [*pipeline.model.config.emotions, *[AUTO] * bool(pipeline.model.config.auto_emotions)]
        self.emotions = [name for name in EMOTIONS if name in known]
        facts = {word for slot in slots for phrase in slot.phrases for word in phrase}
        self.allowed = (FEELINGS | GLUE) - facts

    def __call__(self, message: str, said: Collection[str]) -> str:
        """The first opening among the model's replies that fits and has not been `said`, or nothing."""
        if not self.emotions:
            return ""
        # Only words from the lists above can come out, and the assistant has screened the message.
        for reply in self.pipeline(message, emotion=self.emotions, risk_screen=False, reply_filter=False):
            for sentence in re.findall(r"[A-Z][^.!?]*(?:[.!]|$)", reply["generated_text"]):
                ending = ENDING.search(sentence)
                clause = f"{sentence[: ending.end()]}." if ending else ""
                if self.fits(clause) and clause not in said:
                    return clause
        return ""

    def fits(self, sentence: str) -> bool:
        """Whether it is a few words of sympathy, and nothing else."""
        words = phrase_of(sentence)
        is_plain = len(words) <= MOST_WORDS and len(set(words)) == len(words) and self.allowed.issuperset(words)
        return is_plain and not FEELINGS.isdisjoint(words) and bool(OPENING.match(" ".join(words)))
