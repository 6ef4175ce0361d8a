"""What a reply model learned of emotions from its own corpus, for `auto`."""

import torch
from torch import Tensor, nn

from .configuration import EmotionSeq2SeqConfig
from .phrase_table import PhraseTable


class ReplyCritic(nn.Module):
    """Two linear models, fitted after the LSTM. They use its tokens, so they suit any language and label set."""

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.phrases = PhraseTable(config.vocab_size, config.critic_phrases, len(config.emotions))
        # From the message's features, and a constant, to the reply's emotion.
        self.chooser: Tensor = nn.Buffer(torch.zeros(2 * config.hidden_size + 1, len(config.auto_emotions)))

    def emotion_logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The texts' own emotions, (texts, emotions), from ids that are padded on the right."""
        return self.phrases(ids, mask)[:, 0].float()

    def fitting_chances(self, features: Tensor) -> Tensor:
        """How likely a reply is to have each of `config.auto_emotions`."""
        return torch.addmm(self.chooser[-1], features.to(self.chooser), self.chooser[:-1]).float().softmax(1)
