"""The handler that Inference Endpoints call. It is copied beside the model's code, and imports that by its folder.

The container pins transformers 4 for its own server, and the model's classes need 5. So this runs the ONNX export.
"""

import os
import sys
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

# Requests come from strangers, who may not turn safety off, nor use keywords that load code or take much memory.
REPLY_PARAMETERS = {"emotion", "emotion_map", "intensity", "candidates", "seed", "max_new_tokens", "decoding"}
SAMPLING_PARAMETERS = {"do_sample", "temperature", "top_k", "top_p", "repetition_penalty"}
TAGGER_PARAMETERS = {"top_k", "function_to_apply"}
IGNORED_PARAMETERS = {"return_full_text"}
MAX_INPUTS = 256
MAX_NEW_TOKENS = 256


class EndpointHandler:
    """Takes `{"inputs": text or texts, "parameters": {...}}`. Without an `emotion`, a reply model chooses one."""

    def __init__(self, path: str = "") -> None:
        self.folder = Path(path or Path(__file__).parent).resolve()
        _require_export(self.folder)
        exported = _sibling("emotion_hub_exported")
        self.is_tagger = not (self.folder / "emotion_models_pipeline.py").exists()
        self.defaults: dict[str, Any]
        if self.is_tagger:
            self.on_onnx = exported.ExportedClassifier(self.folder)
            self.defaults = {"top_k": None}
            self.allowed = TAGGER_PARAMETERS
            self.only_on_torch = {"function_to_apply"}
        else:
            responder = exported.ExportedResponder(self.folder)
            self.on_onnx = responder.respond
            self.defaults = {"emotion": "auto" if responder.reply_config.auto_emotions else "all"}
            self.allowed = REPLY_PARAMETERS | SAMPLING_PARAMETERS
            self.only_on_torch = SAMPLING_PARAMETERS
        self({"inputs": "Hello!"})  # loads every graph, so that a broken endpoint is never reported healthy

    def __call__(self, data: dict[str, Any]) -> Any:
        inputs = data.get("inputs")
        texts = [inputs] if isinstance(inputs, str) else inputs if isinstance(inputs, list) else []
        if not 0 < len(texts) <= MAX_INPUTS or not all(isinstance(text, str | dict | list) for text in texts):
            raise ValueError(f"inputs must be a text, or a list of at most {MAX_INPUTS} texts or chat messages")
        parameters = self._checked(data.get("parameters") or {})
        needing_torch = sorted(parameters.keys() & self.only_on_torch)
        if parameters.get("decoding") == "plain":
            needing_torch.append("plain decoding")
        if not needing_torch:
            return self.on_onnx(inputs, **parameters)
        installed = version("transformers")
        if int(installed.partition(".")[0]) < 5:
            advice = "leave it out" if self.is_tagger else "for other replies, give a seed"
            raise ValueError(f"{needing_torch[0]} needs transformers 5, and this server has {installed}; {advice}")
        return self.on_torch(inputs, **parameters)

    @cached_property
    def on_torch(self) -> Any:
        """The repository's own pipeline, for what the export cannot do."""
        if self.is_tagger:
            from transformers import TextClassificationPipeline

            model = _sibling("emotion_models_tagger").EmotionTagger.from_pretrained(self.folder)
            return TextClassificationPipeline(model=model, tokenizer=model.tokenizer, truncation=True)
        model = _sibling("emotion_hub_standalone").EmotionSeq2Seq.from_pretrained(self.folder)
        return _sibling("emotion_models_pipeline").EmotionReplyPipeline(model=model, tokenizer=model.tokenizer)

    def _checked(self, given: object) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise ValueError("parameters must be an object of names and values")
        parameters = {name: value for name, value in given.items() if name not in IGNORED_PARAMETERS}
        unknown = parameters.keys() - self.allowed
        if unknown:
            raise ValueError(f"unknown parameter {min(unknown)!r}; choose from {', '.join(sorted(self.allowed))}")
        if isinstance(parameters.get("max_new_tokens"), int | float):
            parameters["max_new_tokens"] = min(parameters["max_new_tokens"], MAX_NEW_TOKENS)
        return self.defaults | parameters


def _require_export(folder: Path) -> None:
    """A container that is given HF_MODEL_ID downloads the repository itself, and skips all that matches `*onnx*`."""
    export = folder / _sibling("emotion_hub_layout").EXPORT
    repo_id = os.environ.get("HF_MODEL_ID")
    if repo_id and not export.exists():
        from huggingface_hub import snapshot_download

        revision = os.environ.get("HF_REVISION")
        snapshot_download(repo_id, revision=revision, local_dir=folder, allow_patterns=f"{export.name}/*")
    if not export.exists():
        raise FileNotFoundError(f"{export} is missing; copy the whole repository, or set HF_MODEL_ID to its id")


def _sibling(name: str) -> Any:
    """The model's files import each other relatively, which needs a package around them."""
    folder = Path(__file__).resolve().parent
    package = f"emotion_model_{abs(hash(folder))}"
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
    return import_module(f"{package}.{name}")
