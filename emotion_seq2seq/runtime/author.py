"""`write.onnx` as an `Author`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from ..emotions import AUTO
from ..replying.conversation import Conversation
from ..replying.interface import Written
from ..replying.settings import SearchSettings, emotion_table
from .graph import Graph, end_to_end


@dataclass
class GraphAuthor:
    """It only tokenises and decodes: the graph chooses emotions and searches.

    Args:
        tokenizer: From `graph_tokenizer`.
    """

    graph: Graph
    tokenizer: Tokenizer
    emotions: Sequence[str]
    history_turns: int

    def __post_init__(self) -> None:
        self.vocab_size = self.tokenizer.get_vocab_size()

    def candidates(
        self,
        conversations: Sequence[Conversation],
        emotions: Sequence[str],
        emotion_map: Mapping[str, str],
        settings: SearchSettings,
    ) -> list[Written]:
        distinct: dict[Conversation, int] = {}
        owners = [distinct.setdefault(conversation, len(distinct)) for conversation in conversations]
        turns = [conversation.last_turns(self.history_turns) for conversation in distinct]
        names = [*self.emotions, AUTO]
        output = self.graph(
            turn_tokens=end_to_end(self.tokenizer, [turn for own in turns for turn in own]),
            turn_counts=np.array([len(own) for own in turns], np.int64),
            owners=np.array(owners, np.int64),
            emotions=np.array([names.index(name) for name in emotions], np.int64),
            emotion_map=emotion_table(emotion_map, self.emotions),
            candidates=np.array(settings.candidates, np.int64),
            max_new_tokens=np.array(settings.max_new_tokens, np.int64),
            intensity=np.array(settings.intensity, np.float32),
            likings=settings.likings(conversations, self.vocab_size),
        )
        texts = self.tokenizer.decode_batch(output["candidate_tokens"].tolist())
        width = settings.candidates
        return [
            Written(names[emotion], texts[row * width : (row + 1) * width], bool(output["is_cut"][owner]))
            for row, (emotion, owner) in enumerate(zip(output["chosen_emotions"], owners, strict=True))
        ]
