"""What the reply model and the tagger share: checked loading, their tokenizer, and initialisation."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase, PreTrainedTokenizerFast
from transformers import initialization as init
from transformers.utils import cached_file

from ..encoding import NO_LIMIT, save_tokenizer
from .migrations import RETIRED_WEIGHTS

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
DIGEST_BYTES = 8


def vocabulary_digest(tokenizer: PreTrainedTokenizerBase) -> Tensor:
    """A few bytes that tell one vocabulary from another."""
    listing = json.dumps(sorted(tokenizer.get_vocab().items())).encode()
    return torch.tensor(list(hashlib.sha256(listing).digest()[:DIGEST_BYTES]), dtype=torch.uint8)


def compact_weights(model: nn.Module) -> dict[str, Tensor]:
    """A model's weights, in half precision if that loses nothing."""
    weights = model.state_dict()
    halved = {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in weights.items()}
    is_lossless = all(halved[name].to(tensor.dtype).equal(tensor) for name, tensor in weights.items())
    return halved if is_lossless else weights


class EmotionPreTrainedModel(PreTrainedModel):
    """Reads safetensors only, and refuses a folder whose parts do not belong together.

    Attributes:
        tokenizer: The one that was saved with the model, through which `generate()` reads what it is given.
    """

    _keys_to_ignore_on_load_missing = ("vocabulary_digest",)
    _keys_to_ignore_on_load_unexpected = tuple(f"^{name}" for name in RETIRED_WEIGHTS)
    tokenizer: PreTrainedTokenizerBase | None = None

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        # Zeros stand for weights that never met a tokenizer.
        self.vocabulary_digest: Tensor = nn.Buffer(torch.zeros(DIGEST_BYTES, dtype=torch.uint8))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        name = pretrained_model_name_or_path
        if name is None:
            return super().from_pretrained(name, *args, **kwargs)
        wants_report = kwargs.get("output_loading_info", False)
        # transformers only warns of weights that do not fit, and fills in random ones; the report is checked here.
        options = {"use_safetensors": True} | kwargs | {"output_loading_info": True, "ignore_mismatched_sizes": True}
        try:
            with _without_load_report():
                model, report = super().from_pretrained(name, *args, **options)
        except SafetensorError as error:
            raise OSError(f"the weights of {name} are damaged or cut short: {error}") from error
        if model.config.model_type != cls.config_class.model_type:
            raise ValueError(f"{name} is a {model.config.model_type} model, not {cls.__name__}")
        if not kwargs.get("ignore_mismatched_sizes"):
            model._check_weights(name, report)
        model._load_companions(name, {key: kwargs[key] for key in HUB_OPTIONS if key in kwargs})
        return (model, report) if wants_report else model

    def adopt_tokenizer(self, tokenizer: PreTrainedTokenizerBase) -> None:
        """Check that the tokenizer is the one that these weights were trained with, and keep it."""
        digest = vocabulary_digest(tokenizer).to(self.vocabulary_digest.device)
        is_foreign = bool(self.vocabulary_digest.any()) and not digest.equal(self.vocabulary_digest)
        if is_foreign or len(tokenizer) != self.config.vocab_size:
            name = self.name_or_path or "this model"
            raise ValueError(f"the tokenizer of {name} does not belong to its weights; restore the model's own files")
        self.vocabulary_digest.copy_(digest)
        # The models deal with long texts themselves, and the risk screen must see all of one.
        tokenizer.model_max_length = NO_LIMIT
        self.tokenizer = tokenizer

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        folder = Path(save_directory)
        if self.tokenizer is not None:
            save_tokenizer(self.tokenizer, folder)
        # safetensors leaves its file readable by the owner alone, which fails in a container or a shared folder.
        for weights in folder.glob("model*.safetensors"):
            with suppress(OSError):
                shutil.copymode(folder / "config.json", weights)

    def _check_weights(self, name: str, report: dict[str, Any]) -> None:
        misfits = [*report["missing_keys"], *report["unexpected_keys"], *(key for key, *_ in report["mismatched_keys"])]
        if misfits:
            raise ValueError(f"the weights of {name} do not belong to its config.json: {min(misfits)} does not fit")
        if not all(weight.is_meta or weight.isfinite().all() for weight in self.parameters()):
            raise ValueError(f"the weights of {name} are damaged: some are not finite numbers")

    def _load_companions(self, name: str, hub_options: dict[str, Any]) -> None:
        """Load what is stored beside the weights."""
        if cached_file(name, "tokenizer.json", _raise_exceptions_for_missing_entries=False, **hub_options):
            self.adopt_tokenizer(PreTrainedTokenizerFast.from_pretrained(name, **hub_options))

    def _init_weights(self, module: nn.Module) -> None:
        if module is self:
            init.zeros_(self.vocabulary_digest)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Linear | nn.LSTM):
            for parameter in module.parameters():
                if parameter.ndim == 1:
                    init.zeros_(parameter)
                else:
                    bound = parameter.shape[1] ** -0.5
                    init.uniform_(parameter, -bound, bound)


@contextmanager
def _without_load_report() -> Iterator[None]:
    """Hold back transformers' table of misfitting weights, in favour of our one-line error."""

    def is_other(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in record.getMessage()

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)
