"""The paper's Figures 3 and 4, and what seeing the affect is worth."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .agents.baselines import baseline_names
from .evaluation import benchmark
from .policy import Policy
from .problems.tunnel import AffectiveTunnel
from .simulation import Result
from .solvers.perseus import perseus

STRESS_ERRORS = tuple(round(0.1 * step, 1) for step in range(9))
OBSERVATION_ERRORS = (0.0, 0.1, 0.3)
BLIND = 0.5  # the p_oe at which the observed affect says nothing
SOLVING: dict[str, Any] = {"tolerance": 0.01, "n_beliefs": 400}  # far finer than a plot shows
MARKERS = "osD^vx"


class Figures:
    """Each method solves the models it needs, once, and draws one figure."""

    def __init__(self, stress_errors: Sequence[float] = STRESS_ERRORS, episodes: int = 20_000, seed: int = 0) -> None:
        self.stress_errors, self.episodes, self.seed = stress_errors, episodes, seed
        self._solve = cache(
            lambda p_e, p_oa, p_oe: perseus(AffectiveTunnel(p_e=p_e, p_oa=p_oa, p_oe=p_oe), seed=seed, **SOLVING)
        )

    def value_by_stress(self) -> Figure:
        figure, (axes,) = _panels(1, "Value of the Perseus policy", "Expected discounted return")
        for error, marker in zip(OBSERVATION_ERRORS, MARKERS, strict=False):
            axes.plot(self.stress_errors, self._values(error, error), marker=marker, label=f"p_oa = p_oe = {error:g}")
        axes.legend()
        return figure

    def strategies(self) -> Figure:
        title = f"Perseus and the five baselines ({self.episodes:,} episodes, 95% intervals)"
        figure, panels = _panels(len(OBSERVATION_ERRORS), title, "Mean discounted return")
        for error, axes in zip(OBSERVATION_ERRORS, panels, strict=True):
            policies = self._policies(error, error)
            names = ["perseus", *baseline_names(policies[0].model)]
            runs = [
                benchmark(policy.model, built_in=names, policy=policy, episodes=self.episodes, seed=self.seed)
                for policy in policies
            ]
            for name, marker, results in zip(names, MARKERS, zip(*runs, strict=True), strict=True):
                means = np.array([result.mean_discounted_return for result in results])
                margins = np.array([result.discounted_return_interval[1] for result in results]) - means
                width = 3 if name == "perseus" else 1
                axes.errorbar(self.stress_errors, means, margins, marker=marker, markersize=4, lw=width, label=name)
            axes.set_title(f"p_oa = p_oe = {error:g}", size=10)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    def worth_of_affect(self) -> Figure:
        title = f"What seeing the affect is worth, against not seeing it (p_oe = {BLIND:g})"
        figure, panels = _panels(len(OBSERVATION_ERRORS), title, "Gain in expected discounted return")
        for p_oa, axes in zip(OBSERVATION_ERRORS, panels, strict=True):
            for p_oe, marker in zip(OBSERVATION_ERRORS, MARKERS, strict=False):
                gain = self._values(p_oa, p_oe) - self._values(p_oa, BLIND)
                axes.plot(self.stress_errors, gain, marker=marker, markersize=4, label=f"p_oe = {p_oe:g}")
            axes.set_title(f"p_oa = {p_oa:g}", size=10)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    def _policies(self, p_oa: float, p_oe: float) -> list[Policy]:
        return [self._solve(p_e, p_oa, p_oe) for p_e in self.stress_errors]

    def _values(self, p_oa: float, p_oe: float) -> np.ndarray:
        return np.array([policy.value() for policy in self._policies(p_oa, p_oe)])


def plot_results(results: Sequence[Result]) -> Figure:
    """Each agent's mean discounted return, with its 95% interval."""
    figure = Figure((6, 1 + 0.35 * len(results)), dpi=100, layout="constrained")
    axes = figure.subplots()
    means = np.array([result.mean_discounted_return for result in results])
    margins = np.array([result.discounted_return_interval[1] for result in results]) - means
    axes.barh([result.agent for result in results], means, xerr=margins)
    axes.invert_yaxis()
    axes.set_xlabel("Mean discounted return")
    return figure


def _panels(count: int, title: str, quantity: str) -> tuple[Figure, Any]:
    figure = Figure((3.6 + 2.4 * count, 4), dpi=100, layout="constrained")
    panels = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    figure.suptitle(title)
    figure.supxlabel("p_e, the chance that a stressed user misspeaks", size=10)
    panels[0].set_ylabel(quantity)
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure, panels
