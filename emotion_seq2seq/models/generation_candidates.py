"""Sampling several replies to each message at once, each from random numbers of its own."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from .configuration_emotion import NON_EMOTION
from .generation_guard import BLOCKED, START
from .modeling_emotion_seq2seq import DecoderState, EmotionSeq2Seq, EncodedMessage
from .modeling_linear import linear

TOP_K = 20
TEMPERATURE = 0.62
# A word this much less likely than the best is never drawn: ranking would seek out such slips.
MIN_RATIO = 0.02
# Added to the logit of each of the message's rare words until the reply has used it: a plain copy mechanism.
TOPIC_BONUS = 0.7
# A row stops once this share of its candidates has ended. The longest are the slowest and seldom the best.
ENOUGH = 0.75


@dataclass
class Candidates:
    """Each array is (rows, candidates); `ids` also has a last axis of steps, padded on the right."""

    ids: np.ndarray
    log_probabilities: np.ndarray
    lengths: np.ndarray
    ended: np.ndarray


def sample_candidates(
    model: EmotionSeq2Seq, input_ids: Tensor, mask: Tensor, emotion_ids: Tensor, draws: np.ndarray, intensity: float
) -> Candidates:
    """`draws` are uniform numbers, (rows, candidates, most steps), that alone decide what is sampled."""
    rows, count, most_steps = draws.shape
    config, draws = model.config, draws.reshape(-1, most_steps)
    ids = np.full(draws.shape, config.pad_token_id)
    log_probabilities, lengths, ended = np.zeros(len(ids)), np.zeros(len(ids), int), np.zeros(len(ids), bool)
    prefixes = _Prefixes(model, input_ids, mask, emotion_ids, intensity)
    active = np.arange(len(ids))
    prefix_of = active // count
    for step in range(most_steps):
        words, word_log_probabilities, guard_states = prefixes.next_words()
        weights = np.exp((word_log_probabilities - word_log_probabilities.max(1, keepdims=True)) / TEMPERATURE)
        bounds = (weights * (weights >= MIN_RATIO ** (1 / TEMPERATURE))).cumsum(1)[prefix_of]
        rank = (bounds <= draws[active, step, None] * bounds[:, -1:]).sum(1)
        ids[active, step] = words[prefix_of, rank]
        log_probabilities[active] += word_log_probabilities[prefix_of, rank]
        lengths[active] += 1
        ended[active] = ids[active, step] == config.eos_token_id
        going = ~ended[active] & (ended.reshape(rows, count).mean(1) < ENOUGH)[active // count]
        if not going.any():
            break
        active = active[going]
        extensions, prefix_of = np.unique((prefix_of * words.shape[1] + rank)[going], return_inverse=True)
        prefixes.extend(extensions // words.shape[1], words.take(extensions), guard_states.take(extensions))
    flat = ids[:, : step + 1], log_probabilities, lengths, ended
    return Candidates(*(array.reshape(rows, count, *array.shape[1:]) for array in flat))


class _SharedMessages:
    """Attention for rows that each belong to one of a few messages, without a copy of the message for each row."""

    def __init__(self, encoded: EncodedMessage, owners: Tensor) -> None:
        self.encoded, self.owners = encoded, owners

    def attend(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        messages = len(self.encoded.padding)
        places = one_hot(self.owners, messages).cumsum(0).gather(1, self.owners[:, None])[:, 0] - 1
        grid = queries.new_zeros(messages, int(places.max()) + 1, queries.shape[-1])
        grid[self.owners, places] = queries[:, 0]
        contexts, weights = self.encoded.attend(grid)
        return contexts[self.owners, places, None], weights[self.owners, places, None]


class _Prefixes:
    """The distinct beginnings among the candidates. Many begin alike, and each is run through the decoder once.

    At an intensity other than 1, each is also run without emotion, and the two outputs are extrapolated.
    """

    def __init__(
        self, model: EmotionSeq2Seq, input_ids: Tensor, mask: Tensor, emotion_ids: Tensor, intensity: float
    ) -> None:
        self.model, self.intensity, rows = model, intensity, len(input_ids)
        self.topic_words, first_uses = input_ids, (input_ids[:, :, None] == input_ids[:, None]).tril(-1).any(2) == 0
        rarity = torch.zeros_like(input_ids) if model.critic is None else model.critic.topicality[input_ids]
        self.bonuses = TOPIC_BONUS * rarity * mask * first_uses
        self.views = 2 if intensity != 1 and NON_EMOTION in model.config.emotions else 1
        if self.views == 2:
            neutral = torch.full_like(emotion_ids, model.config.emotion_id(NON_EMOTION))
            emotion_ids = torch.cat([emotion_ids, model.with_support(neutral, model.in_crisis(input_ids, mask))])
            input_ids, mask = input_ids.repeat(2, 1), mask.repeat(2, 1)
        # Dec's encoder does not see the emotion, so a message is encoded once for all of them.
        told = emotion_ids * (model.config.variant != "dec")
        distinct, owners = torch.column_stack([told, input_ids, mask]).unique(dim=0, return_inverse=True)
        encoded = model.encoder(*distinct[:, 1:].chunk(2, 1), distinct[:, 0])
        self.emotion_ids, self.message = emotion_ids, _SharedMessages(encoded, owners)
        self.state = DecoderState(encoded.hidden[owners], encoded.cell[owners])
        self.last_words = np.full(rows, model.config.decoder_start_token_id)
        self.guard_states = np.full(rows, START)

    def next_words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The likeliest words after each prefix, (prefixes, TOP_K), their log-probabilities and guard states."""
        model, settings = self.model, self.model.generation_config
        embedded = model.encoder.embedding(self._tensor(np.tile(self.last_words, self.views)))
        suppressed = [*(settings.suppress_tokens or ())]
        if not self.state.steps:
            suppressed += settings.begin_suppress_tokens or ()
        vectors, _, self.state = model.decoder(embedded[:, None], self.emotion_ids, self.message, self.state)
        if self.views == 2:
            emotional, neutral = vectors.chunk(2)
            vectors = neutral.lerp(emotional, self.intensity)
        logits = linear(*model.output_factors(vectors[:, 0]), model.output_bias)
        logits.scatter_add_(1, self.topic_words, self.bonuses.to(logits))
        logits[:, suppressed] = -torch.inf
        best = logits.topk(min(TOP_K, logits.shape[1]))
        words, scores = best.indices.numpy(force=True), best.values.float().log_softmax(1).numpy(force=True)
        if model.guard is None:
            return words, scores, np.zeros_like(words)
        guard_states = model.guard.after(self.guard_states[:, None], words)
        for row in np.flatnonzero((guard_states == BLOCKED).all(1)):
            blocked = self._tensor(model.guard.blocked(self.guard_states[row]))
            words[row, 0] = int(logits[row].index_fill(0, blocked, -torch.inf).argmax())
            guard_states[row, 0] = model.guard.after_any(self.guard_states[row])[words[row, 0]]
        return words, np.where(guard_states == BLOCKED, -np.inf, scores), guard_states

    def extend(self, parents: np.ndarray, words: np.ndarray, guard_states: np.ndarray) -> None:
        rows = self._tensor((parents + len(self.last_words) * np.arange(self.views)[:, None]).ravel())
        self.message, self.emotion_ids = (
            _SharedMessages(self.message.encoded, self.message.owners[rows]),
            self.emotion_ids[rows],
        )
        self.state.reorder_cache(rows)
        self.topic_words = self.topic_words[rows[: len(words)]]
        self.bonuses = self.bonuses[rows[: len(words)]] * (self.topic_words != self._tensor(words)[:, None])
        self.last_words, self.guard_states = words, guard_states

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.emotion_ids.device)
