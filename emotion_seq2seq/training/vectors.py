"""Starting a word embedding from fastText vectors or from a pretrained transformer's."""

import logging
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerBase

from ..extras import require_extra

logger = logging.getLogger(__name__)


@torch.no_grad()
def start_embedding(embedding: torch.nn.Embedding, tokenizer: PreTrainedTokenizerBase, source: str | Path) -> None:
    """Overwrite the rows of the tokens that `source` knows: a .vec or .bin file, or a model's folder or Hub id.

    Vectors wider than the embedding are reduced to their principal components; narrower ones fill its first columns.
    """
    texts = tokenizer.batch_decode([[index] for index in range(len(tokenizer))], skip_special_tokens=True)
    words = [text.strip() if "\ufffd" not in text else "" for text in texts]
    read = {".vec": read_vec, ".bin": read_bin}.get(Path(source).suffix.lower())
    if read:
        known = read(Path(source), {form for word in words if word for form in (word, word.lower())})
        found = {index: known.get(word, known.get(word.lower())) for index, word in enumerate(words)}
        rows = {index: vector for index, vector in found.items() if vector is not None}
    else:
        starts_word = [token.startswith("Ġ") for token in tokenizer.convert_ids_to_tokens(list(range(len(words))))]
        rows = _from_transformer(str(source), {i: " " * starts_word[i] + word for i, word in enumerate(words) if word})
    if not rows:
        raise ValueError(f"{source} has a vector for none of the corpus's words")
    vectors = torch.from_numpy(np.stack(list(rows.values())))
    if vectors.shape[1] > embedding.embedding_dim:
        vectors = vectors - vectors.mean(0)
        vectors = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[: embedding.embedding_dim].T
    # Sources differ in scale; the learning rates suit that of a fresh embedding.
    scale = embedding.weight.std() / vectors.square().mean().sqrt().clamp(min=1e-12)
    embedding.weight[list(rows), : vectors.shape[1]] = vectors * scale
    logger.info(f"Started {len(rows):,} of {len(words):,} embeddings from {source}.")


def read_vec(path: Path, words: set[str]) -> dict[str, np.ndarray]:
    """The vectors of `words` in fastText's text format, parsing no others: the files have millions."""
    vectors: dict[str, np.ndarray] = {}
    # fastText cuts some words in mid-character. Such a word matches no token, and the rest of the file is sound.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        header = next(lines, (1, ""))[1].split()
        if len(header) != 2 or not all(map(str.isdecimal, header)):
            raise ValueError(f"{path} is not a .vec file: its first line must give the word count and the width")
        for number, line in lines:
            word, _, numbers = line.lstrip(" ").partition(" ")
            if word in words and word not in vectors:
                try:
                    vectors[word] = np.array(numbers.split(), np.float32).reshape(int(header[1]))
                except ValueError as error:
                    raise ValueError(f"{path}, line {number}: expected a word and {header[1]} numbers") from error
    return vectors


def read_bin(path: Path, words: set[str]) -> dict[str, np.ndarray]:
    """The vectors of `words` in fastText's binary format, which builds unseen words from character n-grams."""
    require_extra("gensim", "fasttext")
    from gensim.models.fasttext import load_facebook_vectors

    try:
        vectors = load_facebook_vectors(str(path.resolve()))
    except OSError:
        raise
    except Exception as error:  # gensim reports a wrong file through asserts and struct errors
        raise ValueError(f"{path} is not a whole fastText .bin model ({error})") from error
    return {word: np.array(vectors[word], np.float32) for word in words if word in vectors}


def _from_transformer(name: str, texts: dict[int, str]) -> dict[int, np.ndarray]:
    """For each text, the mean of the model's input embeddings of its pieces."""
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    table = model.get_input_embeddings().weight.detach().float().numpy()
    pieces = tokenizer(list(texts.values()), add_special_tokens=False).input_ids
    return {index: table[ids].mean(0) for index, ids in zip(texts, pieces, strict=True) if ids}
