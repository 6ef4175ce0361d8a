"""Whether replies are about their messages, without merely echoing them."""

import re
from itertools import pairwise

import datasets
import evaluate
import numpy as np
import torch
from scipy import sparse
from transformers import AutoModel, AutoTokenizer

INPUTS = """
Args:
    predictions: The replies.
    references: Their messages.
    encoder: A sentence encoder's folder or Hub id. Without one, texts are compared by TF-IDF of their words.
Returns:
    relevance: How often a reply is nearer its own message than another one; 0.5 is chance. None for one message.
    copied_bigrams: The share of the replies' word pairs that are in their messages.
"""
ROWS_AT_ONCE = 256


class ReplyRelevance(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(dict.fromkeys(("predictions", "references"), datasets.Value("string")))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=INPUTS, features=features)

    def _compute(
        self, predictions: list[str], references: list[str], encoder: str | None = None
    ) -> dict[str, float | None]:
        places = {message: index for index, message in enumerate(dict.fromkeys(references))}
        texts, own = [*places, *predictions], np.array([places[message] for message in references])
        vectors = _sentence_vectors(texts, encoder) if encoder else _word_vectors(texts)
        wins = 0.0
        for start in range(0, len(own), ROWS_AT_ONCE):
            columns = own[start : start + ROWS_AT_ONCE, None]
            likeness = vectors[len(places) + start :][: len(columns)] @ vectors[: len(places)].T
            likeness = likeness.toarray() if sparse.issparse(likeness) else likeness
            wins += np.sign(np.take_along_axis(likeness, columns, 1) - likeness).sum()
        copied = [
            pair in given
            for reply, message in zip(predictions, references, strict=True)
            for given in [set(pairwise(_words(message)))]
            for pair in pairwise(_words(reply))
        ]
        return {
            "relevance": float(0.5 + wins / (2 * len(own) * (len(places) - 1))) if len(places) > 1 else None,
            "copied_bigrams": sum(copied) / max(len(copied), 1),
        }


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def _word_vectors(texts: list[str]) -> sparse.csr_array:
    known: dict[str, int] = {}
    cells = [(row, known.setdefault(word, len(known))) for row, text in enumerate(texts) for word in set(_words(text))]
    rows, columns = np.array(cells, int).reshape(-1, 2).T
    weights = np.log((1 + len(texts)) / np.bincount(columns)[columns])
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return sparse.csr_array((weights, (rows, columns)), (len(texts), len(known) + 1))


@torch.inference_mode()
def _sentence_vectors(texts: list[str], encoder: str) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
    model = AutoModel.from_pretrained(encoder, trust_remote_code=False, use_safetensors=True)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    for rows in torch.tensor([len(text) for text in texts]).argsort().split(64):
        batch = tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt")
        vectors[rows] = (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1).float()
    return torch.nn.functional.normalize(vectors).numpy()
