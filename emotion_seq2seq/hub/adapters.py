"""A LoRA adapter's folder, and the pretrained model that it is laid over."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..models.chat_prompts import template_with_emotion
from ..models.chat_settings import ChatSettings
from ..replying.settings import SearchSettings
from .names import ADAPTER_WEIGHTS, CHAT_SETTINGS
from .records import find_model_file, read_record, write_record

logger = logging.getLogger(__name__)

CONFIG = "adapter_config.json"
SAFELY = {"trust_remote_code": False}


@dataclass
class Adapter:
    """What an adapter's folder holds. The tokenizer and all other weights are the base model's."""

    config: LoraConfig
    settings: ChatSettings
    weights: dict[str, torch.Tensor]

    @classmethod
    def read(cls, name: str, **hub_options: Any) -> "Adapter":
        files = {file: find_model_file(name, file, **hub_options) for file in (CONFIG, CHAT_SETTINGS, ADAPTER_WEIGHTS)}
        if missing := [file for file, path in files.items() if path is None]:
            raise OSError(f"{name} has no {missing[0]}; restore the model's own files")
        try:
            weights = load_file(str(files[ADAPTER_WEIGHTS]))
        except SafetensorError as error:
            raise OSError(f"the weights of {name} are damaged or cut short: {error}") from error
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ValueError(f"the weights of {name} are damaged: some are not finite numbers")
        stored = read_record(files[CONFIG])
        if stored.get("peft_type") != "LORA":
            raise ValueError(f"the {CONFIG} of {name} is not a LoRA adapter's; restore the model's own files")
        config = LoraConfig.from_peft_type(**stored)
        return cls(config, ChatSettings.of(read_record(files[CHAT_SETTINGS])), weights)

    def write(self, folder: Path) -> None:
        """In peft's own layout, so that stock transformers loads it."""
        self.config.inference_mode = True
        self.config.target_modules = sorted(self.config.target_modules or ())
        self.config.save_pretrained(str(folder))
        write_record(folder / CHAT_SETTINGS, asdict(self.settings))
        (folder / ADAPTER_WEIGHTS).write_bytes(save(self.weights, {"format": "pt"}))

    def load_tokenizer(self, **hub_options: Any) -> PreTrainedTokenizerBase:
        return load_chat_tokenizer(self.base, **hub_options | {"revision": self.config.revision, "subfolder": ""})

    def load_model(self, **options: Any) -> PeftModel:
        """The base model, which is downloaded if need be, with this adapter."""
        options |= {"revision": self.config.revision, "subfolder": ""}
        size = f"{self.settings.base_megabytes:,} MB"
        needs_download = not _is_present(self.base, self.config.revision, options.get("cache_dir"))
        if needs_download:
            logger.warning(f"Downloading this model's base, {self.base} ({size}). That is needed only once.")
        try:
            base = load_base(self.base, **options)
        except OSError as error:
            if not needs_download:
                raise
            advice = "go online once, with room on the disk, or use emo-dec, which works offline"
            raise OSError(f"this model's base, {self.base} ({size}), could not be downloaded: {advice}") from error
        return self._laid_over(base)

    @property
    def base(self) -> str:
        return str(self.config.base_model_name_or_path)

    def _laid_over(self, base: PreTrainedModel) -> PeftModel:
        # A new adapter starts from random numbers, which must not move a generator that the caller has seeded.
        with torch.random.fork_rng([]):
            model = get_peft_model(base, self.config)
        expected = {name: weight.shape for name, weight in adapter_weights(model).items()}
        if expected != {name: weight.shape for name, weight in self.weights.items()}:
            raise ValueError(f"the adapter's weights do not belong to {self.base}; restore the model's own files")
        set_peft_model_state_dict(model, dict(self.weights))
        return model


def adapter_weights(model: PeftModel) -> dict[str, torch.Tensor]:
    """By the names that they are stored under."""
    return get_peft_model_state_dict(model, save_embedding_layers=False)


def load_base(name: str, **options: Any) -> PreTrainedModel:
    """A causal language model, in float32 unless `options` say otherwise."""
    return AutoModelForCausalLM.from_pretrained(name, use_safetensors=True, **SAFELY, **{"dtype": "float32"} | options)


def load_chat_tokenizer(name: str, **hub_options: Any) -> PreTrainedTokenizerBase:
    """A causal language model's tokenizer, with a chat template that takes the emotion."""
    tokenizer = AutoTokenizer.from_pretrained(name, **SAFELY, **hub_options)
    if tokenizer.eos_token_id is None:
        raise ValueError(f"the tokenizer of {name} has no end-of-text token, with which a reply could end")
    tokenizer.chat_template = template_with_emotion(tokenizer.chat_template and tokenizer.get_chat_template())
    return tokenizer


def load_merged(adapter: Adapter, **options: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A stock model with the adapter added into its weights, which is faster, and with the settings in its `config`."""
    model = adapter.load_model(**options).merge_and_unload()
    tokenizer = adapter.load_tokenizer(**{key: options[key] for key in options.keys() - {"dtype", "device_map"}})
    model.config.update(asdict(adapter.settings))
    end = tokenizer.eos_token_id
    longest = SearchSettings.max_new_tokens
    model.generation_config = GenerationConfig(eos_token_id=end, pad_token_id=end, max_new_tokens=longest)
    return model.eval(), tokenizer


def locate_base(name: str) -> tuple[str, str | None, int]:
    """A loaded base model's lasting name, its commit on the Hub, and the megabytes of its weights."""
    is_local = Path(name).is_dir()
    folder = Path(name if is_local else snapshot_download(name, allow_patterns="config.json"))
    megabytes = round(sum(path.stat().st_size for path in folder.glob("*.safetensors")) / 1e6)
    return (str(folder.resolve()), None, megabytes) if is_local else (name, folder.name, megabytes)


def _is_present(base: str, revision: str | None, cache_dir: str | None) -> bool:
    if Path(base).is_absolute():
        if not Path(base).is_dir():
            raise OSError(f"this model's base is no longer in {base}; give its new place in {CONFIG}")
        return True
    files = ("model.safetensors", "model.safetensors.index.json")
    return any(isinstance(try_to_load_from_cache(base, file, cache_dir, revision), str) for file in files)
