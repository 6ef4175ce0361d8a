"""The tab in which the assistant fills in its form."""

from datetime import date

from ..assistant.dialogue import Assistant, Dialogue
from ..assistant.slots import LISTED, Slot
from ..assistant.turns import Turn
from ..safety.support import REASONS
from . import markup
from .requests import LONGEST_TEXT, Said, View, field_of, turns_of

PURPOSE = (
    "The assistant fills in a form from what you type. It checks what it is unsure of, checks more when you seem "
    "stressed, and plans whether to be plain or warm."
)
TYPED_EXAMPLES = {"number": "two", "date": "tomorrow", "time": "7 pm", "text": "Sam"}
KEPT_DIALOGUES = 256


class AssistantTab:
    """Dialogues that are going on are kept, and any other is replayed from its turns."""

    name = "assistant"

    def __init__(self, assistant: Assistant) -> None:
        self.assistant = assistant
        self.kept: dict[tuple[date, tuple[Said, ...]], Dialogue] = {}

    def page(self) -> str:
        """See `Tab`."""
        value = _example(self.assistant.task.slots[0])
        talk = [
            markup.panel("assistant-dialogue", "Dialogue", is_transcript=True),
            markup.text_box("Your answer", "Send", LONGEST_TEXT),
            markup.status("New dialogue"),
            markup.buttons([value, f"I'm terrified, maybe {value}"], "Try:"),
        ]
        return markup.tab(self.name, PURPOSE, markup.columns(talk, [markup.panel("why", "Why")]))

    def answer(self, request: object) -> View:
        """The transcript, and the reasons for its last turn."""
        said = turns_of(request)
        dialogue = self._dialogue(date.fromisoformat(str(field_of(request, "today"))), said)
        bubbles = [_bubble(dialogue.turns[0])]
        for mine, turn in zip(said, dialogue.turns[1:], strict=False):
            bubbles += [markup.bubble(markup.VISITOR, mine.text), _bubble(turn)]
        last = dialogue.turns[-1]
        view = View(panels={"why": _why(last)})
        if last.finished:
            form = "; ".join(f"{name}: {value}" for name, value in (last.values or {}).items())
            bubbles.append(markup.ending(f"Submitted. {form}" if form else "Ended. Nothing was submitted."))
            view["ended_after"] = len(dialogue.turns) - 1
        view["panels"]["assistant-dialogue"] = "".join(bubbles)
        return view

    def _dialogue(self, today: date, said: tuple[Said, ...]) -> Dialogue:
        dialogue = self.kept.pop((today, said[:-1]), None) or self.assistant.start(today)
        for turn in said[len(dialogue.turns) - 1 :]:
            if not dialogue.turns[-1].finished:
                dialogue.hear(turn.text)
        self.kept[today, said] = dialogue
        if len(self.kept) > KEPT_DIALOGUES:
            del self.kept[next(iter(self.kept))]
        return dialogue


def _example(slot: Slot) -> str:
    return slot.values[1] if slot.kind == LISTED else TYPED_EXAMPLES[slot.kind]


def _bubble(turn: Turn) -> str:
    notes = [] if turn.finished else [f"{turn.tone} tone"]
    if turn.risk:
        notes.append(f"the message may be about {REASONS[turn.risk]}")
    return markup.bubble("Assistant", turn.text, "; ".join(notes))


def _why(turn: Turn) -> str:
    reason = f"{turn.reason[0].upper()}{turn.reason[1:]}."
    parts = [markup.lines([*turn.what_was_heard(), reason, *[turn.why_this_tone()] * (not turn.finished)])]
    for name, chances in turn.belief.items():
        parts += [markup.heading(f"Belief in {name}"), markup.bars(chances) or markup.lines(["Nothing yet."])]
    parts += [markup.heading("Belief about you"), markup.bars({"stressed": turn.stress, "likes warmth": turn.tender})]
    return "".join(parts)
