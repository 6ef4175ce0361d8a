"""An episode as a transcript, and as a picture with the belief."""

import numpy as np

from ..belief import update_belief
from ..model import POMDP

PICTURE_LINES = 14


class Transcript:
    """What the agent knows of an episode so far."""

    def __init__(self, model: POMDP) -> None:
        self.model, self.belief = model, model.start
        self.lines: list[str] = []

    def add(self, action: int, observation: int | None, reward: float) -> str:
        """Record a turn and return its lines. The last turn has no observation, and leaves the belief as it was."""
        lines = [f"{self.model.describe_action(action)}  [reward {reward:+g}]"]
        if observation is not None:
            lines.append(self.model.describe_observation(observation))
            self.belief = update_belief(self.model, self.belief, action, observation)
        self.lines += lines
        return "\n".join(lines)

    def text(self) -> str:
        return "\n".join([*self.lines, belief_line(self.model, self.belief)]) + "\n"

    def picture(self) -> np.ndarray:
        """RGB, (360, 800, 3)."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg  # slow to import, and needed only here
        from matplotlib.figure import Figure

        figure = Figure((8, 3.6), dpi=100)
        canvas = FigureCanvasAgg(figure)
        recent = "\n".join(self.lines[-PICTURE_LINES:]) or "(start)"
        figure.text(0.02, 0.95, recent, va="top", family="monospace", size=9, linespacing=1.7, parse_math=False)
        summary = self.model.summarise_belief(self.belief)
        axes = figure.add_axes((0.68, 0.1, 0.25, 0.8), xlim=(0, 1), title="Belief")
        axes.bar_label(axes.barh(range(len(summary)), list(summary.values())), fmt="%.2f", padding=2, size=9)
        axes.set_yticks(range(len(summary)), list(summary), size=9, parse_math=False)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def belief_line(model: POMDP, belief: np.ndarray) -> str:
    return "Belief: " + ", ".join(f"{name} {mass:.2f}" for name, mass in model.summarise_belief(belief).items())
