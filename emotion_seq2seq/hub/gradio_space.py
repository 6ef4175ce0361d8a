"""The four tabs of the demo as a Gradio Space."""

import shutil
from pathlib import Path

import hub_cards
import pomdp_gym

from .repository import requirements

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
GRADIO_FILES = ("app.py", "requirements.txt", *(f"{package.name}/*" for package in PACKAGES))
APP = """from emotion_seq2seq.demo.app import build_demo, launch

launch(build_demo("model"), host=None)
"""


def write_gradio_app(folder: Path) -> None:
    """Add the app and this package to a folder whose `model` is a reply model's repository."""
    for package in PACKAGES:
        for path in (path for pattern in PACKAGE_FILES for path in package.glob(pattern)):
            copy = folder / path.relative_to(package.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    (folder / "app.py").write_text(APP)
    (folder / "requirements.txt").write_text(requirements())
