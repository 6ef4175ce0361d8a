"""A `ReplyModel` as an `Author`, through the search on torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..emotions import AUTO
from .choosing import choose_emotions
from .conversation import Conversation
from .interface import Drafts, ReplyModel, Written
from .search import Steering, beam_search
from .settings import SearchSettings


@dataclass
class StepwiseAuthor:
    """Chooses emotions for a model, and searches its drafts."""

    model: ReplyModel

    def candidates(
        self,
        conversations: Sequence[Conversation],
        emotions: Sequence[str],
        emotion_map: Mapping[str, str],
        settings: SearchSettings,
    ) -> list[Written]:
        chosen = self.resolved(conversations, emotions, emotion_map)
        texts = search(self.model, conversations, chosen, settings)
        return list(map(Written, chosen, texts, self.model.cuts(conversations)))

    def resolved(
        self, conversations: Sequence[Conversation], emotions: Sequence[str], emotion_map: Mapping[str, str]
    ) -> list[str]:
        """The emotions, with the model's choice in place of `auto`."""
        requests = list(zip(conversations, emotions, strict=True))
        asking = list(dict.fromkeys(conversation for conversation, name in requests if name == AUTO))
        chosen = dict(zip(asking, choose_emotions(self.model, asking, emotion_map), strict=True)) if asking else {}
        return [chosen[conversation] if name == AUTO else name for conversation, name in requests]


@torch.inference_mode()
def search(
    model: ReplyModel, conversations: Sequence[Conversation], emotions: Sequence[str], settings: SearchSettings
) -> list[list[str]]:
    """For each conversation and its emotion, `settings.candidates` replies, best first. The last may be repeated."""

    def begin(replies: Tensor, emotion_ids: Tensor) -> Drafts:
        names = [model.emotions[index] for index in emotion_ids.tolist()]
        return model.begin([conversations[reply] for reply in replies.tolist()], names)

    steering = Steering(
        torch.tensor(int(settings.candidates)),
        torch.tensor(int(settings.max_new_tokens)),
        torch.tensor(float(settings.intensity)),
        torch.from_numpy(settings.likings(conversations, model.vocab_size)),
    )
    emotion_ids = torch.tensor([model.emotions.index(name) for name in emotions])
    tokens = beam_search(begin, emotion_ids, model.emotions, model.end_token, steering)
    return [model.texts(rows) for rows in tokens.unflatten(0, (len(emotions), -1)).tolist()]
