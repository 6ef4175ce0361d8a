"""The handler that Inference Endpoints call. It is copied beside the model's code, and imports that by its folder."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from transformers import TextClassificationPipeline

# Requests come from strangers, who may not turn safety off, nor use keywords that load code or take much memory.
REPLY_PARAMETERS = {"emotion", "emotion_map", "intensity", "candidates", "seed", "max_new_tokens", "decoding"}
SAMPLING_PARAMETERS = {"do_sample", "temperature", "top_k", "top_p", "repetition_penalty"}
TAGGER_PARAMETERS = {"top_k", "function_to_apply"}
IGNORED_PARAMETERS = {"return_full_text"}
MAX_INPUTS, MAX_NEW_TOKENS = 256, 256


class EndpointHandler:
    """Takes `{"inputs": text or texts, "parameters": {...}}`. Without an `emotion`, a reply model chooses one."""

    def __init__(self, path: str = "") -> None:
        folder = Path(path or Path(__file__).parent).resolve()
        self.defaults: dict[str, Any]
        if (folder / "emotion_models_pipeline.py").exists():
            model = _sibling("emotion_hub_standalone").EmotionSeq2Seq.from_pretrained(folder)
            self.pipeline = _sibling("emotion_models_pipeline").EmotionReplyPipeline(
                model=model, tokenizer=model.tokenizer
            )
            self.defaults = {"emotion": "all" if model.critic is None else "auto"}
            self.allowed = REPLY_PARAMETERS | SAMPLING_PARAMETERS
        else:
            model = _sibling("emotion_models_tagger").EmotionTagger.from_pretrained(folder)
            self.pipeline = TextClassificationPipeline(model=model, tokenizer=model.tokenizer, truncation=True)
            self.defaults, self.allowed = {"top_k": None}, TAGGER_PARAMETERS

    def __call__(self, data: dict[str, Any]) -> Any:
        inputs, given = data.get("inputs"), data.get("parameters") or {}
        texts = [inputs] if isinstance(inputs, str) else inputs if isinstance(inputs, list) else []
        if not 0 < len(texts) <= MAX_INPUTS or not all(isinstance(text, str | dict | list) for text in texts):
            raise ValueError(f"inputs must be a text, or a list of at most {MAX_INPUTS} texts or chat messages")
        parameters = {name: value for name, value in given.items() if name not in IGNORED_PARAMETERS}
        if unknown := sorted(parameters.keys() - self.allowed):
            raise ValueError(f"unknown parameter {unknown[0]!r}; choose from {', '.join(sorted(self.allowed))}")
        if "max_new_tokens" in parameters:
            parameters["max_new_tokens"] = min(parameters["max_new_tokens"], MAX_NEW_TOKENS)
        return self.pipeline(inputs, **self.defaults | parameters)


def _sibling(name: str) -> Any:
    """The model's files import each other relatively, which needs a package around them."""
    folder = Path(__file__).resolve().parent
    package = f"emotion_model_{abs(hash(folder))}"
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
    return import_module(f"{package}.{name}")
