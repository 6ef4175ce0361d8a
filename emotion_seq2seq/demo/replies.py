"""The tab that answers one message in every emotion."""

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from ..emotions import NON_EMOTION
from ..models.chat_settings import is_chat_config
from ..models.pipeline import EmotionReplyPipeline
from ..replying.conversation import MAX_CHARACTERS, Conversation
from ..safety.support import explanation
from ..tagging import Tagger
from . import markup
from .requests import View, field_of, turns_of

PURPOSE = "Type a message. The tagger scores its emotions, and the reply model answers it once in each emotion."
EXAMPLES = ("I am so happy, I passed!", "I am scared, my dog ran away.")
LEGEND = (
    "Each row is a word of the reply, and each column a word of the message. The stronger the blue, the more the "
    "model looked at that word while writing. What it gave to the message's end is not shown."
)
PANELS = ("emotions-in-the-message", "replies", "attention")
MOST_INTENSITY = 2
LEAST_SHOWN_SCORE = 0.05


class RepliesTab:
    """A message's emotions, its replies, and the attention behind each."""

    name = "replies"

    def __init__(self, pipeline: EmotionReplyPipeline, tagger: Tagger) -> None:
        self.pipeline = pipeline
        self.tagger = tagger

    def page(self) -> str:
        """See `Tab`."""
        slider = f'<input type="range" min="0" max="{MOST_INTENSITY}" step="0.25" value="1" data-option>'
        return markup.tab(
            self.name,
            PURPOSE,
            markup.text_box("Message", "Reply", MAX_CHARACTERS),
            markup.buttons(EXAMPLES, "Try:"),
            markup.option("Intensity", slider + '<span class="setting"></span>'),
            markup.status(),
            markup.columns([markup.panel(PANELS[0], "Emotions in the message")], [markup.panel(PANELS[1], "Replies")]),
            markup.panel(PANELS[2], "Attention"),
            keeps_turns=False,
        )

    def answer(self, request: object) -> View:
        """For the last message, at the intensity that is set now."""
        said = turns_of(request, MAX_CHARACTERS)
        panels = self._panels(said[-1].text, _intensity(field_of(request, "option"))) if said else ("", "", "")
        return View(panels=dict(zip(PANELS, panels, strict=True)))

    def _panels(self, text: str, intensity: float) -> tuple[str, str, str]:
        results = self.pipeline(text, intensity=intensity)
        first = results[0]
        if "risk" in first:
            return markup.lines([text]), markup.lines([explanation(first["risk"]), first["generated_text"]]), ""
        notes = [f"At intensity {intensity:g}."]
        if "truncated" in first:
            notes.append("The model read only the end of this message.")
        answers = [(one["emotion"], one["generated_text"]) for one in results]
        maps = [
            markup.heat(f"{emotion}: {reply}", *self._attention(text, emotion, reply), is_open=not number)
            for number, (emotion, reply) in enumerate(answers)
            if not is_chat_config(self.pipeline.model.config)
        ]
        return (
            markup.lines([text]) + self._scores(text),
            markup.lines(notes) + markup.labelled(answers),
            markup.legend(LEGEND) + "".join(maps) if maps else markup.lines(["Only the LSTMs have an attention map."]),
        )

    def _scores(self, text: str) -> str:
        scores = zip(self.tagger.scores([text])[0].tolist(), self.tagger.emotions, strict=True)
        shown = {name: score for score, name in sorted(scores, reverse=True) if score >= LEAST_SHOWN_SCORE}
        shown.pop(NON_EMOTION, None)
        return markup.bars(shown) or markup.heading("No clear emotion")

    @torch.no_grad()
    def _attention(self, message: str, emotion: str, reply: str) -> tuple[list[str], list[str], np.ndarray]:
        """The reply's words, the message's, and the weights that each of the first gave the second."""
        model = self.pipeline.model
        given, written = (self.pipeline.reply_model.input_ids([Conversation(text)]) for text in (message, reply))
        emotion_ids = given.new_tensor([model.config.emotion_id(emotion)])
        output = model(given, emotion_ids=emotion_ids, labels=written, output_attentions=True)
        weights = output.cross_attentions[0][0, 0].float().numpy(force=True)
        rows = _words(self.pipeline.tokenizer, written[0].tolist())
        columns = _words(self.pipeline.tokenizer, given[0].tolist())
        if model.config.variant == "enc-bef":
            columns = [(emotion, [0]), *((word, [place + 1 for place in places]) for word, places in columns)]
        elif model.config.variant == "enc-aft":
            columns.append((emotion, [given.shape[1]]))
        by_word = np.array(
            [[weights[np.ix_(row, column)].sum() / len(row) for _, column in columns] for _, row in rows]
        )
        return [word for word, _ in rows], [word for word, _ in columns], by_word


def _words(tokenizer: PreTrainedTokenizerBase, ids: list[int]) -> list[tuple[str, list[int]]]:
    """Whole words and the places of their tokens, since a token may be only some bytes of a letter."""
    hidden = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}

    def spelt(places: list[int]) -> str:
        return str(tokenizer.decode([ids[place] for place in places])).strip()

    groups: list[list[int]] = []
    for place in (place for place, token in enumerate(ids) if token not in hidden):
        if groups and len(spelt([*groups[-1], place]).split()) <= 1:
            groups[-1].append(place)
        else:
            groups.append([place])
    # A message that was cut may begin within a letter.
    return [(spelt(places).replace("\ufffd", ""), places) for places in groups]


def _intensity(given: object) -> float:
    try:
        intensity = float(str(given))
    except ValueError:
        intensity = np.nan
    if not 0 <= intensity <= MOST_INTENSITY:
        raise ValueError(f"The intensity must be a number from 0 to {MOST_INTENSITY}.")
    return intensity
