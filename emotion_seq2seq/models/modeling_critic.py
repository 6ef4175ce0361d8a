"""Judging replies and choosing emotions, with what a reply model learned from its own corpus."""

import torch
from torch import Tensor, nn

from .configuration_emotion import NON_EMOTION, EmotionSeq2SeqConfig
from .modeling_phrases import PhraseTable

# Words on the message's topic make a reply look neutral, which is a smaller fault than the wrong emotion.
NEUTRAL_ALLOWANCE = 4.0
GLAD, GRIM = ("joy", "love", "thankfulness"), ("anger", "disgust", "fear", "guilt", "sadness")
# Joy at bad news is the worst mistake, so this chance of a grim reply rules out the glad ones.
MOST_DOUBT = 0.25


class ReplyCritic(nn.Module):
    """Three linear models, fitted after the LSTM. They use its tokens, so they suit any language and label set."""

    def __init__(self, config: EmotionSeq2SeqConfig) -> None:
        super().__init__()
        self.valences = [(name in GLAD) - (name in GRIM) for name in config.expressed_emotions]
        self.allowances = [NEUTRAL_ALLOWANCE * (name == NON_EMOTION) for name in config.emotions]
        self.phrases = PhraseTable(config.vocab_size, config.critic_phrases, len(config.emotions))
        # Near 1 for a rare token, which names a topic, and near 0 for a common one.
        self.topicality: Tensor = nn.Buffer(torch.zeros(config.vocab_size))
        # From the message's features, and a constant, to the reply's emotion.
        self.chooser: Tensor = nn.Buffer(torch.zeros(2 * config.hidden_size + 1, len(config.expressed_emotions)))

    def emotion_logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        """(texts, emotions), from ids that are padded on the right."""
        return self.phrases(ids, mask)[:, 0].float()

    def emotion_margins(self, ids: Tensor, mask: Tensor, emotion_ids: Tensor) -> Tensor:
        """The log-odds that each text has the given emotion."""
        logits, wanted = self.emotion_logits(ids, mask), emotion_ids[:, None]
        rivals = (logits - logits.new_tensor(self.allowances)).scatter(1, wanted, torch.finfo(logits.dtype).min)
        return logits.gather(1, wanted)[:, 0] - rivals.logsumexp(1)

    def topics(self, ids: Tensor, mask: Tensor, embedding: Tensor) -> Tensor:
        """A unit vector for each text, near those of texts on the same subject."""
        weights = (self.topicality[ids] * mask).to(embedding)
        summed = nn.functional.embedding_bag(ids, embedding, mode="sum", per_sample_weights=weights)
        return nn.functional.normalize(summed.float(), dim=1)

    def choose(self, features: Tensor) -> Tensor:
        """Indices into `config.expressed_emotions`."""
        chances = torch.addmm(self.chooser[-1], features.to(self.chooser), self.chooser[:-1]).softmax(1)
        valences = chances.new_tensor(self.valences)
        glad, grim = (chances[:, side].sum(1, keepdim=True) for side in (valences > 0, valences < 0))
        unfit = ((valences > 0) & (grim > MOST_DOUBT)) | ((valences < 0) & (grim < glad))
        # Between the two there must be something left to say, such as surprise.
        return chances.masked_fill(unfit & (valences == 0).any(), 0).argmax(1)
