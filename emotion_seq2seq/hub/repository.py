"""Writing a model's repository. Every file is made here or named here, so nothing else of its folder can leak."""

import logging
import re
import shutil
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hub_cards import Destination, Licence, checked_licence, checked_space_id, write_card

from ..encoding import save_tokenizer
from ..evaluation.report import REPORT, read_report
from ..exporting.folder import export_model
from ..models.base import compact_weights
from .describing import describe
from .flat_code import flat_name, write_flat_code
from .layout import EVALUATION, EXPORT, SAFETY_FOLDER
from .pipelines import pipeline_for
from .records import TRAINING, Record, find_model_file, read_record, weights_digest, write_record
from .standalone import copy_safety_files

logger = logging.getLogger(__name__)

CODE_FILES = ("emotion_*.py", "*_emotion*.py", "modeling_*.py", "generation_*")  # all but the first are format 1's
REPLACED = (f"{EVALUATION}/*", f"{EXPORT}/*", f"{SAFETY_FOLDER}/*", "model*.safetensors*", TRAINING, *CODE_FILES)
ENTRY_POINTS = {
    "emotion-seq2seq": {
        "AutoConfig": ("models.configuration", "EmotionSeq2SeqConfig"),
        "AutoModelForSeq2SeqLM": ("hub.standalone", "EmotionSeq2Seq"),
    },
    "emotion-tagger": {
        "AutoConfig": ("models.configuration", "EmotionTaggerConfig"),
        "AutoModelForSequenceClassification": ("models.tagger", "EmotionTagger"),
    },
}
REPLY_PIPELINE = ("models.pipeline", "EmotionReplyPipeline")


class Repository:
    """A model as it is in memory, with the tokenizer and records of the place that it was loaded from.

    Args:
        evaluation: A folder from `evaluate --out`; by default the model's own `evaluation`.
        examples: Messages for the card and its widget.
        demo: The id of a Space for the card to link to.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        evaluation: str | Path | None = None,
        licence: Licence | None = None,
        examples: list[str] | None = None,
        tags: list[str] | None = None,
        demo: str | None = None,
    ) -> None:
        source = model.name_or_path
        if model.config.model_type not in ENTRY_POINTS:
            raise ValueError(f"this publishes reply models and taggers, not a {model.config.model_type} model")
        self.model = model
        self.demo = demo and checked_space_id(demo)
        self.tokenizer = tokenizer or model.tokenizer
        if self.tokenizer is None:
            raise ValueError("the model was not loaded from a folder with a tokenizer; pass tokenizer=")
        model.adopt_tokenizer(self.tokenizer)
        self.options: dict[str, Any] = {"licence": licence, "examples": examples, "tags": tags}
        self.record = model.training_record()
        digest = weights_digest(model.state_dict())
        digests = {digest}
        is_unchanged = self.record and "changed_since" not in self.record
        if is_unchanged and (stored := find_model_file(source, "model.safetensors")):
            digests.add(weights_digest(load_file(stored)))  # format 1's evaluations cover weights that loading drops
        self.report, self.plots = find_evaluation(source, evaluation, digests)
        if self.report:
            self.report["weights"] = digest

    def publish(self, destination: Destination) -> str:
        return destination.publish(self.write, REPLACED)

    def write(self, folder: Path, name: str) -> None:
        self._write_model(folder)
        (folder / EXPORT).mkdir()
        export_model(self.model, self.tokenizer, folder / EXPORT)
        self.write_card(folder, name)
        write_evaluation(folder, self.report, self.plots)
        shutil.copyfile(Path(__file__).with_name("handler.py"), folder / "handler.py")
        write_flat_code(["hub.exported"], folder)
        # Inference Endpoints install this over their own pins, which a newer tokenizers or transformers would break.
        (folder / "requirements.txt").write_text(requirements("onnxruntime"))

    def write_card(self, folder: Path, name: str) -> None:
        was_training = self.model.training
        pipeline = pipeline_for(self.model.eval(), self.tokenizer, device=self.model.device)
        plots = {f"{EVALUATION}/{plot}": self.report["plots"][plot] for plot in self.plots}
        card = describe(pipeline, name, self.record, self.report, plots, **self.options)
        write_card(replace(card, demo=self.demo), folder)
        self.model.train(was_training)

    def _write_model(self, folder: Path) -> None:
        model = self.model
        model.save_pretrained(folder, state_dict=compact_weights(model))
        save_tokenizer(self.tokenizer, folder)
        entry_points = ENTRY_POINTS[model.config.model_type]
        write_flat_code((module for module, _ in entry_points.values()), folder)
        additions: Record = {"auto_map": {auto: _reference(*entry) for auto, entry in entry_points.items()}}
        if model.can_generate():
            write_flat_code(REPLY_PIPELINE[:1], folder)
            copy_safety_files(model, folder)
            task = {"impl": _reference(*REPLY_PIPELINE), "pt": ["AutoModelForSeq2SeqLM"], "type": "text"}
            additions |= {"custom_pipelines": {"emotion-reply": task}, "use_cache": True}  # Trainer turns it off
        write_record(folder / "config.json", read_record(folder / "config.json") | additions)


def _reference(module: str, name: str) -> str:
    return f"{flat_name(module)}.{name}"


def push_model(
    model: PreTrainedModel, repo_id: str, *, private: bool | None = None, max_shard_size: object = None, **options: Any
) -> str:
    """What `push_to_hub` does. These models are far smaller than any shard."""
    own = {key: options.pop(key) for key in ("tokenizer", "evaluation", "examples", "tags", "demo") if key in options}
    licence = checked_licence(*(options.pop(key, None) for key in ("license", "license_name", "license_file")))
    repository = Repository(model, licence=licence, **own)
    return repository.publish(Destination(repo_id, public=private is False, **options))


def requirements(*names: str) -> str:
    """The package's own requirements of those names, or all that belong to no extra."""
    lines = [line for line in requires("emotion-seq2seq") or () if ";" not in line]
    by_name = {re.split("[<>=]", line)[0]: line for line in lines}
    # An editable install keeps the list that it was installed with, which may lack a name.
    return "".join(f"{by_name.get(name, name)}\n" for name in names or by_name)


def write_evaluation(folder: Path, report: Record, plots: dict[str, Path]) -> None:
    """Into a repository's folder, if there is a report."""
    if report:
        (folder / EVALUATION).mkdir()
        write_record(folder / EVALUATION / REPORT, report)
        for plot, path in plots.items():
            shutil.copyfile(path, folder / EVALUATION / plot)


def find_evaluation(source: str, folder: str | Path | None, digests: set[str]) -> tuple[Record, dict[str, Path]]:
    """The report in `folder`, or else the model's own, and its plots, if it is of weights with one of the digests."""

    def find(name: str) -> Path | None:
        if folder is not None:
            return Path(folder, name)
        return find_model_file(source, f"{EVALUATION}/{name}") if source else None

    report = read_report(find(REPORT))
    if report and report["weights"] not in digests:
        if folder is not None:
            raise ValueError(f"{folder} measured other weights; run `emotion-seq2seq evaluate` on this model")
        logger.warning("The weights have changed since they were evaluated, so the card leaves those results out.")
        return {}, {}
    names = [name for name in report.get("plots", ()) if re.fullmatch(r"confusion-\d+\.png", name)]
    return report, {name: path for name in names if (path := find(name))}
