"""The tab for a conversation with the reply model."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from ..emotions import AUTO, expressed
from ..models.pipeline import EmotionReplyPipeline
from ..replying.replier import Reply
from ..safety.support import explanation
from . import markup
from .requests import LONGEST_TEXT, Said, View, turns_of

PURPOSE = "Chat with a reply model. Choose the emotion of each reply, or let it choose. Trust none of its facts."
EXAMPLES = ("I start a new job tomorrow.", "I burnt the dinner again.")
REMEMBERED_REPLIES = 4096


class ChatTab:
    """The model gets the conversation so far, as chat messages.

    Args:
        others: Further models on offer, by the names that the menu shows. Each is loaded when first chosen.
    """

    name = "chat"

    def __init__(
        self, pipeline: EmotionReplyPipeline, name: str, others: Mapping[str, Callable[[], EmotionReplyPipeline]]
    ) -> None:
        self.models = {name: lambda: pipeline} | {other: cache(load) for other, load in others.items()}
        config = pipeline.model.config
        self.emotions = [AUTO] * bool(config.auto_emotions) + expressed(config.emotions)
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
            markup.menu("Model", self.models),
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
        emotion, _, model = said.option.partition("\n")
        load = self.models.get(model) or next(iter(self.models.values()))
        try:
            return load()(messages, emotion=emotion or self.emotions[0])[0]
        except OSError as error:
            raise ValueError(f"That model cannot be loaded: {error}. Please start a new chat.") from error
