"""The demo's HTML. Every text is escaped here, and none is read as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

STYLE = """
.plain { padding-top: 12px !important; }
.plain table, .plain tr, .plain td, .plain th { border: none !important; }
.plain td, .plain th { padding: 3px 8px !important; text-align: left; }
.plain .heat th, .plain .heat td { padding: 2px 5px !important; font-size: 12px; font-weight: normal; }
.plain .heat { overflow-x: auto; }
.plain .bar { height: 12px; background: #3b82f6; border-radius: 2px; }
.plain p { white-space: pre-wrap; overflow-wrap: anywhere; margin: 4px 0; }
"""


def lines(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def labelled(rows: Iterable[tuple[str, str]]) -> str:
    return _table(f"<th>{escape(name)}</th><td>{escape(text)}</td>" for name, text in rows)


def bars(chances: Mapping[str, float]) -> str:
    return _table(
        f'<th>{escape(name)}</th><td>{chance:.2f}</td><td style="width:180px"><div class="bar" '
        f'style="width:{chance:.1%}"></div></td>'
        for name, chance in chances.items()
    )


def heat(title: str, rows: Sequence[str], columns: Sequence[str], weights: np.ndarray, is_open: bool) -> str:
    header = "<td></td>" + "".join(f"<th>{escape(column)}</th>" for column in columns)
    body = (
        f"<th>{escape(name)}</th>"
        + "".join(f'<td title="{weight:.2f}" style="background:rgba(59,130,246,{weight:.2f})"></td>' for weight in row)
        for name, row in zip(rows, weights, strict=True)
    )
    table = _table([header, *body])
    return f'<details class="heat"{" open" * is_open}><summary>{escape(title)}</summary>{table}</details>'


def _table(rows: Iterable[str]) -> str:
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
