"""The paper's Figures 3 and 4, and what seeing the affect is worth."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .agents.baselines import baseline_names, make_baseline
from .agents.policy_agent import PolicyAgent
from .policy import Policy
from .problems.tunnel import AffectiveTunnel
from .simulation import Result, check_request, evaluate
from .solvers.perseus import PAPER_SETTINGS
from .solving import perseus

STRESS_ERRORS = tuple(round(0.1 * step, 1) for step in range(9))
OBSERVATION_ERRORS = (0.0, 0.1, 0.3)
BLIND = 0.5  # the p_oe at which the observed affect says nothing
SOLVING: dict[str, Any] = {"tolerance": 0.01, "n_beliefs": 400}  # far finer than a plot shows
MARKERS = "osD^vx"
PAPER_EPISODES = 1000
STEP_LIMIT = 100


class Figures:
    """Each method solves the models it needs, once, and draws one figure."""

    def __init__(self, stress_errors: Sequence[float] = STRESS_ERRORS, episodes: int = 20_000, seed: int = 0) -> None:
        check_request(episodes, None)
        self.stress_errors = stress_errors
        self.episodes = episodes
        self.seed = seed
        self._solve = cache(self._policy)

    def value_by_stress(self) -> Figure:
        """The paper's Figure 3."""
        figure, (axes,) = _panels(1, "Value of the Perseus policy", "Expected discounted return")
        for error, marker in zip(OBSERVATION_ERRORS, MARKERS, strict=False):
            axes.plot(self.stress_errors, self._values(error, error), marker=marker, label=f"p_oa = p_oe = {error:g}")
        axes.legend()
        return figure

    def strategies(self) -> Figure:
        """The paper's Figure 4, in the discounted return that Perseus maximises."""
        return self._comparison(as_published=False)

    def strategies_as_published(self) -> Figure:
        """Figure 4 in the paper's own measure, the mean episode reward, and with its solver settings and episodes."""
        return self._comparison(as_published=True)

    def worth_of_affect(self) -> Figure:
        """What Perseus gains over a model in which the affect as seen is pure noise."""
        title = f"What seeing the affect is worth, against not seeing it (p_oe = {BLIND:g})"
        figure, panels = _panels(len(OBSERVATION_ERRORS), title, "Gain in expected discounted return")
        for p_oa, axes in zip(OBSERVATION_ERRORS, panels, strict=True):
            for p_oe, marker in zip(OBSERVATION_ERRORS, MARKERS, strict=False):
                gain = self._values(p_oa, p_oe) - self._values(p_oa, BLIND)
                axes.plot(self.stress_errors, gain, marker=marker, markersize=4, label=f"p_oe = {p_oe:g}")
            axes.set_title(f"p_oa = {p_oa:g}", size=10)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    def _comparison(self, as_published: bool) -> Figure:
        episodes = PAPER_EPISODES if as_published else self.episodes
        title = f"Perseus and the five baselines ({episodes:,} episodes, 95% intervals)"
        figure, panels = _panels(
            len(OBSERVATION_ERRORS), title, "Mean episode reward" if as_published else "Mean discounted return"
        )
        for error, axes in zip(OBSERVATION_ERRORS, panels, strict=True):
            policies = self._policies(error, error, as_published)
            for name, marker in zip(["perseus", *baseline_names(policies[0].model)], MARKERS, strict=True):
                results = [self._result(name, policy, episodes) for policy in policies]
                lows, highs = np.transpose(
                    [one.return_interval if as_published else one.discounted_return_interval for one in results]
                )
                style = {"marker": marker, "markersize": 4, "lw": 3 if name == "perseus" else 1}
                axes.errorbar(self.stress_errors, (lows + highs) / 2, (highs - lows) / 2, label=name, **style)
            axes.set_title(f"p_oa = p_oe = {error:g}", size=10)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    def _result(self, name: str, policy: Policy, episodes: int) -> Result:
        agent = PolicyAgent(policy) if name == "perseus" else make_baseline(name, policy.model, self.seed)
        return evaluate(policy.model, agent, episodes=episodes, seed=self.seed, max_steps=STEP_LIMIT)

    def _policy(self, p_e: float, p_oa: float, p_oe: float, as_published: bool) -> Policy:
        settings = PAPER_SETTINGS if as_published else SOLVING
        return perseus(AffectiveTunnel(p_e=p_e, p_oa=p_oa, p_oe=p_oe), seed=self.seed, **settings)

    def _policies(self, p_oa: float, p_oe: float, as_published: bool = False) -> list[Policy]:
        return [self._solve(p_e, p_oa, p_oe, as_published) for p_e in self.stress_errors]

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
