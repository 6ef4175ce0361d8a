"""The demo's HTML. Every text is escaped here, and none is read as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

VISITOR = "You"


def lines(texts: Iterable[str]) -> str:
    """A paragraph for each."""
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def heading(text: str) -> str:
    """Within a panel."""
    return f"<h4>{escape(text)}</h4>"


def labelled(rows: Iterable[tuple[str, str]]) -> str:
    """A table of names and texts."""
    return _table(f"<th>{escape(name)}</th><td>{escape(text)}</td>" for name, text in rows)


def bars(chances: Mapping[str, float]) -> str:
    """A bar and a percentage for each name."""
    return "".join(
        f'<div class="chance"><span>{escape(name)}</span><div class="track"><div class="bar" '
        f'style="width:{chance:.1%}"></div></div><span>{chance:.0%}</span></div>'
        for name, chance in chances.items()
    )


def bubble(speaker: str, text: str, note: str = "") -> str:
    """One turn of a transcript."""
    side = "visitor" if speaker == VISITOR else "system"
    small = f"<small>{escape(note)}</small>" if note else ""
    return f'<div class="bubble {side}"><p>{escape(speaker)}: {escape(text)}</p>{small}</div>'


def ending(text: str) -> str:
    """How a dialogue came out."""
    return f'<p class="ending">{escape(text)}</p>'


def heat(title: str, rows: Sequence[str], columns: Sequence[str], weights: np.ndarray, is_open: bool) -> str:
    """A table of weights from 0 to 1 as shades, which folds away under its title."""
    header = "<td></td>" + "".join(f"<th>{escape(column)}</th>" for column in columns)
    body = (
        f"<th>{escape(name)}</th>"
        + "".join(f'<td title="{weight:.0%}" style="background:rgba(59,130,246,{weight:.2f})"></td>' for weight in row)
        for name, row in zip(rows, weights, strict=True)
    )
    table = _table([header, *body])
    return f'<details class="heat"{" open" * is_open}><summary>{escape(title)}</summary>{table}</details>'


def legend(text: str) -> str:
    """What the shades of `heat` mean."""
    return f'<div class="legend">{lines([text])}<span>0%</span><span class="scale"></span><span>100%</span></div>'


def tab(name: str, purpose: str, *parts: str, keeps_turns: bool = True) -> str:
    """A tab's page, as `page.js` expects it. `parts` are HTML."""
    mode = "dialogue" if keeps_turns else "latest"
    return (
        f'<div class="page" data-tab="{name}" data-mode="{mode}"><p class="purpose">{escape(purpose)}</p>'
        f"{''.join(parts)}</div>"
    )


def columns(*stacks: Sequence[str]) -> str:
    """Stacks of HTML, side by side where there is room."""
    return '<div class="columns">' + "".join(f"<div>{''.join(stack)}</div>" for stack in stacks) + "</div>"


def panel(name: str, title: str, is_transcript: bool = False) -> str:
    """An empty box that answers fill, by its `name`."""
    kind = ' class="transcript" role="log"' if is_transcript else ""
    return f'<section><h3>{escape(title)}</h3><div id="{name}"{kind}></div></section>'


def text_box(label: str, button: str, longest: int) -> str:
    """A line to type in, and the button that sends it."""
    return (
        f'<form><label>{escape(label)}<input type="text" maxlength="{longest}" autocomplete="off"></label>'
        f'<button type="submit">{escape(button)}</button></form>'
    )


def buttons(texts: Iterable[str], lead: str = "") -> str:
    """Buttons that each send their own text."""
    shown = "".join(f'<button type="button" data-say>{escape(text)}</button>' for text in texts)
    return f'<div class="choices">{escape(lead)} {shown}</div>'


def option(label: str, control: str) -> str:
    """A setting of the tab. `control` is HTML with the attribute `data-option`."""
    return f'<label class="option">{escape(label)} {control}</label>'


def menu(label: str, choices: Iterable[str]) -> str:
    """An `option` that is one of several texts."""
    listed = "".join(f"<option>{escape(choice)}</option>" for choice in choices)
    return option(label, f"<select data-option>{listed}</select>")


def status(restart: str = "") -> str:
    """The line that shows work and faults, and a button that starts again."""
    button = f'<button type="button" data-restart>{escape(restart)}</button>' if restart else ""
    return f'<div class="status"><p role="status"></p>{button}</div>'


def _table(rows: Iterable[str]) -> str:
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
