"""The LSTM as a `ReplyModel`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..encoding import conversation_tensors
from ..replying.conversation import Conversation
from .seq2seq_layers import DecoderState, EncodedMessage


class LstmReplyModel:
    """An `EmotionSeq2Seq` with its tokenizer."""

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.emotions: Sequence[str] = model.config.emotions
        self.end_token: int = model.config.eos_token_id
        self.vocab_size: int = model.config.vocab_size

    def input_ids(self, conversations: Sequence[Conversation]) -> Tensor:
        """What the model reads of each conversation, (conversations, length), padded on the right."""
        ids, _ = self._read(conversations, self.model.config.history_turns)
        return ids.to(self.model.device)

    @torch.inference_mode()
    def begin(self, conversations: Sequence[Conversation], emotions: Sequence[str]) -> "LstmDrafts":
        distinct: dict[Conversation, int] = {}
        owners = [distinct.setdefault(conversation, len(distinct)) for conversation in conversations]
        input_ids = self.input_ids(list(distinct))
        emotion_ids = [self.emotions.index(name) for name in emotions]
        return LstmDrafts(self.model, input_ids, input_ids.new_tensor(owners), input_ids.new_tensor(emotion_ids))

    def texts(self, replies: Sequence[Sequence[int]]) -> list[str]:
        return [self.tokenizer.backend_tokenizer.decode(list(ids)).strip() for ids in replies]

    def fitting_chances(self, conversations: Sequence[Conversation]) -> list[dict[str, float]]:
        return self.model.fitting_chances(self.input_ids(conversations))

    @torch.inference_mode()
    def felt_emotions(self, conversations: Sequence[Conversation]) -> list[str]:
        ids, _ = self._read(conversations, 0)
        return [self.emotions[index] for index in self.model.felt_emotion_ids(ids.to(self.model.device)).tolist()]

    def cuts(self, conversations: Sequence[Conversation]) -> list[bool]:
        _, is_cut = self._read(conversations, 0)
        return is_cut.tolist()

    def _read(self, conversations: Sequence[Conversation], earlier: int) -> tuple[Tensor, Tensor]:
        config = self.model.config
        turns = [conversation.last_turns(earlier) for conversation in conversations]
        return conversation_tensors(self.tokenizer, turns, config.context_tokens, config.pad_token_id)


class LstmDrafts:
    """Draft i answers the conversation `input_ids[owners[i]]`. All that changes is a tensor attribute, for `repeat`."""

    def __init__(self, model: Any, input_ids: Tensor, owners: Tensor, emotion_ids: Tensor) -> None:
        config = model.config
        if config.variant in ("enc-bef", "enc-aft"):
            self.encoded = model.encoder(input_ids[owners], None, emotion_ids)
            owners = torch.arange(owners.shape[0], device=owners.device)
        else:  # the encoder does not see the emotion, so a conversation is encoded once for all of them
            self.encoded = model.encoder(input_ids)
        self.model = model
        self.owners = owners
        self.emotion_ids = emotion_ids
        self.hidden = self.encoded.hidden[owners]
        self.cell = self.encoded.cell[owners]
        self.said = torch.zeros_like(self.encoded.padding[owners]) if config.copies else None
        self.last_tokens = torch.full_like(owners, config.decoder_start_token_id)
        always = model.generation_config.suppress_tokens or ()
        at_first = model.generation_config.begin_suppress_tokens or ()
        self.later_bans = _bans(always, config.vocab_size, owners.device)
        self.bans = _bans([*always, *at_first], config.vocab_size, owners.device)

    def next_log_probabilities(self) -> Tensor:
        read = ("last_hidden_state", "attention_keys", "padding", "token_ids")
        message = EncodedMessage(**{name: self.encoded[name].index_select(0, self.owners) for name in read})
        state = DecoderState(self.hidden, self.cell, said=self.said)
        logits, state = self.model.step(self.last_tokens, self.emotion_ids, message, state)
        self.hidden = state.hidden
        self.cell = state.cell
        self.said = state.said
        return (logits.float() + self.bans).log_softmax(1).cpu()

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        rows = parents.to(self.owners.device)
        self.owners = self.owners[rows]
        self.emotion_ids = self.emotion_ids[rows]
        self.hidden = self.hidden[rows]
        self.cell = self.cell[rows]
        self.said = None if self.said is None else self.said[rows]
        self.last_tokens = tokens.to(rows.device)
        self.bans = self.later_bans


def _bans(tokens: Sequence[int], vocab_size: int, device: torch.device) -> Tensor:
    """What is added to the logits so that those tokens are never written."""
    banned = torch.tensor([*tokens, -1], device=device)  # never empty
    is_banned = (torch.arange(vocab_size, device=device)[:, None] == banned).sum(1) > 0
    return torch.where(is_banned, -torch.inf, 0.0)
