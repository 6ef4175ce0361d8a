"""A static Space: one page that runs a reply model and emo-tagger in the visitor's browser."""

import json
import shutil
from pathlib import Path

from jinja2 import Template

from .describing import EXAMPLES
from .layout import EXPORT
from .loading import load_pipeline
from .records import read_record, write_record
from .repository import Repository

PAGE = Path(__file__).with_name("page")
LIBRARIES = PAGE / "libraries.json"
ASSETS = ("downloads.js", "models.js", "page.css", "page.js", "views.js", "worker.js")
TAGGER = "tagger"
STATIC_FILES = ("index.html", "manifest.json", *ASSETS, f"{TAGGER}/*")
SHARED_FILES = ("model.safetensors", "settings.json", "tokens.json")
SAFETY_FILES = ("choose.onnx", "classifier.safetensors", "marks.json", "pieces.json", "screen.onnx")
DOWNLOADS = {"model": (*SHARED_FILES, *SAFETY_FILES, "write.onnx"), TAGGER: (*SHARED_FILES, "tag.onnx")}


def write_static_app(folder: Path, name: str, examples: list[str] | None) -> None:
    """Add the page and the tagger to a folder whose `model` is a reply model's repository."""
    (folder / TAGGER).mkdir()
    Repository(load_pipeline("emo-tagger", device="cpu").model).write(folder / TAGGER, TAGGER)
    for model in DOWNLOADS:
        spell_for_browsers(folder / model / EXPORT / "tokens.json")
    for asset in ASSETS:
        shutil.copyfile(PAGE / asset, folder / asset)
    template = Template((PAGE / "index.html").read_text(encoding="utf-8"), autoescape=True)
    page = template.render(title=name.rpartition("/")[2], examples=examples or EXAMPLES)
    (folder / "index.html").write_text(page, encoding="utf-8")
    write_record(folder / "manifest.json", {"files": _downloads(folder), "libraries": read_record(LIBRARIES)})


def _downloads(folder: Path) -> dict[str, dict[str, str | int]]:
    """With their sizes, which a server that compresses does not tell the page."""
    paths = {f"{model}/{file}": f"{model}/{EXPORT}/{file}" for model, files in DOWNLOADS.items() for file in files}
    return {name: {"path": path, "size": (folder / path).stat().st_size} for name, path in paths.items()}


def spell_for_browsers(tokenizer_file: Path) -> None:
    """The JavaScript library lacks WordLevel. A WordPiece with no piece that continues a word does the same."""
    tokenizer = json.loads(tokenizer_file.read_bytes())
    words = tokenizer["model"]
    if words["type"] == "WordLevel":
        longest = max(map(len, words["vocab"]))
        # A byte-level token has no plain space.
        words |= {"type": "WordPiece", "continuing_subword_prefix": " ", "max_input_chars_per_word": longest}
        tokenizer_file.write_text(json.dumps(tokenizer), encoding="utf-8")
