"""Perseus: randomised point-based value iteration (Spaan and Vlassis, 2005)."""

import math
import time
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from ..model import POMDP
from ..policy import Policy
from .bounds import qmdp
from .gathering import gather_beliefs
from .lookahead import Lookahead, belief_keys

PAPER_SETTINGS: dict[str, Any] = {"n_beliefs": 1000, "time_limit": 60.0, "grow": False}

TOLERANCE = 0.001
FIRST_BATCH, LARGEST_BATCH = 8, 64
STAGES_PER_ROUND = 30
FULL_STAGE_EVERY = 10
CONTROLLER_EVERY = 5
LEAST_QUIET_ROUNDS = 2
FIRST_SHARE, FIRST_WALKERS, GROWTH = 1 / 12, 16, 4
MAX_BELIEFS_FACTOR = 20
# Solving for a controller's values is cubic in nodes times states.
LARGEST_EXACT_CONTROLLER = 1000


def perseus(
    model: POMDP,
    *,
    seed: int | None = 0,
    n_beliefs: int = 1000,
    time_limit: float | None = 60.0,
    max_iterations: int | None = None,
    tolerance: float = TOLERANCE,
    grow: bool = True,
    target: float | None = None,
) -> Policy:
    """A policy whose value is a lower bound on the best possible, whenever it is stopped.

    Args:
        n_beliefs: Without `grow`, how many to take from random walks. With it, about the most that a round adds.
        time_limit: Seconds. A run that stops for another reason depends on its seed alone.
        max_iterations: Backup stages.
        tolerance: Stop when the value at the beliefs held can gain no more than about this.
        grow: Keep adding the beliefs that the policy and QMDP reach, until they no longer raise the value.
        target: Stop once the start belief is worth this much.
    """
    settings = {"n_beliefs": n_beliefs, "time_limit": time_limit, "max_iterations": max_iterations}
    for name, setting in (settings | {"tolerance": tolerance}).items():
        if setting is not None and not setting > 0:
            raise ValueError(f"{name} must be above zero, not {setting}")
    started = time.monotonic()
    lookahead, generator = Lookahead(model), np.random.default_rng(seed)
    search = _Search(lookahead, generator, started + (time_limit or math.inf))
    # A few beliefs give most of the value in a fraction of the time, and guide the gathering of the rest.
    count = math.ceil(n_beliefs * FIRST_SHARE) if grow else n_beliefs
    search.add_beliefs([gather_beliefs(lookahead, count, generator, least_walkers=FIRST_WALKERS if grow else 1)], count)
    optimist = cache(lambda: (qmdp(model).vectors[:, lookahead.representatives], np.arange(model.n_actions)))
    least_gain = tolerance * (1 - model.discount)
    # The more states, the longer a better plan can stay out of sight.
    patience = max(LEAST_QUIET_ROUNDS, lookahead.n_states.bit_length() - 2)
    iterations = quiet_rounds = stages_in_round = 0
    gain, round_value, stopped = math.inf, -math.inf, None
    while not stopped:
        # A stage skips the beliefs that others' vectors have improved, however slightly. Only a full one shows
        # convergence, and keeps such beliefs from being skipped for ever.
        full = gain < least_gain / 4 or iterations % FULL_STAGE_EVERY == FULL_STAGE_EVERY - 1
        gain = search.stage(full, least_gain)
        iterations, stages_in_round = iterations + 1, stages_in_round + 1
        if iterations % CONTROLLER_EVERY == 0:
            search.evaluate_controller()
        converged = full and gain < least_gain / 4
        if converged:
            # The first rounds have too few beliefs to show that there is nothing more to find.
            is_quiet = count == n_beliefs and search.start_value - round_value < tolerance / 2
            quiet_rounds = quiet_rounds + 1 if is_quiet else 0
            round_value = search.start_value
        if target is not None and search.start_value >= target:
            stopped = "target"
        elif search.out_of_time:
            stopped = "time"
        elif converged and (not grow or quiet_rounds == patience):
            stopped = "converged"
        elif iterations == max_iterations:
            stopped = "iterations"
        elif grow and (converged or stages_in_round >= STAGES_PER_ROUND):
            # QMDP heads for rewards so far off that neither chance nor the policy so far would find them.
            before, count = count, min(GROWTH * count, n_beliefs)
            guides = [((search.vectors, search.actions), count // 2), (optimist(), count // 8), (None, count - before)]
            reached = [gather_beliefs(lookahead, share + 1, generator, guide) for guide, share in guides]
            search.add_beliefs(reached, MAX_BELIEFS_FACTOR * n_beliefs)
            stages_in_round = 0
    info = {"solver": "perseus", "stopped": stopped, "iterations": iterations, "beliefs": len(search.values)}
    vectors = np.ascontiguousarray(search.vectors[:, lookahead.merged_state])
    return Policy(model, vectors, search.actions, info | {"seconds": time.monotonic() - started})


class _Search:
    """A belief set, which begins with the start belief, and vectors that are each the value of a real plan."""

    def __init__(self, lookahead: Lookahead, generator: np.random.Generator, deadline: float) -> None:
        self.lookahead, self.generator, self.deadline = lookahead, generator, deadline
        # Repeating one action forever is a plan, so its value is a valid lower bound.
        self.actions = np.arange(lookahead.n_actions)
        loops = np.zeros((1, lookahead.n_observations), int)
        self.vectors = np.vstack([lookahead.controller_values(action, loops) for action in self.actions[:, None]])
        self.beliefs = lookahead.as_rows(lookahead.start[None])
        self._everywhere = lookahead.successors(lookahead.as_rows(np.ones((1, lookahead.n_states))))

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def start_value(self) -> float:
        return float(self.values[0])

    def add_beliefs(self, groups: list[Any], limit: int) -> None:
        beliefs = (np.vstack if self.lookahead.is_dense else sparse.vstack)([self.beliefs, *groups])
        self.beliefs = beliefs[np.sort(np.unique(belief_keys(beliefs), return_index=True)[1])[:limit]]
        self.values, self.best = np.full(self.beliefs.shape[0], -np.inf), np.zeros(self.beliefs.shape[0], int)
        self._offer(self.vectors, 0)

    def stage(self, full: bool, least_gain: float) -> float:
        """Back up beliefs in random order until all have improved, or all of them if `full`; return the mean gain."""
        before, fallback = self.values.copy(), self._fallback()
        waiting = self.generator.permutation(len(before))
        vectors, actions, size = [self.vectors], [self.actions], FIRST_BATCH
        while len(waiting) and not self.out_of_time:
            batch, waiting = waiting[:size], waiting[size:]
            chosen, continuations, values = self._backup(self.beliefs[batch], fallback)
            if (better := values > self.values[batch] + least_gain).any():
                vectors.append(self.lookahead.plan_values(chosen[better], continuations[better], self.vectors))
                self._offer(vectors[-1], sum(map(len, actions)))
                actions.append(chosen[better])
            if not full:
                waiting = waiting[self.values[waiting] <= before[waiting] + 1e-12]
            size = min(2 * size, LARGEST_BATCH)
        self._keep_best(np.vstack(vectors), np.concatenate(actions))
        return float((self.values - before).mean())

    def evaluate_controller(self) -> None:
        """Close the plans into a controller and add its exact values: many stages' worth near a discount of 1."""
        if self.vectors.size > LARGEST_EXACT_CONTROLLER:
            return
        witnesses = np.unique(self.best, return_index=True)[1]
        actions, continuations, _ = self._backup(self.beliefs[witnesses], self._fallback())
        vectors = self.lookahead.controller_values(actions, continuations)
        self._offer(vectors, len(self.vectors))
        self._keep_best(np.vstack([self.vectors, vectors]), np.concatenate([self.actions, actions]))

    def _fallback(self) -> np.ndarray:
        """(A * O,): the vector to go on with after an observation that the backed-up belief rules out."""
        branches, reached = self._everywhere
        fallback = np.zeros(self.lookahead.n_actions * self.lookahead.n_observations, int)
        fallback[branches] = (reached @ self.vectors.T).argmax(1)
        return fallback

    def _backup(self, beliefs: Any, fallback: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each belief: the best action, the best vector after each observation, and that plan's value."""
        lookahead, count = self.lookahead, beliefs.shape[0]
        branches, reached = lookahead.successors(beliefs)
        scores = reached @ self.vectors.T
        continuations = np.tile(fallback, count)
        continuations[branches] = best = scores.argmax(1)
        futures = np.bincount(
            branches // lookahead.n_observations, scores[np.arange(len(best)), best], count * lookahead.n_actions
        )
        values = beliefs @ lookahead.rewards.T + lookahead.discount * futures.reshape(count, -1)
        actions = values.argmax(1)
        return actions, continuations.reshape(count, lookahead.n_actions, -1)[np.arange(count), actions], values.max(1)

    def _offer(self, vectors: np.ndarray, first_index: int) -> None:
        """Give each belief the best of `vectors` if that beats its own."""
        for start in range(0, len(vectors), LARGEST_BATCH):
            scores = self.beliefs @ vectors[start : start + LARGEST_BATCH].T
            best = scores.argmax(1)
            values = scores[np.arange(len(best)), best]
            better = values > self.values
            self.values[better], self.best[better] = values[better], first_index + start + best[better]

    def _keep_best(self, vectors: np.ndarray, actions: np.ndarray) -> None:
        used, self.best = np.unique(self.best, return_inverse=True)
        # Column order, as every product takes the transpose.
        self.vectors, self.actions = np.asfortranarray(vectors[used]), actions[used]
