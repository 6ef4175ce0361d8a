"""The LSTM encoder-decoder with attention that replies with a chosen emotion (Huang et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationMixin
from transformers.generation import GenerationMode
from transformers.generation.utils import ALL_CACHE_NAMES
from transformers.utils import ModelOutput

from .configuration_emotion import EmotionSeq2SeqConfig
from .modeling_common import EmotionPreTrainedModel, MaskedLSTM, SequenceDropout, length_mask, move_padding_right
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
        self.attention = nn.Linear(config.hidden_size, config.hidden_size, bias=False)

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
        return EncodedMessage(states, self.attention(states), ~length_mask(lengths, states.shape[1]), hidden, cell)


class Decoder(nn.Module):
    """An LSTM cell whose recurrent input is the attentional vector of the step before."""

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        size = config.hidden_size
        self.input_gates = nn.Linear(config.embedding_size, 4 * size)
        self.recurrent_gates = nn.Linear(size, 4 * size, bias=False)
        if config.variant == "dec":
            # A vector times a matrix into the gates is itself a learned vector per emotion.
            self.emotion_gates = nn.Embedding(len(config.emotions), 4 * size)
        self.combine = nn.Linear(2 * size, size)

    def forward(
        self, embedded: Tensor, emotion_ids: Tensor | None, message: EncodedMessage, state: DecoderState
    ) -> tuple[Tensor, Tensor, DecoderState]:
        """Attentional vectors (batch, steps, hidden), attention (batch, steps, length), and the next state."""
        input_gates = self.input_gates(embedded)
        if self.config.variant == "dec":
            input_gates = input_gates + self.emotion_gates(_required(emotion_ids, self.config))[:, None].to(input_gates)
        values = message.last_hidden_state.to(message.attention_keys)
        hidden, cell = state.hidden, state.cell
        vectors, attention = [], []
        for gates in input_gates.unbind(1):
            enter, forget, candidate, leave = (gates + self.recurrent_gates(hidden)).chunk(4, -1)
            cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
            output = leave.sigmoid() * cell.tanh()
            scores = output[:, None] @ message.attention_keys.mT
            weights = scores.masked_fill(message.padding[:, None], -torch.inf).softmax(-1)
            hidden = self.combine(torch.cat([(weights @ values).squeeze(1), output], -1)).tanh()
            vectors.append(hidden)
            attention.append(weights)
        return torch.stack(vectors, 1), torch.cat(attention, 1), DecoderState(hidden, cell, state.steps + len(vectors))


def _required(emotion_ids: Tensor | None, config: EmotionSeq2SeqConfig) -> Tensor:
    if emotion_ids is None:
        raise ValueError(f"pass emotion_ids, or emotion= to generate(); choose from {', '.join(config.emotions)}")
    return emotion_ids


class EmotionSeq2Seq(EmotionPreTrainedModel, GenerationMixin):
    """Enc-bef, Enc-aft, Dec or the unconditioned baseline, by `config.variant`. All take the same inputs."""

    config_class = EmotionSeq2SeqConfig
    accepts_loss_kwargs = False
    _supported_generation_modes = (
        GenerationMode.GREEDY_SEARCH,
        GenerationMode.SAMPLE,
        GenerationMode.BEAM_SEARCH,
        GenerationMode.BEAM_SAMPLE,
    )

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self.dropout = SequenceDropout(config.dropout)
        outputs = config.embedding_size if config.tie_output else config.vocab_size
        self.output = nn.Linear(config.hidden_size, outputs, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))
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
        return_dict: bool | None = None,
        **unused: Any,
    ) -> ReplyOutput | tuple[Any, ...]:
        """Logits (batch, steps, vocabulary) and, given `labels`, their mean cross-entropy.

        Args:
            input_ids: The message, (batch, length), padded on either side.
            emotion_ids: Indices into `config.emotions`, (batch,).
            labels: The reply, (batch, steps), padded on either side with -100 or the padding token.
            loss_only: Return no logits, which makes training faster.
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
        features, words = self.dropout(vectors), self.output.weight
        if self.config.tie_output:
            features, words = self.output(features), self.encoder.embedding.weight
        logits = None if loss_only else nn.functional.linear(features, words, self.output_bias)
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

    def _right_padded(self, labels: Tensor) -> Tensor:
        pad = self.config.pad_token_id
        return move_padding_right(labels.masked_fill(labels == IGNORED_LABEL, pad), None, pad)[0]

    def generate(
        self, inputs: Tensor | None = None, *args: Any, emotion: str | Sequence[str] | None = None, **kwargs: Any
    ) -> Any:
        """Stock `generate()`, with `emotion`: one name for all rows, or a name for each."""
        if emotion is not None:
            if kwargs.get("emotion_ids") is not None:
                raise ValueError("pass emotion or emotion_ids, not both")
            messages = inputs if inputs is not None else kwargs.get("input_ids")
            rows = len(messages if messages is not None else kwargs["encoder_outputs"].hidden)
            names = [emotion] * rows if isinstance(emotion, str) else list(emotion)
            if len(names) != rows:
                raise ValueError(f"got {len(names)} emotions for {rows} messages; give one name, or one for each")
            kwargs["emotion_ids"] = torch.tensor([self.config.emotion_id(name) for name in names], device=self.device)
        if kwargs.get("guidance_scale") not in (None, 1):
            raise ValueError("guidance_scale is not supported: it needs a decoder-only model")
        return super().generate(inputs, *args, **kwargs)

    def prepare_inputs_for_generation(self, input_ids: Tensor, **kwargs: Any) -> dict[str, Any]:
        state = kwargs.get(STATE_NAME)
        return {**kwargs, "decoder_input_ids": input_ids[:, state.steps :] if state else input_ids}

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False
