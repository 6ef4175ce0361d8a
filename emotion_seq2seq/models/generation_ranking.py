"""The default decoding: sample candidates, and keep the one that best has the emotion and suits the message."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import torch
from torch import Tensor

from .generation_candidates import Candidates, sample_candidates
from .modeling_common import length_mask
from .modeling_emotion_seq2seq import EmotionSeq2Seq

MAX_INTENSITY, MAX_CANDIDATES = 2.0, 256

# Each weight is in units of the critic's log-odds. All were tuned on validation messages.
ENOUGH_EMOTION = 12.0  # beyond these log-odds a reply only gets emptier
TOPIC_WEIGHT = 7.0
FLUENCY_WEIGHT = 4.0
STOCK_LOG_PROBABILITY, STOCK_WEIGHT = -8.0, 2.0  # what is likelier than this would be said to many messages
REPEAT_WEIGHT, ECHO_WEIGHT = 3.0, 0.5
DECISIVE = 1000.0


@dataclass(frozen=True)
class RankingSettings:
    """
    Args:
        intensity: From 0, a reply without emotion, to 2, as much emotion as the model can give.
        candidates: Replies sampled for each one returned.
        seed: Another seed gives other replies.
    """

    intensity: float = 1.0
    candidates: int = 20
    seed: int = 0
    max_new_tokens: int = 64

    def __post_init__(self) -> None:
        limits = {
            "intensity": (Real, 0, MAX_INTENSITY),
            "candidates": (Integral, 1, MAX_CANDIDATES),
            "seed": (Integral, 0, 2**64),
            "max_new_tokens": (Integral, 1, 1024),
        }
        for name, (kind, least, most) in limits.items():
            if not isinstance(value := getattr(self, name), kind) or not least <= value <= most:  # type: ignore[operator]
                whole = "whole " if kind is Integral else ""
                raise ValueError(f"{name} must be a {whole}number from {least} to {most:g}, not {value!r}")


@torch.no_grad()
def best_replies(
    model: EmotionSeq2Seq, input_ids: Tensor, mask: Tensor, emotion_ids: Tensor, settings: RankingSettings
) -> np.ndarray:
    """Ids (rows, steps). A row's random numbers come from its own message and emotion, so no other row moves them."""
    messages = [ids[real].tolist() for ids, real in zip(input_ids.cpu(), mask.bool().cpu(), strict=True)]
    in_crisis = model.in_crisis(input_ids, mask)
    emotion_ids = model.with_support(emotion_ids, in_crisis)
    unconditioned = model.config.variant == "baseline"
    seeds = zip((emotion_ids * (not unconditioned)).tolist(), messages, strict=True)
    draws = np.stack([_draws([settings.seed, emotion, *message], settings) for emotion, message in seeds])
    candidates = sample_candidates(model, input_ids, mask, emotion_ids, draws, settings.intensity)
    likelihood = candidates.log_probabilities
    scores = FLUENCY_WEIGHT * likelihood / candidates.lengths - _repetition(candidates, input_ids, mask)
    supportive = likelihood
    if model.critic is not None and not unconditioned:
        margins, likeness = _critique(model, candidates, input_ids, mask, emotion_ids)
        scores += min(settings.intensity, 1) * np.minimum(margins, ENOUGH_EMOTION * settings.intensity)
        scores += TOPIC_WEIGHT * likeness - STOCK_WEIGHT * np.maximum(likelihood - STOCK_LOG_PROBABILITY, 0)
        supportive = likelihood + margins
    # Where one reply has most of the probability, as in a narrow corpus, the others are mistakes.
    certain = ((likelihood > np.log(0.5)) & candidates.ended).any(1, keepdims=True)
    # In a crisis a stock phrase is right, and an echo of the message is not.
    scores = np.where(in_crisis.numpy(force=True)[:, None], supportive, np.where(certain, likelihood, scores))
    scores += DECISIVE * candidates.ended
    return candidates.ids[np.arange(len(scores)), scores.argmax(1)]


def _draws(seed: list[int], settings: RankingSettings) -> np.ndarray:
    draws = np.random.default_rng(seed).random((settings.max_new_tokens, settings.candidates)).T
    # Evenly spread first words cover the likely openings with fewer candidates.
    draws[:, 0] = (np.arange(settings.candidates) + draws[:, 0]) / settings.candidates
    return draws


def _critique(
    model: EmotionSeq2Seq, candidates: Candidates, input_ids: Tensor, mask: Tensor, emotion_ids: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's log-odds of its emotion, and its likeness to the message."""
    assert model.critic is not None
    critic, embedding, shape = model.critic, model.encoder.embedding.weight, candidates.lengths.shape
    ids = torch.from_numpy(candidates.ids).flatten(0, 1).to(input_ids.device)
    real = length_mask(torch.from_numpy(candidates.lengths).flatten().to(ids.device), ids.shape[1])
    margins = critic.emotion_margins(ids, real, emotion_ids.repeat_interleave(shape[1])).view(shape)
    topics = critic.topics(ids, real, embedding).view(*shape, -1)
    likeness = (topics * critic.topics(input_ids, mask, embedding)[:, None]).sum(-1)
    return margins.numpy(force=True), likeness.numpy(force=True)


def _repetition(candidates: Candidates, input_ids: Tensor, mask: Tensor) -> np.ndarray:
    """The cost of the token pairs that a candidate has twice, or takes from the message."""

    def pairs(ids: np.ndarray) -> np.ndarray:
        return ids[..., :-1] << 32 | ids[..., 1:]

    own = pairs(candidates.ids)
    # Padding, and the pair with the end mark, become distinct numbers that match nothing.
    places = np.arange(own.shape[-1])
    own = np.sort(np.where(places < candidates.lengths[..., None] - 2, own, -2 - places), -1)
    given = pairs(input_ids.masked_fill(mask == 0, 0).numpy(force=True))
    echoes = (own[..., None] == given[:, None, None]).any(-1).sum(-1)
    return REPEAT_WEIGHT * (np.diff(own) == 0).sum(-1) + ECHO_WEIGHT * echoes
