"""The LSTM encoder-decoder with attention that replies with a chosen emotion (Huang et al., 2018)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.generation.utils import ALL_CACHE_NAMES
from transformers.utils import ModelOutput

from .base import EmotionPreTrainedModel
from .configuration import EmotionSeq2SeqConfig
from .critic import ReplyCritic
from .generation import EmotionGenerationMixin
from .linear import Linear, linear
from .masked_lstm import SequenceDropout, move_padding_right
from .seq2seq_layers import Decoder, DecoderState, EncodedMessage, Encoder, Pointer, with_copies
from .shortlist import Shortlist
from .word_loss import SummedWordLoss, summed_copying_loss

IGNORED_LABEL = -100
# generate() carries state under one name, which changed within transformers 5, and silently drops any other.
STATE_NAME = "cache" if "cache" in ALL_CACHE_NAMES else "past_key_values"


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
        self.pointer = Pointer(config) if config.copies else None
        self.critic = ReplyCritic(config) if config.critic_phrases else None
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
            input_ids: The message, after any earlier turns, (batch, length), padded on either side.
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
        said = state.said
        vectors, attention, state = self.decoder(embedded, emotion_ids, message, state)
        features, words = self.output_factors(self.dropout(vectors))
        logits = loss = copy_scores = None
        if self.pointer is not None:
            copy_scores, state.said = self.pointer(vectors, decoder_input_ids, message, said)
        if not loss_only:
            logits = (shortlist.logits if shortlist else linear)(features, words, self.output_bias)
            if copy_scores is not None:
                logits = with_copies(logits, copy_scores, message.token_ids)
        if labels is not None:
            real = (labels != self.config.pad_token_id) & (labels != IGNORED_LABEL)
            if logits is not None:
                loss = nn.functional.cross_entropy(logits[real], labels[real])
            elif copy_scores is None:
                loss = SummedWordLoss.apply(features[real], words, self.output_bias, labels[real]) / real.sum()
            else:
                holds_label = message.token_ids[:, None] == labels[..., None]
                terms = features[real], words, self.output_bias, labels[real], copy_scores[real], holds_label[real]
                loss = summed_copying_loss(*terms, sampled=self.training) / real.sum()
        output = ReplyOutput(
            loss=loss,
            logits=logits,
            cross_attentions=(attention[:, None],) if output_attentions else None,
            decoder_hidden_states=(vectors,) if output_hidden_states else None,
        )
        if use_cache or (use_cache is None and labels is None and self.config.use_cache):
            output[STATE_NAME] = state
        return output.to_tuple() if return_dict is False else output

    def step(
        self, tokens: Tensor, emotion_ids: Tensor, message: EncodedMessage, state: DecoderState
    ) -> tuple[Tensor, DecoderState]:
        """The logits (batch, vocabulary) that follow `tokens` (batch,), and the next state."""
        inputs = {"emotion_ids": emotion_ids, "decoder_input_ids": tokens[:, None], "encoder_outputs": message}
        output = self(**inputs, cache=state, use_cache=True)
        return output.logits[:, 0], output[STATE_NAME]

    @torch.no_grad()
    def fitting_chances(self, input_ids: Tensor) -> list[dict[str, float]]:
        """For each message, how likely the training corpus is to answer it with each emotion."""
        rows = self.fitting_columns(input_ids).tolist()
        return [dict(zip(self.config.auto_emotions, row, strict=True)) for row in rows]

    def fitting_columns(self, input_ids: Tensor) -> Tensor:
        """The same as a tensor, with a column for each of `config.auto_emotions`."""
        return self._required_critic().fitting_chances(self.message_features(input_ids))

    def felt_emotion_ids(self, input_ids: Tensor) -> Tensor:
        """Each message's own emotion, from ids that are padded on the right."""
        return self._required_critic().emotion_logits(input_ids, input_ids != self.config.pad_token_id).argmax(1)

    def output_factors(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Features (..., width) and words (vocabulary, width), whose product plus `output_bias` is the logits."""
        if self.config.tie_output:
            return self.output(vectors), self.encoder.embedding.weight
        return vectors, self.output.weight

    def message_features(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """What the choice of an emotion rests on, (batch, 2 * hidden): the encoder states' maximum and mean."""
        any_emotion = input_ids.new_full((input_ids.shape[0],), len(self.config.emotions) - 1)
        message = self.encoder(input_ids, attention_mask, any_emotion)
        states, padding = message.last_hidden_state, message.padding[..., None]
        mean = states.masked_fill(padding, 0).sum(1) / (~padding).sum(1)
        return torch.cat([states.masked_fill(padding, -1).amax(1), mean], 1)

    def _required_critic(self) -> ReplyCritic:
        if self.critic is None:
            raise ValueError("this model has not learned to choose emotions; `emotion-seq2seq train` teaches that")
        return self.critic

    def _right_padded(self, labels: Tensor) -> Tensor:
        pad = self.config.pad_token_id
        return move_padding_right(labels.masked_fill(labels == IGNORED_LABEL, pad), None, pad)[0]

    def prepare_inputs_for_generation(self, input_ids: Tensor, **kwargs: Any) -> dict[str, Any]:
        state = kwargs.get(STATE_NAME)
        return {**kwargs, "decoder_input_ids": input_ids[:, state.steps :] if state else input_ids}

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False
