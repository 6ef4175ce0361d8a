"""The one path from conversations to safe replies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from ..emotions import AUTO, CRISIS_SUPPORT, NON_EMOTION
from ..safety.rules import Reading, SafetyRules
from .conversation import Conversation
from .interface import Author, Written
from .settings import SearchSettings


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
    """A conversation, what the safety rules made of it, and one emotion to answer it with, which may be `auto`."""

    conversation: Conversation
    reading: Reading
    emotion: str


# Another way of decoding than the search, all of whose texts are shown.
Writer = Callable[[list[Conversation], list[str], Mapping[str, str]], list[Written]]


@dataclass
class Replier:
    """Screens messages, has the author write, and lets through only replies that pass the check."""

    author: Author
    rules: SafetyRules
    settings: SearchSettings = field(default_factory=SearchSettings)
    emotion_map: Mapping[str, str] = field(default_factory=dict)

    def answer(
        self, conversations: Sequence[Conversation], emotions: Sequence[str], write: Writer | None = None
    ) -> list[list[Reply]]:
        """For each conversation, its replies in each of `emotions`, which are the model's names or `auto`."""
        requests = [
            Request(conversation, reading, name)
            for conversation, reading in zip(conversations, self.read(conversations), strict=True)
            for name in emotions
        ]
        replies = iter(self._written(requests, write) if write else [[one] for one in self._searched(requests)])
        return [[reply for _ in emotions for reply in next(replies)] for _ in conversations]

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
        conversations = [request.conversation for request in requests]
        groups = write(conversations, [request.emotion for request in requests], self.emotion_map)
        repeated = [
            request if request.reading.risk else Request(request.conversation, request.reading, group.emotion)
            for request, group in zip(requests, groups, strict=True)
            for _ in group.texts
        ]
        reviewed = iter(self.review(repeated, [text for group in groups for text in group.texts]))
        return [[_noting_cut(next(reviewed), group) for _ in group.texts] for group in groups]

    def _searched(self, requests: Sequence[Request]) -> list[Reply]:
        ordinary = [request for request in requests if not request.reading.risk]
        replies = iter(self._first_acceptable(ordinary) if ordinary else ())
        return [
            self._support(request.reading.risk, request.emotion) if request.reading.risk else next(replies)
            for request in requests
        ]

    def _support(self, risk: str, emotion: str) -> Reply:
        name = CRISIS_SUPPORT if emotion == AUTO else emotion
        return Reply(generated_text=self.rules.text_for(risk), emotion=name, risk=risk)

    def _first_acceptable(self, requests: list[Request]) -> list[Reply]:
        conversations = [request.conversation for request in requests]
        emotions = [request.emotion for request in requests]
        groups = self.author.candidates(conversations, emotions, self.emotion_map, self.settings)
        verdicts = self.rules.choose([request.reading for request in requests], [group.texts for group in groups])
        replies = []
        for group, verdict in zip(groups, verdicts, strict=True):
            reply = Reply(generated_text=verdict.text, emotion=group.emotion)
            if verdict.fault:
                reply["withheld"] = True
            replies.append(_noting_cut(reply, group))
        return replies


def _noting_cut(reply: Reply, written: Written) -> Reply:
    if written.is_cut and "risk" not in reply:
        reply["truncated"] = True
    return reply


def blank_replies(emotions: Sequence[str]) -> list[Reply]:
    """The answer to a blank message, so that results line up with inputs."""
    return [Reply(generated_text="", emotion=NON_EMOTION if name == AUTO else name) for name in emotions]
