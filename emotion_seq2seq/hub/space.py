"""The demo as a Space."""

import shutil
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import ModelCard

import hub_cards
import pomdp_gym
from hub_cards import Destination, write_space_card

from ..extras import require_extra
from .repository import Repository, requirements

PACKAGES = (Path(__file__).parent.parent, Path(pomdp_gym.__file__).parent, Path(hub_cards.__file__).parent)
# Named by kind, so that stray files in a checkout stay behind.
PACKAGE_FILES = (
    "**/*.py",
    "assistant/*.toml",
    "demo/page.*",
    "references/*.json",
    "references/*.safetensors",
    "templates/*.md",
    "safety/*.txt",
    "pretrained/emo-tagger/**/*.*",
    "pretrained/emo-safety/*.*",
    "pretrained/emo-chat/*.*",
)
APP = """from emotion_seq2seq.demo.app import build_demo, launch

launch(build_demo("model"), host=None)
"""


def publish_space(repository: Repository, destination: Destination) -> str:
    """The Space carries this package and the model, so it depends on no other repository and needs no token."""
    require_extra("gradio", "demo")
    if not repository.model.can_generate():
        raise ValueError("the demo needs a reply model, such as emo-dec, not a tagger")

    def write(folder: Path, name: str) -> None:
        for package in PACKAGES:
            for path in (path for pattern in PACKAGE_FILES for path in package.glob(pattern)):
                copy = folder / path.relative_to(package.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        (folder / "model").mkdir()
        repository.write(folder / "model", "model")
        (folder / "app.py").write_text(APP)
        (folder / "requirements.txt").write_text(requirements())
        tagger_card = ModelCard.load(folder / "emotion_seq2seq" / "pretrained" / "emo-tagger" / "README.md")
        write_space_card(name, tagger_card.data.get("license"), version("gradio"), folder)

    return destination.publish(write, ["model/*", *(f"{package.name}/*" for package in PACKAGES)])
