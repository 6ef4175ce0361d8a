"""Publishing a reply model as a Space."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import ModelCard

from hub_cards import Destination, write_space_card

from ..extras import require_extra
from .gradio_space import GRADIO_FILES, write_gradio_app
from .names import BUNDLED
from .repository import Repository
from .static_space import STATIC_FILES, write_static_app

REPLACED = ("model/*", *STATIC_FILES, *GRADIO_FILES)  # so that a Space can change its kind


def publish_space(repository: Repository, destination: Destination, gradio: bool = False) -> str:
    """A Space carries its models, so it depends on no other repository and needs no token."""
    if gradio:
        require_extra("gradio", "demo")
    if not repository.model.can_generate():
        raise ValueError("the demo needs a reply model, such as emo-dec, not a tagger")

    def write(folder: Path, name: str) -> None:
        (folder / "model").mkdir()
        repository.write(folder / "model", "model")
        if gradio:
            write_gradio_app(folder)
        else:
            write_static_app(folder, name, repository.options["examples"])
        tagger_licence = ModelCard.load(BUNDLED / "emo-tagger" / "README.md").data.get("license")
        write_space_card(name, tagger_licence, version("gradio") if gradio else None, folder)

    return replace(destination, space_sdk="gradio" if gradio else "static").publish(write, REPLACED)
