"""The bidirectional LSTM that finds emotions in a text."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_emotion import EmotionTaggerConfig
from .modeling_common import EmotionPreTrainedModel, MaskedLSTM, length_mask, move_padding_right

KEY_MODULUS = 2**31 - 1  # keys are stored in 32 bits
NO_PHRASE = -1


@dataclass
class HeadsOutput(SequenceClassifierOutput):
    """The LSTM's logits by head, (batch, heads, emotions), and those that choose the head, (batch, heads)."""

    head_choice: Tensor | None = None


class PhraseTable(nn.Module):
    """A linear classifier for each head, over TF-IDF of tokens and token pairs.

    It holds the rare, telling phrases that the LSTM cannot learn without also learning the labels' noise.
    """

    def __init__(self, config: EmotionTaggerConfig) -> None:
        super().__init__()
        self.vocab_size, self.num_heads = config.vocab_size, config.num_heads
        self.keys: Tensor = nn.Buffer(torch.zeros(config.num_phrases, dtype=torch.int32))
        self.rarity: Tensor = nn.Buffer(torch.zeros(config.num_phrases))
        self.weight: Tensor = nn.Buffer(torch.zeros(config.num_phrases, config.num_labels))
        self.bias: Tensor = nn.Buffer(torch.zeros(config.num_heads, config.num_labels))

    def phrase_keys(self, input_ids: Tensor, mask: Tensor, heads: Tensor) -> Tensor:
        """(..., 2 * length - 1): a key for each token and each pair under its head, or NO_PHRASE on padding."""
        pairs = (input_ids[..., :-1] + 1) * self.vocab_size + input_ids[..., 1:]
        keys = (torch.cat([input_ids, pairs], -1) * self.num_heads + heads[..., None]) % KEY_MODULUS
        return keys.masked_fill(~torch.cat([mask, mask[..., 1:]], -1), NO_PHRASE).int()

    def features(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each key's row in the table, and its weight: of unit length over a text, and zero if unknown."""
        rows = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return rows, nn.functional.normalize(self.rarity[rows] * (self.keys[rows] == keys), dim=-1, eps=1e-3)

    def forward(self, input_ids: Tensor, mask: Tensor) -> Tensor:
        """Logits, (batch, heads, emotions)."""
        heads = torch.arange(self.num_heads, device=input_ids.device)
        rows, amounts = self.features(self.phrase_keys(input_ids[:, None], mask[:, None], heads))
        sums = nn.functional.embedding_bag(
            rows.flatten(0, 1), self.weight, mode="sum", per_sample_weights=amounts.flatten(0, 1).to(self.weight)
        )
        return sums.unflatten(0, rows.shape[:2]) + self.bias


class EmotionTagger(EmotionPreTrainedModel):
    """A BiLSTM, pooled over the text, with an independent logit for each emotion.

    Corpora disagree on what their labels mean, so there may be a head for each, mixed by which corpus a text
    resembles. The first head alone decides how emotional the text is; the others only rank the emotions.
    """

    config_class = EmotionTaggerConfig
    accepts_loss_kwargs = False
    _input_embed_layer = "embedding"

    def __init__(self, config: EmotionTaggerConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        self.lstm = MaskedLSTM(config.embedding_size, config.hidden_size, config.num_layers, True, config.dropout)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(4 * config.hidden_size, config.num_heads * (config.num_labels + 1))
        self.phrases = PhraseTable(config) if config.num_phrases else None
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_heads: bool = False,
        return_dict: bool | None = None,
        **unused: Any,
    ) -> SequenceClassifierOutput | tuple[Tensor, ...]:
        """`input_ids` are (batch, length), padded on either side; `labels` are (batch, emotions), from 0 to 1."""
        input_ids, lengths = move_padding_right(input_ids, attention_mask, self.config.pad_token_id)
        lengths = lengths.clamp(min=1)
        mask = length_mask(lengths, input_ids.shape[1])
        scores = self.classifier(self.dropout(self._pooled(input_ids, lengths, mask))).float()
        scores = scores.unflatten(1, (self.config.num_heads, -1))
        logits, head_choice = scores[..., :-1], scores[..., -1]
        logits = torch.cat([logits[:, :1], logits[:, :1] + logits[:, 1:]], 1)  # other heads correct the first
        if output_heads:
            return HeadsOutput(logits=logits, head_choice=head_choice)
        if self.phrases is not None:
            shares = logits.new_tensor(self.config.phrase_shares)[:, None]
            logits = torch.lerp(logits, self.phrases(input_ids, mask).float(), shares)
        logits = logits.log_softmax(-1) + logits[:, :1].logsumexp(-1, keepdim=True)
        logits = (logits * head_choice.softmax(-1)[..., None]).sum(1)
        loss = None if labels is None else nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
        output = SequenceClassifierOutput(loss=loss, logits=logits)
        return output.to_tuple() if return_dict is False else output

    def _pooled(self, input_ids: Tensor, lengths: Tensor, mask: Tensor) -> Tensor:
        """The states' maximum, which finds one strong word, beside their scaled sum, which adds up weak ones."""
        embedded = self.embedding(input_ids)
        if self.training:
            embedded = embedded * (torch.rand_like(embedded[..., :1]) >= self.config.token_dropout)
        states, _ = self.lstm(embedded, lengths)
        strongest = states.masked_fill(~mask[..., None], -torch.inf).max(1).values
        total = (states * mask[..., None]).sum(1) / lengths[:, None].to(states).sqrt()
        return torch.cat([strongest, total], 1)
