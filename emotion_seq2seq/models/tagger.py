"""The bidirectional LSTM that finds emotions in a text."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_outputs import SequenceClassifierOutput

from ..tracing import has_rows, is_exporting, repeat
from .base import EmotionPreTrainedModel
from .configuration import EmotionTaggerConfig
from .masked_lstm import MaskedLSTM, length_mask, move_padding_right
from .phrase_table import PhraseTable

LONGEST_WHOLE = 64  # tokens; the model is trained on no longer text
WINDOW = 16
STRIDE = 8
WINDOWS_AT_ONCE = 512


@dataclass
class HeadsOutput(SequenceClassifierOutput):
    """The LSTM's logits by head, (batch, heads, emotions), and those that choose the head, (batch, heads)."""

    head_choice: Tensor | None = None


class EmotionTagger(EmotionPreTrainedModel):
    """A BiLSTM, pooled over the text, with an independent logit for each emotion.

    Corpora disagree on what their labels mean, so there may be a head for each, mixed by which corpus a text
    resembles. The first head alone decides how emotional the text is; the others only rank the emotions.

    A long text is read in overlapping windows, and each emotion gets its highest score in any of them.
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
        shape = config.vocab_size, config.num_phrases, config.num_labels, config.num_heads
        # It holds the rare, telling phrases that the LSTM cannot learn without also learning the labels' noise.
        self.phrases = PhraseTable(*shape) if config.num_phrases else None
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
        if output_heads:
            logits, head_choice = self._by_head(input_ids, lengths)
            return HeadsOutput(logits=logits, head_choice=head_choice)
        logits = self._mixed(input_ids[:, :LONGEST_WHOLE], lengths.clamp(max=LONGEST_WHOLE))
        if is_exporting() or input_ids.shape[1] > LONGEST_WHOLE:
            logits = self._with_long_texts(logits, input_ids, lengths)
        loss = None if labels is None else nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
        output = SequenceClassifierOutput(loss=loss, logits=logits)
        return output.to_tuple() if return_dict is False else output

    def _with_long_texts(self, logits: Tensor, input_ids: Tensor, lengths: Tensor) -> Tensor:
        """The logits, in which a long text has the highest of its windows'."""
        is_long = lengths > LONGEST_WHOLE
        last_starts = lengths - 1 - WINDOW  # the end mark closes every window
        strides = torch.arange(0, input_ids.shape[1], STRIDE, device=input_ids.device)
        windows = (is_long[:, None] & (strides < last_starts[:, None] + STRIDE)).nonzero()
        state = SimpleNamespace(windows=windows, logits=logits.masked_fill(is_long[:, None], -torch.inf))

        def read_some() -> None:
            rows, numbers = state.windows[:WINDOWS_AT_ONCE].unbind(1)
            starts = torch.minimum(strides[numbers], last_starts[rows])
            words = starts[:, None] + torch.arange(WINDOW, device=starts.device)
            places = torch.cat([words, lengths[rows][:, None] - 1], 1)
            found = self._mixed(input_ids[rows[:, None], places], torch.full_like(rows, WINDOW + 1))
            state.logits = state.logits.scatter_reduce(0, rows[:, None].expand_as(found), found, "amax")
            state.windows = state.windows[WINDOWS_AT_ONCE:]

        repeat(read_some, lambda: has_rows(state.windows), state)
        return state.logits

    def _by_head(self, input_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        mask = length_mask(lengths, input_ids.shape[1])
        scores = self.classifier(self.dropout(self._pooled(input_ids, lengths, mask))).float()
        scores = scores.view(-1, self.config.num_heads, self.config.num_labels + 1)
        logits, head_choice = scores[..., :-1], scores[..., -1]
        return torch.cat([logits[:, :1], logits[:, :1] + logits[:, 1:]], 1), head_choice  # others correct the first

    def _mixed(self, input_ids: Tensor, lengths: Tensor) -> Tensor:
        logits, head_choice = self._by_head(input_ids, lengths)
        if self.phrases is not None:
            shares = logits.new_tensor(self.config.phrase_shares)[:, None]
            from_phrases = self.phrases(input_ids, length_mask(lengths, input_ids.shape[1]))
            logits = torch.lerp(logits, from_phrases.float(), shares)
        logits = logits.log_softmax(-1) + logits[:, :1].logsumexp(-1, keepdim=True)
        return (logits * head_choice.softmax(-1)[..., None]).sum(1)

    def _pooled(self, input_ids: Tensor, lengths: Tensor, mask: Tensor) -> Tensor:
        """The states' maximum, which finds one strong word, beside their scaled sum, which adds up weak ones."""
        embedded = self.embedding(input_ids)
        if self.training:
            embedded = embedded * (torch.rand_like(embedded[..., :1]) >= self.config.token_dropout)
        states, _ = self.lstm(embedded, lengths)
        strongest = (states - 2 * (~mask[..., None]).to(states)).amax(1)  # a state is between -1 and 1
        total = (mask[:, None].to(states) @ states)[:, 0] / lengths[:, None].to(states).sqrt()
        return torch.cat([strongest, total], 1)


def probabilities(logits: Tensor, config: PreTrainedConfig) -> Tensor:
    """Each label's probability, for any text classifier."""
    return logits.sigmoid() if config.problem_type == "multi_label_classification" else logits.softmax(-1)
