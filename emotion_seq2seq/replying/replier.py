"""The one path from conversations to safe replies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from ..emotions import AUTO, CRISIS_SUPPORT, NON_EMOTION
from ..safety.rules import Reading, SafetyRules
from .choosing import choose_emotions
from .conversation import Conversation
from .interface import ReplyModel
from .search import SearchSettings, search


class Reply(TypedDict):
    """
    Attributes:
        risk: The message seems to come from someone in danger, and the text is the fixed one for that risk.
        withheld: None of the model's replies passed the check, and the text is a fixed, calm one.
        truncated: The model read only the end of the message. The safety rules read all of it.
    """

    generated_text: str
    emotion: str
    risk: NotRequired[str]
    withheld: NotRequired[bool]
    truncated: NotRequired[bool]


@dataclass(frozen=True)
class Request:
    """A conversation, what the safety rules made of it, and one emotion to answer it with."""

    conversation: Conversation
    reading: Reading
    emotion: str


# Another way of decoding than the search. It returns the same number of replies for each conversation and emotion.
Writer = Callable[[list[Conversation], list[str]], list[list[str]]]


@dataclass
class Replier:
    """Screens messages, chooses emotions, has the model write, and lets through only replies that pass the check."""

    model: ReplyModel
    rules: SafetyRules
    settings: SearchSettings = field(default_factory=SearchSettings)

    def answer(
        self,
        conversations: Sequence[Conversation],
        emotions: Sequence[str],
        emotion_map: Mapping[str, str],
        write: Writer | None = None,
    ) -> list[list[Reply]]:
        """For each conversation, its replies in each of `emotions`, which are the model's names or `auto`."""
        chosen = [AUTO] * len(conversations)
        if AUTO in emotions:
            chosen = choose_emotions(self.model, conversations, emotion_map)
        requests = [
            Request(conversation, reading, auto if name == AUTO else name)
            for conversation, reading, auto in zip(conversations, self.read(conversations), chosen, strict=True)
            for name in emotions
        ]
        replies = iter(self._written(requests, write) if write else [[one] for one in self._searched(requests)])
        results = []
        for is_cut in self.model.cuts(conversations):
            result = [(name, reply) for name in emotions for reply in next(replies)]
            for name, reply in result:
                if "risk" in reply:
                    reply["emotion"] = CRISIS_SUPPORT if name == AUTO else name
                elif is_cut:
                    reply["truncated"] = True
            results.append([reply for _, reply in result])
        return results

    def read(self, conversations: Sequence[Conversation]) -> list[Reading]:
        """What the safety rules make of each conversation."""
        return self.rules.read([conversation.last_turns(2) for conversation in conversations])

    def review(self, requests: Sequence[Request], texts: Sequence[str]) -> list[Reply]:
        """The given replies, each replaced by the default decoding's if it may not be shown."""
        faults = self.rules.faults([request.reading for request in requests], texts)
        rejected = [row for row, request in enumerate(requests) if faults[row] or request.reading.risk]
        replacements = dict(zip(rejected, self._searched([requests[row] for row in rejected]), strict=True))
        return [
            replacements.get(row) or Reply(generated_text=text, emotion=request.emotion)
            for row, (request, text) in enumerate(zip(requests, texts, strict=True))
        ]

    def _written(self, requests: list[Request], write: Writer) -> list[list[Reply]]:
        groups = write([request.conversation for request in requests], [request.emotion for request in requests])
        repeated = [request for request, texts in zip(requests, groups, strict=True) for _ in texts]
        reviewed = iter(self.review(repeated, [text for texts in groups for text in texts]))
        return [[next(reviewed) for _ in texts] for texts in groups]

    def _searched(self, requests: Sequence[Request]) -> list[Reply]:
        ordinary = [request for request in requests if not request.reading.risk]
        replies = iter(self._first_acceptable(ordinary) if ordinary else ())
        return [
            Reply(generated_text=self.rules.text_for(risk), emotion=request.emotion, risk=risk)
            if (risk := request.reading.risk)
            else next(replies)
            for request in requests
        ]

    def _first_acceptable(self, requests: list[Request]) -> list[Reply]:
        conversations = [request.conversation for request in requests]
        candidates = search(self.model, conversations, [request.emotion for request in requests], self.settings)
        replies: dict[int, Reply] = {}
        waiting = list(range(len(requests)))
        # Checking costs as much as writing, so a candidate is checked only once all better ones have failed.
        while waiting:
            texts = [candidates[row].pop(0) for row in waiting]
            faults = self.rules.faults([requests[row].reading for row in waiting], texts)
            for row, text, fault in zip(waiting, texts, faults, strict=True):
                request = requests[row]
                if not fault:
                    replies[row] = Reply(generated_text=text, emotion=request.emotion)
                elif not candidates[row]:
                    calm = self.rules.calm_text(request.reading, fault)
                    replies[row] = Reply(generated_text=calm, emotion=request.emotion, withheld=True)
            waiting = [row for row in waiting if row not in replies]
        return [replies[row] for row in range(len(requests))]


def blank_replies(emotions: Sequence[str]) -> list[Reply]:
    """The answer to a blank message, so that results line up with inputs."""
    return [Reply(generated_text="", emotion=NON_EMOTION if name == AUTO else name) for name in emotions]
