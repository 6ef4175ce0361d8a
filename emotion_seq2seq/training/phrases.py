"""Filling phrase tables. A tagger's is a linear SVM, solved apart from the LSTM so that their errors differ."""

import numpy as np
import torch
from scipy import optimize, sparse

from ..models.phrase_table import NO_PHRASE, PhraseTable
from ..models.tagger import EmotionTagger
from .tagger_examples import UNLABELLED, TaggerExamples

PENALTY = 5.0  # on half the squared weights, against the summed squared hinge loss
MARGIN = 4.0  # about the size of the LSTM's logits, with which the table's are averaged
MAX_ITERATIONS = 100
FIRST_HEAD_SHARE, RANKING_HEAD_SHARE = 0.25, 0.65


def index_phrases(table: PhraseTable, keys: torch.Tensor, most: int) -> sparse.csr_array:
    """Give `table` the commonest phrases, at most `most`, that occur in two texts or more; return the texts' TF-IDF."""
    ordered = keys.sort(1).values
    first_in_text = (ordered.diff(dim=1, prepend=ordered[:, :1] - 1) != 0) & (ordered != NO_PHRASE)
    known, counts = ordered[first_in_text].unique(return_counts=True)
    kept = counts.argsort(descending=True, stable=True)[: min(most, int((counts > 1).sum()))].sort().values
    if not len(kept):
        return sparse.csr_array((len(keys), 0))
    table.keys, table.rarity = known[kept], (len(keys) / counts[kept]).log() + 1
    columns, amounts = table.features(keys)
    present = amounts != 0
    places = (present.nonzero()[:, 0].numpy(), columns[present].numpy())
    return sparse.csr_array((amounts[present].double().numpy(), places), (len(keys), len(kept)))


def add_phrase_table(model: EmotionTagger, examples: TaggerExamples, most: int) -> None:
    rows = np.flatnonzero(examples.heads != UNLABELLED)
    heads, signs = examples.heads[rows], 2 * examples.labels[rows].numpy() - 1
    input_ids, mask = examples.texts.padded(rows, torch.device("cpu"))
    table = PhraseTable(model.config.vocab_size, 0, model.config.num_labels, model.config.num_heads)
    phrases = index_phrases(table, table.phrase_keys(input_ids, mask.bool(), heads), most)
    if not (count := phrases.shape[1]):
        return
    model.config.num_phrases = count
    model.config.phrase_shares = [FIRST_HEAD_SHARE] + [RANKING_HEAD_SHARE] * (model.config.num_heads - 1)
    features = sparse.hstack([phrases, sparse.csr_array(np.eye(model.config.num_heads)[heads.numpy()])], format="csr")

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(features.shape[1], -1)
        shortfall = np.maximum(0, MARGIN - signs * (features @ weights))
        gradient = features.T @ (-2 * signs * shortfall)
        return np.square(shortfall).sum() + PENALTY * (flat @ flat) / 2, gradient.ravel() + PENALTY * flat

    start = np.zeros(features.shape[1] * signs.shape[1])
    solution = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS}).x
    weights = torch.from_numpy(solution).float().view(features.shape[1], -1)
    table.weight, table.bias = weights[:count].clone(), weights[count:].clone()
    model.phrases = table.to(model.device)
