"""Building the graphs that lie beside the bundled weights, and telling when they are stale."""

import ast
import hashlib
import json
from pathlib import Path

from transformers import GenerationConfig

from ..hub.names import BUNDLED
from ..models.configuration import EmotionSeq2SeqConfig, EmotionTaggerConfig
from ..runtime.bundled import TAG_GRAPH, WRITE_GRAPH
from ..safety.labels import SETTINGS, WEIGHTS
from ..safety.rules import BUNDLED_SAFETY
from .folder import MODEL_WEIGHTS
from .reply import reply_graph
from .safety import safety_graphs
from .tagger import tagger_graph
from .weights import stored_tensors

REPLY_MODEL = BUNDLED / "emo-dec"
TAGGER = BUNDLED / "emo-tagger"
DIGEST_FILE = BUNDLED / "graphs.sha256"
TRACED_MODULES = {
    ".": "emotions ragged tracing",
    "exporting": "graphs int8 loops operators reply safety tagger tidying weights",
    "models": "critic masked_lstm phrase_table reply_adapter seq2seq seq2seq_layers tagger",
    "replying": "choosing search settings",
    "safety": "classifier labels stages",
}


def build_bundled_graphs() -> list[Path]:
    """Trace them all again, and return their files."""
    config = EmotionSeq2SeqConfig.from_pretrained(REPLY_MODEL)
    bans = GenerationConfig.from_pretrained(REPLY_MODEL)
    graphs = {
        REPLY_MODEL / WRITE_GRAPH: reply_graph(config, bans, REPLY_MODEL / MODEL_WEIGHTS),
        TAGGER / TAG_GRAPH: tagger_graph(EmotionTaggerConfig.from_pretrained(TAGGER), TAGGER / MODEL_WEIGHTS),
        **{BUNDLED_SAFETY / f"{name}.onnx": graph for name, graph in safety_graphs(BUNDLED_SAFETY).items()},
    }
    for path, graph in graphs.items():
        path.write_bytes(graph.SerializeToString())
    DIGEST_FILE.write_text(f"{sources_digest()}\n")
    return list(graphs)


def sources_digest() -> str:
    """Of all that the graphs are made from: code, settings, and where each tensor lies in its file."""
    modules = [BUNDLED.parent / part / f"{name}.py" for part, names in TRACED_MODULES.items() for name in names.split()]
    settings = [REPLY_MODEL / "config.json", REPLY_MODEL / "generation_config.json", TAGGER / "config.json"]
    weights = [REPLY_MODEL / MODEL_WEIGHTS, TAGGER / MODEL_WEIGHTS, BUNDLED_SAFETY / WEIGHTS]
    sources = [
        [_code(path) for path in modules],
        [json.loads(path.read_bytes()) for path in (*settings, BUNDLED_SAFETY / SETTINGS)],
        [tensor.SerializeToString().hex() for path in weights for tensor in stored_tensors(path).values()],
    ]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def _code(path: Path) -> list[str]:
    """A module's names, values and kinds of operation, which comments, docstrings and layout do not change."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {
        id(node.value) for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    }
    return [
        f"{type(node).__name__} {[value for _, value in ast.iter_fields(node) if isinstance(value, str | int | float)]}"
        for node in nodes
        if id(node) not in docstrings
    ]
