"""Confusion matrices."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

MOST_ANNOTATED = 16


def plot_confusion(accuracy: dict[str, Any], path: Path, title: str, axes_names: tuple[str, str]) -> None:
    """`accuracy` is the result of the `emotion_accuracy` metric; `axes_names` are for its rows and its columns."""
    shares = np.array(accuracy["confusion"])
    # Labels in a script that the font lacks would be boxes, so they go by their place in the table.
    glyphs = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    labels = [
        label if all(ord(letter) in glyphs for letter in label) else f"#{place}"
        for place, label in enumerate(accuracy["labels"], 1)
    ]
    side = min(2 + 0.4 * len(labels), 20)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(len(shares)), labels[: len(shares)], parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set(ylabel=axes_names[0], xlabel=axes_names[1])
    for (row, column), share in np.ndenumerate(shares if len(labels) <= MOST_ANNOTATED else []):
        if share >= 0.005:
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", size=8, color=colour)
    figure.savefig(path, dpi=100, metadata={"Software": None})
