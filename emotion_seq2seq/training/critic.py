"""Fitting a reply model's critic, once its LSTM is trained."""

from typing import Any

import numpy as np
import torch
from scipy import optimize, sparse, special

from ..models.critic import ReplyCritic
from ..models.phrase_table import PhraseTable
from ..models.seq2seq import EmotionSeq2Seq
from .batches import batches_by_length
from .emotion_sets import auto_emotions
from .pair_examples import PairExamples
from .phrases import index_phrases

MAX_PHRASES = 60_000
MAX_REPLIES, MAX_MESSAGES = 300_000, 60_000
PHRASE_PENALTY, CHOOSER_PENALTY = 0.1, 30.0
# 0 would nearly always choose the commonest emotion, and 1 would choose disgust as readily as joy.
CHOOSER_BALANCE = 0.5
# Fine-tuning on fewer pairs than this adjusts a model's critic, as they could not replace what it knows.
ENOUGH_PAIRS = 20_000


def add_critic(model: EmotionSeq2Seq, examples: PairExamples, seen: int) -> None:
    """`seen` is how many reply tokens the run trained on; a short run gets a short fit."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(examples.repeats))
    critic, is_small = model.critic, len(rows) < ENOUGH_PAIRS
    rows = rows[: max(seen // 2, 1000)]
    if critic is None or not is_small:
        table = _fit_phrases(model, examples, rows)
        model.config.critic_phrases = len(table.keys)
        model.config.auto_emotions = auto_emotions(model.config.emotions, bool(examples.fitting.all()))
        critic = ReplyCritic(model.config)
        critic.phrases = table
    _fit_chooser(model, critic, examples, rows)
    model.critic = critic.to(model.device)


def _fit_phrases(model: EmotionSeq2Seq, examples: PairExamples, rows: np.ndarray) -> PhraseTable:
    labels = examples.emotion_ids[rows]
    most = MAX_REPLIES // len(np.unique(labels))
    rows = np.concatenate([rows[labels == label][:most] for label in np.unique(labels)])
    ids, mask = examples.replies.padded(rows, torch.device("cpu"))
    table, labels = PhraseTable(model.config.vocab_size, 1, len(model.config.emotions)), examples.emotion_ids[rows]
    keys = table.phrase_keys(ids, mask.bool(), torch.tensor(0))
    phrases = index_phrases(table, keys, MAX_PHRASES)
    if phrases.shape[1]:
        features = sparse.hstack([phrases, sparse.csr_array(np.ones((len(labels), 1)))], format="csr")
        start = np.zeros((features.shape[1], len(model.config.emotions)))
        weights = _softmax_regression(features, labels, start, PHRASE_PENALTY, balance=1)
        table.weight, table.bias = weights[:-1].clone(), weights[-1:].clone()
    return table


@torch.no_grad()
def _fit_chooser(model: EmotionSeq2Seq, critic: ReplyCritic, examples: PairExamples, rows: np.ndarray) -> None:
    choices = model.config.auto_emotions
    labels = np.array([choices.index(name) if name in choices else -1 for name in model.config.emotions])
    rows = rows[(labels[examples.emotion_ids[rows]] >= 0) & examples.fitting[rows]][:MAX_MESSAGES]
    lengths = examples.messages.lengths
    if not len(rows):
        return
    batches = batches_by_length(rows, lengths, lengths, 4096)
    pooled = [model.message_features(*examples.messages.padded(batch, model.device)).float().cpu() for batch in batches]
    features = torch.nn.functional.pad(torch.cat(pooled), (0, 1), value=1).numpy()
    targets, start = labels[examples.emotion_ids[np.concatenate(batches)]], critic.chooser.numpy(force=True)
    # A penalty that suits a large corpus would leave a small one unheard.
    penalty = min(CHOOSER_PENALTY, len(rows) / 100)
    critic.chooser.copy_(_softmax_regression(features, targets, start, penalty, CHOOSER_BALANCE))


def _softmax_regression(
    features: Any, labels: np.ndarray, start: np.ndarray, penalty: float, balance: float
) -> torch.Tensor:
    """Weights (features, classes), drawn towards `start`. `balance`, from 0 to 1, evens out the classes."""
    importance = np.bincount(labels)[labels] ** -float(balance)
    importance, rows = importance / importance.mean(), np.arange(len(labels))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = (start + flat.reshape(start.shape)).astype(features.dtype)
        log_probabilities = special.log_softmax(features @ weights, 1)
        errors = np.exp(log_probabilities)
        errors[rows, labels] -= 1
        gradient = features.T @ (errors * importance[:, None]).astype(features.dtype)
        loss = penalty * (flat @ flat) / 2 - importance @ log_probabilities[rows, labels]
        return loss, gradient.ravel() + penalty * flat

    change = optimize.minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    return torch.from_numpy(start + change.reshape(start.shape)).float()
