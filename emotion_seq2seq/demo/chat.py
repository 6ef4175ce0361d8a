"""The tab for a conversation with the reply model."""

from functools import lru_cache

from ..emotions import AUTO, expressed
from ..models.pipeline import EmotionReplyPipeline
from ..replying.replier import Reply
from ..safety.support import explanation
from . import markup
from .requests import LONGEST_TEXT, Said, View, turns_of

PURPOSE = (
    "Chat with the reply model. Choose the emotion of each reply, or let it choose. It is small, and knows no facts."
)
EXAMPLES = ("I start a new job tomorrow.", "I burnt the dinner again.")
REMEMBERED_REPLIES = 4096


class ChatTab:
    """The model gets the conversation so far, as chat messages."""

    name = "chat"

    def __init__(self, pipeline: EmotionReplyPipeline) -> None:
        self.pipeline = pipeline
        can_choose = pipeline.model.critic is not None
        self.emotions = [AUTO] * can_choose + expressed(pipeline.model.config.emotions)
        self.reply = lru_cache(REMEMBERED_REPLIES)(self._reply)

    def page(self) -> str:
        """See `Tab`."""
        return markup.tab(
            self.name,
            PURPOSE,
            markup.panel("chat-dialogue", "Conversation", is_transcript=True),
            markup.text_box("Your turn", "Send", LONGEST_TEXT),
            markup.status("New chat"),
            markup.menu("Emotion", self.emotions),
            markup.buttons(EXAMPLES, "Try:"),
        )

    def answer(self, request: object) -> View:
        """The whole transcript."""
        turns: tuple[str, ...] = ()
        bubbles = []
        for said in turns_of(request):
            reply = self.reply(turns, said)
            turns = (*turns, said.text, reply["generated_text"])
            note = explanation(reply["risk"]) if "risk" in reply else reply["emotion"]
            bubbles += [markup.bubble(markup.VISITOR, said.text), markup.bubble("Model", reply["generated_text"], note)]
        return View(panels={"chat-dialogue": "".join(bubbles)})

    def _reply(self, earlier: tuple[str, ...], said: Said) -> Reply:
        turns = enumerate([*earlier, said.text])
        messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in turns]
        return self.pipeline(messages, emotion=said.option or self.emotions[0])[0]
