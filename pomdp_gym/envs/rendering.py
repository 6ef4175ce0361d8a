"""An episode as a transcript, and as a picture with the belief."""

from typing import Any

import numpy as np

from ..interface import Model, Tracker

PICTURE_LINES = 14
# An action, its observation, its reward, and whether it ended the episode.
Turn = tuple[Any, int, float, bool]


def turn_lines(model: Model, turn: Turn) -> list[str]:
    """What was said. The last turn's observation means nothing, so it is left out."""
    action, observation, reward, ended = turn
    said = f"{model.describe_action(action)}  [reward {reward:+g}]"
    return [said] if ended else [said, model.describe_observation(observation)]


def belief_line(tracker: Tracker) -> str:
    """The tracker's named probabilities."""
    return "Belief: " + ", ".join(f"{name} {mass:.2f}" for name, mass in tracker.describe().items())


class Transcript:
    """What the agent knows of an episode. It works only when asked, as trainers set a render mode and never render."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._tracker = model.tracker()
        self._lines: list[str] = []
        self._turns_read = 0

    def text(self, turns: list[Turn]) -> str:
        """Every turn so far, and the belief."""
        self._read(turns)
        return "\n".join([*self._lines, belief_line(self._tracker)]) + "\n"

    def picture(self, turns: list[Turn]) -> np.ndarray:
        """RGB, (360, 800, 3)."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg  # slow to import, and needed only here
        from matplotlib.figure import Figure

        self._read(turns)
        figure = Figure((8, 3.6), dpi=100)
        canvas = FigureCanvasAgg(figure)
        recent = "\n".join(self._lines[-PICTURE_LINES:]) or "(start)"
        figure.text(0.02, 0.95, recent, va="top", family="monospace", size=9, linespacing=1.7, parse_math=False)
        summary = self._tracker.describe()
        axes = figure.add_axes((0.74, 0.1, 0.2, 0.8), xlim=(0, 1), title="Belief")
        axes.bar_label(axes.barh(range(len(summary)), list(summary.values())), fmt="%.2f", padding=2, size=9)
        axes.set_yticks(range(len(summary)), list(summary), size=9, parse_math=False)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def _read(self, turns: list[Turn]) -> None:
        for turn in turns[self._turns_read :]:
            self._lines += turn_lines(self.model, turn)
            action, observation, _, ended = turn
            if not ended:
                self._tracker.update_one(action, observation, False)
        self._turns_read = len(turns)
