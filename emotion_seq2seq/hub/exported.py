"""A published repository's models, run from its `onnx/`. Nothing here imports torch or transformers."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..replying.replier import Writer
from ..replying.responder import Responder
from ..runtime.author import GraphAuthor
from ..runtime.graph import Graph, load_graph
from ..runtime.tagger import GraphTagger
from ..safety.rules import SAFETY_FILES, SAFETY_OPTIONS, SafetyRules, SafetySettings
from .layout import EXPORT, SAFETY_FOLDER


class ExportedResponder(Responder):
    """A reply model with the default decoding, and the safety switches that it was published with."""

    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._config = SimpleNamespace(**json.loads((repository / "config.json").read_bytes()))
        graph = load_graph(repository / EXPORT / "write-with-options.onnx")
        self._author = GraphAuthor(graph, _tokenizer(repository), self._config.emotions, self._config.history_turns)

    @property
    def reply_config(self) -> SimpleNamespace:
        return self._config

    def author(self) -> GraphAuthor:
        return self._author

    def safety_rules(self, **changes: Any) -> SafetyRules:
        if changes:
            raise ValueError(f"{min(changes)} is fixed in an export; set it in config.json, and publish again")
        files = {name: self._repository / SAFETY_FOLDER / name for name in SAFETY_FILES}
        return SafetyRules(SafetySettings.of(self._config), files, self._stage)

    def plain_writer(self, options: dict[str, Any]) -> Writer:
        raise ValueError("an export has only the default decoding")

    def _stage(self, name: str, files: Mapping[str, Path]) -> Graph:
        graph = load_graph(self._repository / EXPORT / f"{name}.onnx")

        def run(**inputs: np.ndarray) -> dict[str, np.ndarray]:
            # An export has the switches as constants.
            return graph(**{key: array for key, array in inputs.items() if key not in SAFETY_OPTIONS})

        return run


class ExportedClassifier:
    """A tagger that answers as the stock text-classification pipeline does."""

    def __init__(self, repository: Path) -> None:
        settings = json.loads((repository / EXPORT / "settings.json").read_bytes())
        graph = load_graph(repository / EXPORT / "tag.onnx")
        self._tagger = GraphTagger(
            graph, _tokenizer(repository), settings["emotions"], settings["non_emotion_threshold"]
        )

    def __call__(self, inputs: str | list[str], top_k: int | None = None) -> list[Any]:
        """A text's labels with their scores, best first; or a list of those for a list."""
        texts = [inputs] if isinstance(inputs, str) else inputs
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("a tagger's inputs must be texts")
        if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
            raise ValueError(f"top_k must be a whole number from 1, or null, not {top_k!r}")
        rows = [self._ranked(scores)[:top_k] for scores in self._tagger.scores(texts)]
        return rows[0] if isinstance(inputs, str) else rows

    def _ranked(self, scores: np.ndarray) -> list[dict[str, str | float]]:
        best_first = np.argsort(-scores, kind="stable")
        return [{"label": self._tagger.emotions[index], "score": float(scores[index])} for index in best_first]


def _tokenizer(repository: Path) -> Tokenizer:
    return Tokenizer.from_file(str(repository / EXPORT / "tokens.json"))
