"""A finite horizon: a policy and a bound for each step, backwards from the last (as in Walraven and Spaan's FiVI)."""

import math
import time
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..model import POMDP
from ..policy import Policy
from .interpolation import split_beliefs
from .lookahead import Beliefs, Choices, Lookahead, belief_keys, normalised
from .mdp import qmdp
from .perseus import Settings

FIRST_WIDTH = 4
GROWTH = 4
# How much a belief counts that neither the policy's action nor the bound's leads to.
EXPLORATION = 0.02


@dataclass(frozen=True)
class _Layer:
    """One step: the plans that begin there, and bounds at some beliefs and, for each action, at the corners."""

    vectors: np.ndarray
    actions: np.ndarray
    corners: np.ndarray
    beliefs: Beliefs
    bounds: np.ndarray

    def bound(self, beliefs: Beliefs) -> np.ndarray:
        """At any beliefs: one that is held has its own, and the rest are mixed from those."""
        keys = belief_keys(self.beliefs)
        order = keys.argsort()
        wanted = belief_keys(beliefs)
        held = order[np.minimum(keys[order].searchsorted(wanted), len(order) - 1)]
        bounds = np.where(keys[held] == wanted, self.bounds[held], np.inf)
        others = np.flatnonzero(bounds == np.inf)
        if len(others):
            best = self.corners.max(0)
            tolerances = np.full(len(others), 1e-6 * abs(best).max() + 1e-12)
            gains = self.beliefs @ best - self.bounds
            weights, rest = split_beliefs(
                sparse.csr_array(beliefs[others]), sparse.csr_array(self.beliefs), gains, tolerances
            )
            bounds[others] = weights @ self.bounds + rest @ best
        return np.minimum(bounds, (beliefs @ self.corners.T).max(1))


def solve_horizon(model: POMDP, settings: Settings) -> tuple[Policy, float]:
    """A policy that earns its value over the model's horizon, and a bound on any policy's.

    Each round holds the likeliest beliefs of each step, four times as many as the last, up to `n_beliefs`. Where
    that is all of them, both are exact. The first round is always finished.
    """
    started = time.monotonic()
    lookahead = Lookahead(model)
    optimist = qmdp(model).vectors[:, lookahead.representatives].reshape(-1, model.n_actions, lookahead.n_states)
    start = lookahead.as_rows(lookahead.start[None])
    layers = [_Layer(vectors, np.arange(model.n_actions), vectors, start, np.empty(0)) for vectors in optimist]
    best = layers
    value = -math.inf
    bound = deadline = math.inf
    width = min(FIRST_WIDTH, settings.n_beliefs)
    rounds = 0
    stopped = None
    while not stopped:
        found = _backward(lookahead, _forward(lookahead, layers, width, deadline), deadline)
        deadline = started + (settings.time_limit or math.inf)
        if found:
            layers = found
            rounds += 1
            bound = min(bound, float(layers[0].bounds[0]))
            reached = float((layers[0].vectors @ lookahead.start).max())
            if reached > value:
                best = layers
                value = reached
        reasons = {
            "converged": bound - value <= settings.tolerance,
            "target": settings.target is not None and value >= settings.target,
            "time": time.monotonic() > deadline,
            "iterations": rounds == settings.max_iterations,
            "size": width == settings.n_beliefs,
        }
        stopped = next((reason for reason, holds in reasons.items() if holds), None)
        width = min(GROWTH * width, settings.n_beliefs)
    beliefs = sum(len(layer.bounds) for layer in best)
    info = {"solver": "perseus", "stopped": stopped, "iterations": rounds, "beliefs": beliefs, "earns_value": True}
    vectors = np.vstack([layer.vectors for layer in best]).take(lookahead.merged_state, 1)
    actions = np.concatenate([layer.actions for layer in best])
    steps = np.repeat(np.arange(len(best)), [len(layer.actions) for layer in best])
    return Policy(model, vectors, actions, info | {"seconds": time.monotonic() - started}, steps), max(bound, value)


def _forward(lookahead: Lookahead, guides: list[_Layer], width: int, deadline: float) -> list[Beliefs]:
    """The likeliest beliefs of each step; nothing if time runs out."""
    start = lookahead.as_rows(lookahead.start[None])
    groups = [start]
    visits: np.ndarray = np.ones(1)
    for guide in guides[:-1]:
        if time.monotonic() > deadline:
            return []
        beliefs = groups[-1]
        shares = np.full((len(visits), lookahead.n_actions), EXPLORATION)
        for favourites in (
            guide.actions[Choices(guide.vectors).best(beliefs)[0]],
            (beliefs @ guide.corners.T).argmax(1),
        ):
            shares[np.arange(len(visits)), favourites] = 1
        branches, reached = lookahead.successors(beliefs)
        if not len(branches):  # every episode has ended
            groups.append(start)
            visits = np.ones(1)
            continue
        chances, reached = normalised(reached)
        _, first, same = np.unique(belief_keys(reached), return_index=True, return_inverse=True)
        visits = np.bincount(same, (visits[:, None] * shares).ravel()[branches // lookahead.n_observations] * chances)
        kept = np.argsort(-visits)[:width]
        groups.append(lookahead.as_rows(reached[first[kept]]))
        visits = visits[kept] / visits.max()
    return groups


def _backward(lookahead: Lookahead, groups: list[Beliefs], deadline: float) -> list[_Layer]:
    """A layer for each step's beliefs; nothing if time runs out."""
    corners = lookahead.as_rows(sparse.eye_array(lookahead.n_states))
    corner_branches, corner_reached = lookahead.successors(corners)
    nothing = np.zeros((1, lookahead.n_states))
    layers = [_Layer(nothing, np.zeros(1, int), nothing, lookahead.as_rows(lookahead.start[None]), np.zeros(1))]
    for beliefs in groups[::-1]:
        if time.monotonic() > deadline:
            return []
        after = layers[-1]
        plans = np.unique(np.column_stack(lookahead.backup(beliefs, Choices(after.vectors))[:2]), axis=0)
        vectors = lookahead.plan_values(plans[:, 0], plans[:, 1:], after.vectors)
        branches, reached = lookahead.successors(beliefs)
        chances, reached = normalised(reached)
        bounds = lookahead.action_values(beliefs, branches, chances * after.bound(reached)).max(1)
        informed = lookahead.action_values(corners, corner_branches, (corner_reached @ after.corners.T).max(1))
        layers.append(_Layer(vectors, plans[:, 0], informed.T, beliefs, bounds))
    return layers[:0:-1]
