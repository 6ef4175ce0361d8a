"""The reply model's encoder, decoder and pointer, and what passes between them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration import EmotionSeq2SeqConfig
from .linear import Linear
from .masked_lstm import MaskedLSTM, keep_last, length_mask, move_padding_right

# A score that no softmax notices. Minus infinity would make gradients nan.
NEVER = -1e4
SIGN_SCALE = 2.0  # a sign is one number beside hundreds, and would otherwise be learned slowly


@dataclass
class EncodedMessage(ModelOutput):
    """Batch-first tensors only, as beam search repeats each along dimension 0."""

    last_hidden_state: Tensor  # (batch, length, hidden)
    # ModelOutput demands that the other fields default to None, though the encoder always fills them.
    attention_keys: Any = None  # (batch, length, hidden)
    padding: Any = None  # (batch, length)
    hidden: Any = None  # (batch, hidden)
    cell: Any = None  # (batch, hidden)
    token_ids: Any = None  # (batch, length); padding where an emotion's token stands

    def attend(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Contexts (batch, queries, hidden) and weights (batch, queries, length)."""
        scores = queries @ self.attention_keys.transpose(1, 2)
        weights = scores.masked_fill(self.padding[:, None], -torch.inf).softmax(-1)
        return weights @ self.last_hidden_state, weights


@dataclass
class DecoderState:
    """What one decoder step hands to the next: two (batch, hidden) tensors, and the tokens read so far."""

    hidden: Tensor
    cell: Tensor
    steps: int = 0
    said: Tensor | None = None  # for a pointer: the conversation's tokens that the reply has, (batch, length)
    is_compileable = False

    def reorder_cache(self, beam_indices: Tensor) -> None:
        self.hidden = self.hidden[beam_indices]
        self.cell = self.cell[beam_indices]
        if self.said is not None:
            self.said = self.said[beam_indices]

    def get_seq_length(self) -> int:
        return self.steps


class Encoder(nn.Module):
    """Owns the word embedding, which the decoder borrows, and the emotion tokens of Enc-bef and Enc-aft."""

    main_input_name = "input_ids"

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        if config.variant in ("enc-bef", "enc-aft"):
            self.emotion_tokens = nn.Embedding(len(config.emotions), config.embedding_size)
        if config.history_turns:
            self.turn_marks = nn.Embedding(2, config.embedding_size)  # the message, or an earlier turn
        size = config.hidden_size // 2 if config.bidirectional else config.hidden_size
        self.lstm = MaskedLSTM(config.embedding_size, size, config.encoder_layers, config.bidirectional, config.dropout)
        self.attention = Linear(config.hidden_size, config.hidden_size, bias=False)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, emotion_ids: Tensor | None = None, **unused: Any
    ) -> EncodedMessage:
        input_ids, lengths = move_padding_right(input_ids, attention_mask, self.config.pad_token_id)
        input_ids, lengths = keep_last(input_ids, lengths, self.config.context_tokens)
        embedded = self._embedded(input_ids)
        if self.config.variant in ("enc-bef", "enc-aft"):
            token = self.emotion_tokens(_required(emotion_ids, self.config))[:, None]
            if self.config.variant == "enc-bef":
                embedded = torch.cat([token, embedded], 1)
            else:
                embedded = torch.cat([embedded, token], 1)
                embedded = torch.where(length_mask(lengths, embedded.shape[1])[..., None], embedded, token)
            side = (1, 0) if self.config.variant == "enc-bef" else (0, 1)
            input_ids = nn.functional.pad(input_ids, side, value=self.config.pad_token_id)
            lengths = lengths + 1
        lengths = lengths.clamp(min=1)
        states, (hidden, cell) = self.lstm(embedded, lengths, final_state=True)
        keys = self.attention(states)
        padding = ~length_mask(lengths, states.shape[1])
        return EncodedMessage(states.to(keys), keys, padding, hidden, cell, input_ids)

    def _embedded(self, input_ids: Tensor) -> Tensor:
        embedded = self.embedding(input_ids)
        if self.training and self.config.token_dropout:
            embedded = embedded * (torch.rand_like(embedded[..., :1]) >= self.config.token_dropout)
        if self.config.history_turns:
            # Every turn closes with the end mark.
            turns_from_end = (input_ids == self.config.eos_token_id).long().flip(1).cumsum(1).flip(1)
            embedded = embedded + self.turn_marks((turns_from_end > 1).long())
        return embedded


class Decoder(nn.Module):
    """An LSTM cell whose recurrent input is the attentional vector of the step before."""

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        size = config.hidden_size
        self.input_gates = Linear(config.embedding_size, 4 * size)
        self.recurrent_gates = Linear(size, 4 * size, bias=False)
        if config.variant == "dec":
            # A vector times a matrix into the gates is itself a learned vector per emotion.
            self.emotion_gates = nn.Embedding(len(config.emotions), 4 * size)
        self.combine = Linear(2 * size, size)

    def forward(
        self, embedded: Tensor, emotion_ids: Tensor | None, message: EncodedMessage, state: DecoderState
    ) -> tuple[Tensor, Tensor, DecoderState]:
        """Attentional vectors (batch, steps, hidden), attention (batch, steps, length), and the next state."""
        input_gates = self.input_gates(embedded)
        if self.config.variant == "dec":
            input_gates = input_gates + self.emotion_gates(_required(emotion_ids, self.config))[:, None].to(input_gates)
        hidden, cell = state.hidden, state.cell
        gate_sizes = [self.config.hidden_size] * 4
        vectors, attention = [], []
        for gates in input_gates.unbind(1):
            enter, forget, candidate, leave = (gates + self.recurrent_gates(hidden)).split(gate_sizes, -1)
            cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
            output = leave.sigmoid() * cell.tanh()
            context, weights = message.attend(output[:, None])
            hidden = self.combine(torch.cat([context.squeeze(1), output], -1)).tanh()
            vectors.append(hidden)
            attention.append(weights)
        return torch.stack(vectors, 1), torch.cat(attention, 1), DecoderState(hidden, cell, state.steps + len(vectors))


class Pointer(nn.Module):
    """Scores for copying each token of the conversation, which share one softmax with the vocabulary's."""

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        self.query = Linear(config.hidden_size, config.hidden_size + 2)

    def forward(
        self, vectors: Tensor, previous_ids: Tensor, message: EncodedMessage, said_before: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Scores (batch, steps, length), and the next `DecoderState.said`.

        Args:
            vectors, previous_ids: Each step's attentional vector, and the token that it read.
        """
        ids = message.token_ids
        just_said = previous_ids[:, :, None] == ids[:, None]
        said = just_said.long().cumsum(1) > 0
        if said_before is not None:
            said = said | said_before[:, None]
        # These two signs keep a word of several pieces whole, and keep it from being copied twice.
        follows = torch.cat([torch.zeros_like(just_said[..., :1]), just_said[..., :-1]], -1)
        query, follows_weight, said_weight = self.query(vectors).split([self.config.hidden_size, 1, 1], -1)
        signs = follows_weight * follows + said_weight * said
        scores = query @ message.last_hidden_state.transpose(1, 2) + SIGN_SCALE * signs
        is_mark = (ids == self.config.pad_token_id) | (ids == self.config.eos_token_id)
        return scores.float().masked_fill(is_mark[:, None], NEVER), said[:, -1]


def with_copies(logits: Tensor, copy_scores: Tensor, token_ids: Tensor) -> Tensor:
    """Logits (batch, steps, vocabulary) in which a token also has the weight of every place that holds it."""
    elsewhere = token_ids[:, None, :, None] != token_ids[:, None, None]
    totals = copy_scores[:, :, None].masked_fill(elsewhere, NEVER).logsumexp(-1)
    places = token_ids[:, None].expand_as(copy_scores)
    gains = nn.functional.softplus(totals - logits.gather(-1, places))
    # A token's gain is added once, however many places hold it.
    shares = gains / (~elsewhere).sum(-1)
    return logits.scatter_add(-1, places, shares.to(logits))


def _required(emotion_ids: Tensor | None, config: EmotionSeq2SeqConfig) -> Tensor:
    if emotion_ids is None:
        raise ValueError(f"pass emotion_ids, or emotion= to generate(); choose from {', '.join(config.emotions)}")
    return emotion_ids
