"""An export: a folder that needs only ONNX Runtime and a tokenizer library."""

import json
import shutil
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save
from tokenizers import Tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..emotions import AUTO, expressed
from ..models.base import compact_weights
from ..models.seq2seq import EmotionSeq2Seq
from ..models.tagger import EmotionTagger
from ..replying.conversation import MAX_CHARACTERS
from ..runtime.bundled import TAG_GRAPH, WRITE_GRAPH
from ..runtime.text import graph_tokenizer
from ..safety.labels import REJECTIONS, RISKS, VOCABULARY, WEIGHTS
from ..safety.phrases import PHRASES_FILE, load_blocked_phrases
from ..safety.rules import BUNDLED_SAFETY, SafetyRules, SafetySettings, load_reader
from ..safety.support import FIXED_TEXTS, explanation
from .graphs import with_constants
from .reply import default_options, reply_graph
from .safety import SWITCHES
from .tagger import tagger_graph

MODEL_WEIGHTS = "model.safetensors"


def export_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Write an LSTM reply model or tagger into a folder that exists."""
    if not isinstance(model, EmotionSeq2Seq | EmotionTagger):
        raise ValueError(f"this exports LSTM reply models and taggers, not a {model.config.model_type} model")
    plain_tokenizer = graph_tokenizer(tokenizer.backend_tokenizer.to_str())
    if isinstance(model, EmotionSeq2Seq) and plain_tokenizer.encode("").ids != [model.config.eos_token_id]:
        raise ValueError("cannot export a model whose tokenizer does not close each text with the end mark")
    weights = {name: tensor.cpu().contiguous() for name, tensor in compact_weights(model).items()}
    (folder / MODEL_WEIGHTS).write_bytes(save(weights))
    _write_tokenizer(plain_tokenizer, folder / "tokens.json")
    settings = (
        _export_reply_model(model, folder) if isinstance(model, EmotionSeq2Seq) else _export_tagger(model, folder)
    )
    (folder / "settings.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")


def _export_reply_model(model: EmotionSeq2Seq, folder: Path) -> dict[str, Any]:
    config = model.config
    graph = reply_graph(config, model.generation_config, folder / MODEL_WEIGHTS)
    (folder / "write-with-options.onnx").write_bytes(graph.SerializeToString())
    (folder / WRITE_GRAPH).write_bytes(with_constants(graph, default_options(config)).SerializeToString())
    rules = SafetyRules(SafetySettings.of(config))
    for name, switch in SWITCHES.items():
        stage = onnx.load(BUNDLED_SAFETY / f"{name}.onnx", load_external_data=False)
        stage = with_constants(stage, {switch: torch.tensor(getattr(rules.settings, switch))})
        (folder / f"{name}.onnx").write_bytes(stage.SerializeToString())
    shutil.copyfile(rules.files[WEIGHTS], folder / WEIGHTS)
    _write_tokenizer(load_reader(rules.files[VOCABULARY]), folder / "pieces.json")
    _write_tokenizer(load_blocked_phrases(rules.files[PHRASES_FILE.name]).tokenizer, folder / "marks.json")
    return {
        "emotions": [*config.emotions, *([] if model.critic is None else [AUTO])],
        "expressed_emotions": expressed(config.emotions),
        "fixed_texts": [rules.text_for(name) for name in FIXED_TEXTS],
        "risks": RISKS,
        "risk_explanations": [explanation(risk) for risk in RISKS],
        "rejections": REJECTIONS,
        "max_characters": MAX_CHARACTERS,
    }


def _export_tagger(model: EmotionTagger, folder: Path) -> dict[str, Any]:
    config = model.config
    (folder / TAG_GRAPH).write_bytes(tagger_graph(config, folder / MODEL_WEIGHTS).SerializeToString())
    emotions = [config.id2label[index] for index in range(config.num_labels)]
    return {"emotions": emotions, "non_emotion_threshold": config.non_emotion_threshold}


def _write_tokenizer(tokenizer: Tokenizer, path: Path) -> None:
    path.write_text(tokenizer.to_str(), encoding="utf-8")
