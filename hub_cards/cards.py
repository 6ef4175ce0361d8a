"""Rendering a card from its template."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import EvalResult, ModelCard, ModelCardData, SpaceCard, SpaceCardData

from .credits import Credit
from .licences import OTHER, Licence

TEMPLATES = Path(__file__).parent / "templates"
HUB_TASKS = {
    "reply": "text-generation",
    "chat": "text-generation",
    "tagger": "text-classification",
    "policy": "reinforcement-learning",
}
# What can begin markup, a link or a formula. A full stop or colon does so only within a word, as in an address.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#~$&@]|[.:](?=[^\s\d])")

Table = Sequence[Sequence[object]]  # the first row is the header


@dataclass(frozen=True)
class Result:
    """An entry of the card's `model-index`."""

    dataset: str
    metric: str
    name: str
    value: float


@dataclass(frozen=True)
class Card:
    """
    Args:
        name: The repository's id, or its folder's name.
        facts: What the kind's template reads. Text among them is escaped where it is shown.
        tables: The evaluation, by caption.
        plots: Captions, by the images' paths in the repository.
        widget: Examples in the Hub's format, each with its `output`.
        demo: The id of a Space that runs the model, from `checked_space_id`.
    """

    kind: Literal["reply", "chat", "tagger", "policy"]
    name: str
    licence: Licence | None
    facts: Mapping[str, Any]
    settings: Mapping[str, object] = field(default_factory=dict)
    credits: Sequence[Credit] = ()
    results: Sequence[Result] = ()
    tables: Mapping[str, Table] = field(default_factory=dict)
    plots: Mapping[str, str] = field(default_factory=dict)
    widget: Sequence[Mapping[str, Any]] = ()
    tags: Sequence[str] = ()
    base_model: str | None = None
    demo: str | None = None


def checked_space_id(given: str) -> str:
    """The id of a Space, which may then stand in a link as it is."""
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", given, re.ASCII):
        raise ValueError(f"give the demo's Space as owner/name, not {given!r}")
    return given


def as_text(value: object) -> str:
    """Markdown that shows `value` as it is, on one line."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", " ".join(str(value).split()))


def as_table(rows: Table) -> str:
    lines = [list(map(as_text, row)) for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], ["---"] * len(lines[0]), *lines[1:]])


def write_card(card: Card, folder: Path) -> None:
    task = HUB_TASKS[card.kind]
    results = [
        EvalResult(
            task, _slug(result.dataset), result.dataset, result.metric, round(result.value, 4), metric_name=result.name
        )
        for result in card.results
    ]
    data = ModelCardData(
        license=card.licence.id if card.licence else OTHER,
        license_name=card.licence.name if card.licence else None,
        library_name="pomdp-gym" if card.kind == "policy" else "transformers",
        pipeline_tag=task,
        tags=list(card.tags),
        base_model=card.base_model,
        model_name=card.name.rpartition("/")[2],
        eval_results=results or None,
        widget=[dict(example) for example in card.widget] or None,
    )
    template = "".join(_template(name) for name in ("front", card.kind, "evidence"))
    rendered = ModelCard.from_template(data, template_str=template, card=card, **card.facts, **_HELPERS)
    _write(rendered, folder)
    if card.licence and card.licence.text is not None:
        (folder / "LICENSE").write_bytes(card.licence.text)


def write_space_card(name: str, licence: str | None, gradio_version: str | None, folder: Path) -> None:
    """Without a version of Gradio, the Space is static."""
    app: dict[str, Any] = {"sdk": "static", "app_file": "index.html"}
    if gradio_version:
        app = {"sdk": "gradio", "sdk_version": gradio_version, "python_version": "3.11", "app_file": "app.py"}
    data = SpaceCardData(title=name.rpartition("/")[2], license=licence or OTHER, **app)
    _write(SpaceCard.from_template(data, template_str=_template("front") + _template("space"), **_HELPERS), folder)


_HELPERS: dict[str, Any] = {"text": as_text, "table": as_table, "literal": repr}


def _template(name: str) -> str:
    return (TEMPLATES / f"{name}.md").read_text(encoding="utf-8") + "\n"


def _write(card: Any, folder: Path) -> None:
    text = re.sub(r"\n{3,}", "\n\n", card.text).strip()
    card.text = f"\n{text}\n"
    card.save(folder / "README.md")


def _slug(name: str) -> str:
    """The Hub demands a data set id, whether or not the data is there."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "custom"
