"""The LSTM encoder-decoder with attention that replies with a chosen emotion (Huang et al., 2018)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.generation.utils import ALL_CACHE_NAMES
from transformers.utils import ModelOutput

from .configuration_emotion import EmotionSeq2SeqConfig
from .generation_emotion import EmotionGenerationMixin
from .generation_guard import PhraseGuard
from .modeling_common import EmotionPreTrainedModel, MaskedLSTM, SequenceDropout, length_mask, move_padding_right
from .modeling_critic import ReplyCritic
from .modeling_linear import Linear, Shortlist, linear
from .modeling_word_loss import SummedWordLoss

IGNORED_LABEL = -100
# generate() carries state under one name, which changed within transformers 5, and silently drops any other.
STATE_NAME = "cache" if "cache" in ALL_CACHE_NAMES else "past_key_values"


@dataclass
class EncodedMessage(ModelOutput):
    """Batch-first tensors only, as beam search repeats each along dimension 0."""

    last_hidden_state: Tensor  # (batch, length, hidden)
    # ModelOutput demands that the other fields default to None, though the encoder always fills them.
    attention_keys: Any = None  # (batch, length, hidden)
    padding: Any = None  # (batch, length)
    hidden: Any = None  # (batch, hidden)
    cell: Any = None  # (batch, hidden)

    def attend(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Contexts (batch, queries, hidden) and weights (batch, queries, length)."""
        scores = queries @ self.attention_keys.mT
        weights = scores.masked_fill(self.padding[:, None], -torch.inf).softmax(-1)
        return weights @ self.last_hidden_state, weights


@dataclass
class DecoderState:
    """What one decoder step hands to the next: two (batch, hidden) tensors, and the tokens read so far."""

    hidden: Tensor
    cell: Tensor
    steps: int = 0
    is_compileable = False

    def reorder_cache(self, beam_indices: Tensor) -> None:
        self.hidden, self.cell = self.hidden[beam_indices], self.cell[beam_indices]

    def get_seq_length(self) -> int:
        return self.steps


@dataclass
class ReplyOutput(ModelOutput):
    """The state is in `cache` or `past_key_values`, whichever the installed transformers uses."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: DecoderState | None = None
    past_key_values: DecoderState | None = None
    cross_attentions: tuple[Tensor] | None = None
    decoder_hidden_states: tuple[Tensor] | None = None
    decoder_attentions: None = None  # generate() reads it; an LSTM has no self-attention


class Encoder(nn.Module):
    """Owns the word embedding, which the decoder borrows, and the emotion tokens of Enc-bef and Enc-aft."""

    main_input_name = "input_ids"

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        if config.variant in ("enc-bef", "enc-aft"):
            self.emotion_tokens = nn.Embedding(len(config.emotions), config.embedding_size)
        size = config.hidden_size // 2 if config.bidirectional else config.hidden_size
        self.lstm = MaskedLSTM(config.embedding_size, size, config.encoder_layers, config.bidirectional, config.dropout)
        self.attention = Linear(config.hidden_size, config.hidden_size, bias=False)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, emotion_ids: Tensor | None = None, **unused: Any
    ) -> EncodedMessage:
        input_ids, lengths = move_padding_right(input_ids, attention_mask, self.config.pad_token_id)
        embedded = self.embedding(input_ids)
        if self.config.variant in ("enc-bef", "enc-aft"):
            token = self.emotion_tokens(_required(emotion_ids, self.config))[:, None]
            if self.config.variant == "enc-bef":
                embedded = torch.cat([token, embedded], 1)
            else:
                embedded = torch.cat([embedded, token], 1)
                embedded = torch.where(length_mask(lengths, embedded.shape[1])[..., None], embedded, token)
            lengths = lengths + 1
        lengths = lengths.clamp(min=1)
        states, (hidden, cell) = self.lstm(embedded, lengths, final_state=True)
        keys = self.attention(states)
        return EncodedMessage(states.to(keys), keys, ~length_mask(lengths, states.shape[1]), hidden, cell)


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
        vectors, attention = [], []
        for gates in input_gates.unbind(1):
            enter, forget, candidate, leave = (gates + self.recurrent_gates(hidden)).chunk(4, -1)
            cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
            output = leave.sigmoid() * cell.tanh()
            context, weights = message.attend(output[:, None])
            hidden = self.combine(torch.cat([context.squeeze(1), output], -1)).tanh()
            vectors.append(hidden)
            attention.append(weights)
        return torch.stack(vectors, 1), torch.cat(attention, 1), DecoderState(hidden, cell, state.steps + len(vectors))


def _required(emotion_ids: Tensor | None, config: EmotionSeq2SeqConfig) -> Tensor:
    if emotion_ids is None:
        raise ValueError(f"pass emotion_ids, or emotion= to generate(); choose from {', '.join(config.emotions)}")
    return emotion_ids


class EmotionSeq2Seq(EmotionPreTrainedModel, EmotionGenerationMixin):
    """Enc-bef, Enc-aft, Dec or the unconditioned baseline, by `config.variant`. All take the same inputs."""

    config_class = EmotionSeq2SeqConfig
    accepts_loss_kwargs = False

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self.dropout = SequenceDropout(config.dropout)
        outputs = config.embedding_size if config.tie_output else config.vocab_size
        self.output = Linear(config.hidden_size, outputs, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))
        self.critic = ReplyCritic(config) if config.critic_phrases else None
        self.guard, self.alarm = (
            PhraseGuard(states, config.vocab_size, config.guard_width) if states else None
            for states in (config.guard_states, config.alarm_states)
        )
        self.post_init()

    def get_encoder(self, modality: str | None = None) -> Encoder:
        return self.encoder

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embedding

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        emotion_ids: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        labels: Tensor | None = None,
        encoder_outputs: EncodedMessage | None = None,
        cache: DecoderState | None = None,
        past_key_values: DecoderState | None = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        loss_only: bool = False,
        shortlist: Shortlist | None = None,
        return_dict: bool | None = None,
        **unused: Any,
    ) -> ReplyOutput | tuple[Any, ...]:
        """Logits (batch, steps, vocabulary) and, given `labels`, their mean cross-entropy.

        Args:
            input_ids: The message, (batch, length), padded on either side.
            emotion_ids: Indices into `config.emotions`, (batch,).
            labels: The reply, (batch, steps), padded on either side with -100 or the padding token.
            loss_only: Return no logits, which makes training faster.
            shortlist: For `generate()`: only the likeliest words' logits are then exact.
        """
        message = self.encoder(input_ids, attention_mask, emotion_ids) if encoder_outputs is None else encoder_outputs
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("pass labels or decoder_input_ids, or call generate() for a reply")
            labels = self._right_padded(labels)
            start = torch.full_like(labels[:, :1], self.config.decoder_start_token_id)
            decoder_input_ids = torch.cat([start, labels[:, :-1]], 1)
        state = cache or past_key_values or DecoderState(message.hidden, message.cell)
        embedded = self.dropout(self.encoder.embedding(decoder_input_ids))
        vectors, attention, state = self.decoder(embedded, emotion_ids, message, state)
        features, words = self.output_factors(self.dropout(vectors))
        logits = None if loss_only else (shortlist.logits if shortlist else linear)(features, words, self.output_bias)
        loss = None
        if labels is not None:
            real = (labels != self.config.pad_token_id) & (labels != IGNORED_LABEL)
            if logits is None:
                loss = SummedWordLoss.apply(features[real], words, self.output_bias, labels[real]) / real.sum()
            else:
                loss = nn.functional.cross_entropy(logits[real], labels[real])
        output = ReplyOutput(
            loss=loss,
            logits=logits,
            cross_attentions=(attention[:, None],) if output_attentions else None,
            decoder_hidden_states=(vectors,) if output_hidden_states else None,
        )
        if use_cache or (use_cache is None and labels is None and self.config.use_cache):
            output[STATE_NAME] = state
        return output.to_tuple() if return_dict is False else output

    def output_factors(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Features (..., width) and words (vocabulary, width), whose product plus `output_bias` is the logits."""
        if self.config.tie_output:
            return self.output(vectors), self.encoder.embedding.weight
        return vectors, self.output.weight

    def message_features(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """What the choice of an emotion rests on, (batch, 2 * hidden): the encoder states' maximum and mean."""
        any_emotion = input_ids.new_full((len(input_ids),), len(self.config.emotions) - 1)
        message = self.encoder(input_ids, attention_mask, any_emotion)
        states, padding = message.last_hidden_state, message.padding[..., None]
        mean = states.masked_fill(padding, 0).sum(1) / (~padding).sum(1)
        return torch.cat([states.masked_fill(padding, -1).amax(1), mean], 1)

    def _right_padded(self, labels: Tensor) -> Tensor:
        pad = self.config.pad_token_id
        return move_padding_right(labels.masked_fill(labels == IGNORED_LABEL, pad), None, pad)[0]

    def prepare_inputs_for_generation(self, input_ids: Tensor, **kwargs: Any) -> dict[str, Any]:
        state = kwargs.get(STATE_NAME)
        return {**kwargs, "decoder_input_ids": input_ids[:, state.steps :] if state else input_ids}

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False
