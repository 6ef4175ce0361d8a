"""The LSTM as a `ReplyModel`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..encoding import conversation_ids
from ..replying.conversation import Conversation
from .seq2seq_layers import DecoderState, EncodedMessage


class LstmReplyModel:
    """An `EmotionSeq2Seq` with its tokenizer."""

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.emotions: Sequence[str] = model.config.emotions
        self.end_token: int = model.config.eos_token_id

    def input_ids(self, conversations: Sequence[Conversation]) -> Tensor:
        """What the model reads of each conversation, (conversations, length), padded on the right."""
        config = self.model.config
        rows = [ids[-config.context_tokens :] for ids in self._ids(conversations, config.history_turns)]
        width = max(map(len, rows))
        padded = [row + [config.pad_token_id] * (width - len(row)) for row in rows]
        return torch.tensor(padded, device=self.model.device)

    @torch.inference_mode()
    def begin(self, conversations: Sequence[Conversation], emotions: Sequence[str]) -> "LstmDrafts":
        emotion_ids = [self.emotions.index(name) for name in emotions]
        # Dec's encoder does not see the emotion, so a conversation is encoded once for all of them.
        told = [0] * len(emotions) if self.model.config.variant == "dec" else emotion_ids
        distinct: dict[tuple[Conversation, int], int] = {}
        owners = [distinct.setdefault(key, len(distinct)) for key in zip(conversations, told, strict=True)]
        input_ids = self.input_ids([conversation for conversation, _ in distinct])
        encoded = self.model.encoder(input_ids, None, input_ids.new_tensor([emotion for _, emotion in distinct]))
        return LstmDrafts(self.model, encoded, input_ids.new_tensor(owners), input_ids.new_tensor(emotion_ids))

    def texts(self, replies: Sequence[Sequence[int]]) -> list[str]:
        return [self.tokenizer.backend_tokenizer.decode(list(ids)).strip() for ids in replies]

    def fitting_chances(self, conversations: Sequence[Conversation]) -> list[dict[str, float]]:
        return self.model.fitting_chances(self.input_ids(conversations))

    @torch.inference_mode()
    def felt_emotions(self, conversations: Sequence[Conversation]) -> list[str]:
        ids = self.input_ids([Conversation(conversation.message) for conversation in conversations])
        logits = self.model.critic.emotion_logits(ids, ids != self.model.config.pad_token_id)
        return [self.emotions[index] for index in logits.argmax(1).tolist()]

    def cuts(self, conversations: Sequence[Conversation]) -> list[bool]:
        return [len(ids) > self.model.config.context_tokens for ids in self._ids(conversations, 0)]

    def _ids(self, conversations: Sequence[Conversation], earlier: int) -> list[list[int]]:
        turns = [conversation.last_turns(earlier) for conversation in conversations]
        return conversation_ids(self.tokenizer, turns, self.model.config.context_tokens)


class LstmDrafts:
    """Draft i answers the encoded conversation `owners[i]`."""

    def __init__(self, model: Any, encoded: EncodedMessage, owners: Tensor, emotion_ids: Tensor) -> None:
        self.model = model
        self.encoded = encoded
        self.owners = owners
        self.emotion_ids = emotion_ids
        self.state = DecoderState(encoded.hidden[owners], encoded.cell[owners])
        self.last_tokens = torch.full_like(owners, model.config.decoder_start_token_id)

    @torch.inference_mode()
    def next_log_probabilities(self) -> np.ndarray:
        settings = self.model.generation_config
        suppressed = [*(settings.suppress_tokens or ())]
        if not self.state.steps:
            suppressed += settings.begin_suppress_tokens or ()
        message = EncodedMessage(**{name: part.index_select(0, self.owners) for name, part in self.encoded.items()})
        logits, self.state = self.model.step(self.last_tokens, self.emotion_ids, message, self.state)
        logits[:, suppressed] = -torch.inf
        return logits.float().log_softmax(1).numpy(force=True)

    @torch.inference_mode()
    def extend(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        rows = torch.from_numpy(parents).to(self.owners.device)
        self.owners = self.owners[rows]
        self.emotion_ids = self.emotion_ids[rows]
        self.state.reorder_cache(rows)
        self.last_tokens = torch.from_numpy(tokens).to(rows.device)
