"""The bundled LSTM models on ONNX Runtime."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from ..emotions import normalise_label
from ..hub.names import BUNDLED, resolve_model_name
from ..replying.replier import Writer
from ..replying.responder import Responder
from ..safety.rules import SafetyRules, SafetySettings
from .author import GraphAuthor
from .graph import load_graph
from .tagger import GraphTagger
from .text import graph_tokenizer

WRITE_GRAPH = "write.onnx"
TAG_GRAPH = "tag.onnx"


def bundled_with(graph_name: str, model_name: str) -> Path | None:
    """The folder of that model, if it is a bundled one with that graph. Any other folder's weights may have changed."""
    folder = Path(resolve_model_name(model_name))
    return folder if folder.parent == BUNDLED and (folder / graph_name).exists() else None


def bundled_author(folder: Path) -> GraphAuthor:
    """The author of a bundled reply model."""
    config = _config(folder)
    return GraphAuthor(load_graph(folder / WRITE_GRAPH), _tokenizer(folder), config.emotions, config.history_turns)


def bundled_tagger(folder: Path) -> GraphTagger:
    """A bundled tagger."""
    config = _config(folder)
    emotions = [normalise_label(config.id2label[str(index)]) for index in range(len(config.id2label))]
    return GraphTagger(load_graph(folder / TAG_GRAPH), _tokenizer(folder), emotions, config.non_emotion_threshold)


class BundledResponder(Responder):
    """A bundled reply model with the default decoding."""

    def __init__(self, folder: Path) -> None:
        self._config = _config(folder)
        self._author = bundled_author(folder)

    @property
    def reply_config(self) -> SimpleNamespace:
        return self._config

    def author(self) -> GraphAuthor:
        return self._author

    def safety_rules(self, **changes: Any) -> SafetyRules:
        return SafetyRules(SafetySettings.of(self._config, **changes))

    def plain_writer(self, options: dict[str, Any]) -> Writer:
        raise ValueError("plain decoding needs torch: use load_pipeline")


def _config(folder: Path) -> SimpleNamespace:
    return SimpleNamespace(**json.loads((folder / "config.json").read_text(encoding="utf-8")))


def _tokenizer(folder: Path) -> Tokenizer:
    return graph_tokenizer((folder / "tokenizer.json").read_text(encoding="utf-8"))
