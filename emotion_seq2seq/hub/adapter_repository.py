"""Publishing a model like emo-chat, in forms that stock transformers loads with no remote code."""

from dataclasses import replace
from pathlib import Path

from hub_cards import Destination, Licence, write_card

from .adapters import Adapter, load_merged
from .describing import describe
from .layout import EVALUATION
from .names import CHAT_SETTINGS
from .pipelines import pipeline_for
from .records import TRAINING, find_model_file, read_record, weights_digest, write_record
from .repository import find_evaluation, write_evaluation

# Either form's files would mislead transformers about the other's.
REPLACED = (
    f"{EVALUATION}/*",
    "model*.safetensors*",
    "config.json",
    "generation_config.json",
    "adapter_*",
    CHAT_SETTINGS,
)


class AdapterRepository:
    """The adapter, or with `merged` the whole model, and a tokenizer whose chat template takes the emotion."""

    def __init__(
        self,
        name: str,
        *,
        merged: bool = False,
        evaluation: str | Path | None = None,
        licence: Licence | None = None,
        examples: list[str] | None = None,
    ) -> None:
        self.adapter = Adapter.read(name)
        self.has_public_base = not Path(self.adapter.base).is_absolute()
        if not merged and not self.has_public_base:
            raise ValueError(f"the base of {name} is a folder on this machine, which others lack; add --merge")
        self.merged = merged
        self.licence = licence
        self.examples = examples
        self.record = read_record(find_model_file(name, TRAINING))
        self.report, self.plots = find_evaluation(name, evaluation, {weights_digest(self.adapter.weights)})

    def publish(self, destination: Destination) -> str:
        return destination.publish(self.write, REPLACED)

    def write(self, folder: Path, name: str) -> None:
        model, tokenizer = load_merged(self.adapter)
        plots = {f"{EVALUATION}/{plot}": self.report["plots"][plot] for plot in self.plots}
        pipeline = pipeline_for(model, tokenizer, device="cpu")
        card = describe(pipeline, name, self.record, self.report, plots, self.licence, self.examples)
        base = self.adapter.base if self.has_public_base else None
        write_card(replace(card, base_model=base, facts={**card.facts, "merged": self.merged}), folder)
        tokenizer.save_pretrained(folder)
        if self.merged:
            model.half().save_pretrained(folder)
        else:
            self.adapter.write(folder)
        write_record(folder / TRAINING, self.record)
        write_evaluation(folder, self.report, self.plots)
