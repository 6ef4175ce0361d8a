"""The model classes that users import: the networks, with bundled names and a complete `push_to_hub`."""

import os
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from ..models import seq2seq, tagger
from ..models.base import EmotionPreTrainedModel
from ..models.configuration import EmotionSeq2SeqConfig, EmotionTaggerConfig
from .names import CHAT_SETTINGS, resolve_model_name
from .records import TRAINING, Record, find_model_file, read_record, training_stages, weights_digest, write_record
from .repository import push_model

__all__ = ["EmotionSeq2Seq", "EmotionSeq2SeqConfig", "EmotionTagger", "EmotionTaggerConfig"]


class _InPackage(EmotionPreTrainedModel):
    _record: Record | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        name = pretrained_model_name_or_path
        if name and Path(resolve_model_name(name), CHAT_SETTINGS).is_file():
            raise ValueError(f"{name} is an adapter over a language model, not {cls.__name__}; use load_pipeline")
        return super().from_pretrained(name and resolve_model_name(name), *args, **kwargs)

    def _load_companions(self, name: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(name, hub_options)
        self._record = read_record(find_model_file(name, TRAINING, **hub_options))
        self._loaded_digest = weights_digest(self.state_dict()) if self._record else None

    def training_record(self) -> Record:
        """How the weights were made. Their licence follows from it, so it outlives any further training."""
        if not self._record or weights_digest(self.state_dict()) == self._loaded_digest:
            return self._record or {}
        return {"earlier_stages": training_stages(self._record), "changed_since": True}

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if record := self.training_record():
            write_record(Path(save_directory, TRAINING), record)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload a complete repository, as `emotion-seq2seq publish` does: private unless `private=False`.

        Beside the stock keywords it takes `tokenizer`, `evaluation`, `examples`, `demo`, `license`, `license_name`
        and `license_file`.
        """
        return push_model(self, repo_id, **options)


class EmotionSeq2Seq(_InPackage, seq2seq.EmotionSeq2Seq):
    """Enc-bef, Enc-aft, Dec or the unconditioned baseline, by `config.variant`. All take the same inputs."""

    config_class = EmotionSeq2SeqConfig


class EmotionTagger(_InPackage, tagger.EmotionTagger):
    """A BiLSTM that scores each emotion in a text."""

    config_class = EmotionTaggerConfig


AutoConfig.register(EmotionSeq2SeqConfig.model_type, EmotionSeq2SeqConfig, exist_ok=True)
AutoConfig.register(EmotionTaggerConfig.model_type, EmotionTaggerConfig, exist_ok=True)
AutoModelForSeq2SeqLM.register(EmotionSeq2SeqConfig, EmotionSeq2Seq, exist_ok=True)
AutoModelForSequenceClassification.register(EmotionTaggerConfig, EmotionTagger, exist_ok=True)
