"""Writing a model's repository. Every file is made here or named here, so nothing else of its folder can leak."""

import json
import logging
import re
import shutil
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import get_relative_import_files

from hub_cards import Destination, write_card

from .. import models
from ..encoding import save_tokenizer
from ..evaluation.report import REPORT, read_report
from ..loading import load_pipeline, load_tokenizer, pipeline_for
from ..records import TRAINING, Record, find_model_file, read_record, training_stages, weights_digest
from .describing import describe

logger = logging.getLogger(__name__)

CODE = Path(models.__file__).parent
EVALUATION = "evaluation"
REPLACED = (f"{EVALUATION}/*", "model*.safetensors*", TRAINING, "*_emotion*.py", "modeling_*.py", "generation_*")
ENTRY_POINTS = {
    "emotion-seq2seq": {
        "AutoConfig": "configuration_emotion.EmotionSeq2SeqConfig",
        "AutoModelForSeq2SeqLM": "modeling_emotion_seq2seq.EmotionSeq2Seq",
    },
    "emotion-tagger": {
        "AutoConfig": "configuration_emotion.EmotionTaggerConfig",
        "AutoModelForSequenceClassification": "modeling_emotion_tagger.EmotionTagger",
    },
}
REPLY_PIPELINE = "pipeline_emotion_reply.EmotionReplyPipeline"


class Repository:
    """A model as it is in memory, with the tokenizer and records of the place that it was loaded from.

    Args:
        evaluation: A folder from `evaluate --out`; by default the model's own `evaluation`.
        examples: Messages for the card and its widget.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        evaluation: str | Path | None = None,
        licence: str | None = None,
        examples: list[str] | None = None,
        tags: list[str] | None = None,
    ) -> None:
        source = model.name_or_path
        if model.config.model_type not in ENTRY_POINTS:
            raise ValueError(f"this publishes reply models and taggers, not a {model.config.model_type} model")
        if tokenizer is None and not (source and find_model_file(source, "tokenizer.json")):
            raise ValueError("the model was not loaded from a folder with a tokenizer; pass tokenizer=")
        self.model, self.tokenizer = model, tokenizer or load_tokenizer(source)
        self.options: dict[str, Any] = {"licence": licence, "examples": examples, "tags": tags}
        self.record = read_record(find_model_file(source, TRAINING)) if source else {}
        digest = weights_digest(model)
        if self.record and digest != weights_digest(type(model).from_pretrained(source)):
            self.record = {"earlier_stages": training_stages(self.record), "changed_since": True}
        self.report, self.plots = _evaluation(source, evaluation, digest)

    @classmethod
    def load(cls, name: str, **options: Any) -> "Repository":
        pipeline = load_pipeline(name, device="cpu")
        return cls(pipeline.model, pipeline.tokenizer, **options)

    def publish(self, destination: Destination) -> str:
        return destination.publish(self.write, REPLACED)

    def write(self, folder: Path, name: str) -> None:
        self._write_model(folder)
        self.write_card(folder, name)
        if self.record:
            _write_json(folder / TRAINING, self.record)
        if self.report:
            (folder / EVALUATION).mkdir()
            _write_json(folder / EVALUATION / REPORT, self.report)
            for plot, path in self.plots.items():
                shutil.copyfile(path, folder / EVALUATION / plot)
        shutil.copyfile(Path(__file__).with_name("handler.py"), folder / "handler.py")
        (folder / "requirements.txt").write_text(requirements("torch", "transformers"))

    def write_card(self, folder: Path, name: str) -> None:
        was_training = self.model.training
        pipeline = pipeline_for(self.model.eval(), self.tokenizer, device=self.model.device)
        plots = {f"{EVALUATION}/{plot}": self.report["plots"][plot] for plot in self.plots}
        write_card(describe(pipeline, name, self.record, self.report, plots, **self.options), folder)
        self.model.train(was_training)

    def _write_model(self, folder: Path) -> None:
        model, weights = self.model, self.model.state_dict()
        halved = {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in weights.items()}
        lossless = all(halved[name].to(tensor.dtype).equal(tensor) for name, tensor in weights.items())
        model.save_pretrained(folder, state_dict=halved if lossless else weights)
        save_tokenizer(self.tokenizer, folder)
        code = ENTRY_POINTS[model.config.model_type]
        additions: Record = {"auto_map": code}
        if model.can_generate():
            task = {"impl": REPLY_PIPELINE, "pt": ["AutoModelForSeq2SeqLM"], "type": "text"}
            additions |= {"custom_pipelines": {"emotion-reply": task}, "use_cache": True}  # Trainer turns it off
        _write_json(folder / "config.json", read_record(folder / "config.json") | additions)
        for reference in [*code.values(), *[REPLY_PIPELINE] * model.can_generate()]:
            module = CODE / f"{reference.partition('.')[0]}.py"
            for path in (module, *map(Path, get_relative_import_files(module))):
                shutil.copyfile(path, folder / path.name)


def push_model(
    model: PreTrainedModel, repo_id: str, *, private: bool | None = None, max_shard_size: object = None, **options: Any
) -> str:
    """What `push_to_hub` does. These models are far smaller than any shard."""
    own = {key: options.pop(key) for key in ("tokenizer", "evaluation", "examples", "tags") if key in options}
    repository = Repository(model, licence=options.pop("license", None), **own)
    return repository.publish(Destination(repo_id, public=private is False, **options))


def requirements(*names: str) -> str:
    """The package's own requirements of those names, or all that belong to no extra."""
    lines = [line for line in requires("emotion-seq2seq") or () if ";" not in line]
    return "".join(f"{line}\n" for line in lines if not names or re.split("[<>=]", line)[0] in names)


def _evaluation(source: str, folder: str | Path | None, digest: str) -> tuple[Record, dict[str, Path]]:
    def find(name: str) -> Path | None:
        if folder is not None:
            return Path(folder, name)
        return find_model_file(source, f"{EVALUATION}/{name}") if source else None

    report = read_report(find(REPORT))
    if report and report["weights"] != digest:
        if folder is not None:
            raise ValueError(f"{folder} measured other weights; run `emotion-seq2seq evaluate` on this model")
        logger.warning("The weights have changed since they were evaluated, so the card leaves those results out.")
        return {}, {}
    names = [name for name in report.get("plots", ()) if re.fullmatch(r"confusion-\d+\.png", name)]
    return report, {name: path for name in names if (path := find(name))}


def _write_json(path: Path, content: Record) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
