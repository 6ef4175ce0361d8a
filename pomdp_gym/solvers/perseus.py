"""Perseus: randomised point-based value iteration (Spaan and Vlassis, 2005)."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import positive
from ..model import POMDP
from ..policy import Policy
from .gathering import dive, gather_beliefs
from .lookahead import Beliefs, Choices, Lookahead, belief_keys
from .mdp import qmdp
from .plans import Archive, controller_floor

PAPER_SETTINGS: dict[str, object] = {"n_beliefs": 1000, "time_limit": 60.0, "grow": False}

FIRST_BATCH = 8
LARGEST_BATCH = 64
STAGES_PER_ROUND = 30
FULL_STAGE_EVERY = 10
CONTROLLER_EVERY = 5
LEAST_QUIET_ROUNDS = 2
FIRST_SHARE = 1 / 12
FIRST_WALKERS = 16
GROWTH = 4
MOST_FIRST_DIVES = 12
MOST_IDLE_DIVES = 4
MAX_BELIEFS_FACTOR = 20
# Solving for a controller's values is cubic in nodes times states.
LARGEST_EXACT_CONTROLLER = 1000
# Of the time limit, for turning the plans into a small policy.
CLOSING_SHARE = 0.1
# To be rid of this many vectors, this share of what the search has gained may be given up.
UNWIELDY = 20_000
SHARE_FOR_SIZE = 0.01


@dataclass(frozen=True)
class Settings:
    """How Perseus searches.

    Attributes:
        n_beliefs: Without `grow`, how many to take from random walks. With it, about the most that a round adds.
        time_limit: Seconds. A run that stops for another reason depends on its seed alone.
        max_iterations: Backup stages.
        tolerance: Stop when the value at the beliefs held can gain no more than about this.
        grow: Keep adding the beliefs that the policy and QMDP reach, until they no longer raise the value.
        target: Stop once the start belief is worth this much.
    """

    seed: int | None = 0
    n_beliefs: int = 1000
    time_limit: float | None = 60.0
    max_iterations: int | None = None
    tolerance: float = 0.001
    grow: bool = True
    target: float | None = None

    def __post_init__(self) -> None:
        positive(n_beliefs=self.n_beliefs, time_limit=self.time_limit)
        positive(max_iterations=self.max_iterations, tolerance=self.tolerance)


def perseus(model: POMDP, settings: Settings, lookahead: Lookahead | None = None, closes: bool = True) -> Policy:
    """A policy for an infinite horizon that earns at least its value, whenever the search is stopped.

    Unless it `closes`, it has the search's own vectors, which are fewer and promise nothing.
    """
    started = time.monotonic()
    limit = settings.time_limit or math.inf
    lookahead = lookahead or Lookahead(model)
    search = _Search(model, lookahead, settings, started + limit * (1 - CLOSING_SHARE))
    stopped = search.run()
    vectors, actions = (
        search.closed(started + limit, stopped == "target") if closes else (search.vectors, search.actions)
    )
    info = {"solver": "perseus", "stopped": stopped, "iterations": search.iterations, "beliefs": len(search.values)}
    info["earns_value"] = closes
    vectors = vectors.take(lookahead.merged_state, 1)
    return Policy(model, vectors, actions, info | {"seconds": time.monotonic() - started})


class _Search:
    """A belief set, which begins with the start belief, and vectors that are each the value of a real plan.

    Attributes:
        numbers: Each vector's in the `archive`.
        best, values: For each belief, its highest vector and that one's value.
    """

    def __init__(self, model: POMDP, lookahead: Lookahead, settings: Settings, deadline: float) -> None:
        self.model = model
        self.lookahead = lookahead
        self.settings = settings
        self.deadline = deadline
        self.generator = np.random.default_rng(settings.seed)
        self.least_gain = settings.tolerance * (1 - model.discount)
        self.iterations = 0
        # Repeating one action forever is a plan, so its value is a valid lower bound.
        self.actions = np.arange(lookahead.n_actions)
        loops = np.zeros((1, lookahead.n_observations), int)
        self.vectors = np.vstack([lookahead.controller_values(action, loops) for action in self.actions[:, None]])
        self.archive = Archive()
        self.numbers = self.archive.add(self.vectors, self.actions, self.actions[:, None] + loops)
        self.beliefs = lookahead.as_rows(lookahead.start[None])
        self._add_beliefs([], 1)
        self.first_value = self.values[0]

    def run(self) -> str:
        """Alternate between gathering beliefs and backing them up. Returns why it stopped."""
        settings = self.settings
        stopped = self._reason_to_stop()
        if stopped:
            return stopped
        # A few beliefs give most of the value in a fraction of the time, and guide the gathering of the rest.
        count = math.ceil(settings.n_beliefs * FIRST_SHARE) if settings.grow else settings.n_beliefs
        walkers = FIRST_WALKERS if settings.grow else 1
        if settings.grow and not self.lookahead.is_dense:
            self._dive_while_it_pays()
        if not self._reason_to_stop():
            walked = gather_beliefs(self.lookahead, count, self.generator, least_walkers=walkers)
            self._add_beliefs([walked], len(self.values) - 1 + count)
        # The more states, the longer a better plan can stay out of sight.
        patience = max(LEAST_QUIET_ROUNDS, self.lookahead.n_states.bit_length() - 2)
        quiet_rounds = 0
        round_value = -math.inf
        while True:
            converged = self._converge(STAGES_PER_ROUND if settings.grow else math.inf)
            if converged:
                # The first rounds have too few beliefs to show that there is nothing more to find.
                is_quiet = count == settings.n_beliefs and self.values[0] - round_value < settings.tolerance / 2
                quiet_rounds = quiet_rounds + 1 if is_quiet else 0
                round_value = self.values[0]
            is_done = converged and (not settings.grow or quiet_rounds == patience)
            stopped = self._reason_to_stop() or ("converged" if is_done else None)
            if stopped:
                return stopped
            count = self._grow(count)

    def closed(self, deadline: float, is_hurried: bool) -> tuple[np.ndarray, np.ndarray]:
        """The vectors and actions of a controller, which is small, if it loses nothing; else of every plan in use."""
        vectors, actions = self.archive.closure(self.numbers)
        if is_hurried:
            return vectors, actions
        precision = self.settings.tolerance / 100
        loss = SHARE_FOR_SIZE * (self.values[0] - self.first_value) if len(vectors) > UNWIELDY else 0
        nodes, continuations = self._controller()
        needed = self.values[0] - precision - loss
        small = controller_floor(self.lookahead, nodes, continuations, self.vectors, needed, precision, deadline)
        return (vectors, actions) if small is None else (small, nodes)

    def _reason_to_stop(self) -> str | None:
        if self.settings.target is not None and self.values[0] >= self.settings.target:
            return "target"
        if time.monotonic() > self.deadline:
            return "time"
        return "iterations" if self.iterations == self.settings.max_iterations else None

    def _converge(self, most_stages: float) -> bool:
        """Run stages on the beliefs held. Returns whether they can gain no more."""
        gain = math.inf
        last = self.iterations + most_stages
        while self.iterations < last and not self._reason_to_stop():
            self.iterations += 1
            # A stage skips the beliefs that others' vectors have improved, however slightly. Only a full one shows
            # convergence, and keeps such beliefs from being skipped for ever.
            is_full = gain < self.least_gain / 4 or self.iterations % FULL_STAGE_EVERY == 0
            gain = self._stage(is_full)
            if self.iterations % CONTROLLER_EVERY == 0 and self.vectors.size <= LARGEST_EXACT_CONTROLLER:
                self._evaluate_controller()
            if is_full and gain < self.least_gain / 4:
                return True
        return False

    def _grow(self, before: int) -> int:
        """Add a round's beliefs, and return about how many that was."""
        count = min(GROWTH * before, self.settings.n_beliefs)
        guides = [((self.vectors, self.actions), count // 2), (None, count - before)]
        reached = [gather_beliefs(self.lookahead, share + 1, self.generator, guide) for guide, share in guides]
        self._dive(reached, most=count // 4)
        return count

    def _dive_while_it_pays(self) -> None:
        """A stage moves value one step back and a dive all the way, which suits sparse models with long paths."""
        idle = 0
        for _ in range(MOST_FIRST_DIVES):
            before = self.values[0]
            self._dive([], most=self.settings.n_beliefs)
            idle = idle + 1 if self.values[0] - before < self.settings.tolerance else 0
            if idle == MOST_IDLE_DIVES or self._reason_to_stop():
                return

    def _dive(self, others: list[Beliefs], most: int) -> None:
        """Back up a dive's beliefs from the last to the first. Then hold about `most` of them, and the `others`."""
        lookahead = self.lookahead
        choices = Choices(self.vectors)
        levels = dive(lookahead, choices, self._optimist, self.generator)
        for beliefs in levels[::-1]:
            if time.monotonic() > self.deadline:
                break
            actions, continuations, values = lookahead.backup(beliefs, choices)
            better = values > choices.best(beliefs)[1] + self.least_gain
            if better.any():
                plans = np.unique(np.column_stack([actions, continuations])[better], axis=0)
                vectors = lookahead.plan_values(plans[:, 0], plans[:, 1:], choices.vectors)
                choices.extend(vectors)
                self.actions = np.append(self.actions, plans[:, 0])
                self.numbers = np.append(
                    self.numbers, self.archive.add(vectors, plans[:, 0], self.numbers[plans[:, 1:]])
                )
        self.vectors = choices.vectors
        found = lookahead.stacked(levels)
        found = found[np.unique(belief_keys(found), return_index=True)[1][: most + 1]]
        self._add_beliefs([*others, found], MAX_BELIEFS_FACTOR * self.settings.n_beliefs)
        self._keep_best([(self.vectors, self.actions, self.numbers)])

    @cached_property
    def _optimist(self) -> Choices:
        return Choices(qmdp(self.model).vectors[:, self.lookahead.representatives])

    def _add_beliefs(self, groups: list[Beliefs], limit: int) -> None:
        beliefs = self.lookahead.stacked([self.beliefs, *groups])
        self.beliefs = beliefs[np.sort(np.unique(belief_keys(beliefs), return_index=True)[1])[:limit]]
        self.best, self.values = Choices(self.vectors).best(self.beliefs)

    def _stage(self, is_full: bool) -> float:
        """Back up beliefs in random order until all have improved, or all if `is_full`; return the mean gain."""
        before = self.values.copy()
        choices = Choices(self.vectors)
        waiting = self.generator.permutation(len(before))
        plans = [(self.vectors, self.actions, self.numbers)]
        size = FIRST_BATCH
        while len(waiting) and time.monotonic() <= self.deadline:
            batch, waiting = np.split(waiting, [size])
            actions, continuations, values = self.lookahead.backup(self.beliefs[batch], choices)
            better = values > self.values[batch] + self.least_gain
            if better.any():
                actions = actions[better]
                continuations = continuations[better]
                vectors = self.lookahead.plan_values(actions, continuations, self.vectors)
                self._offer(vectors, sum(len(part[1]) for part in plans))
                plans.append((vectors, actions, self.archive.add(vectors, actions, self.numbers[continuations])))
            if not is_full:
                waiting = waiting[self.values[waiting] <= before[waiting] + 1e-12]
            size = min(2 * size, LARGEST_BATCH)
        self._keep_best(plans)
        return float((self.values - before).mean())

    def _controller(self) -> tuple[np.ndarray, np.ndarray]:
        """A node for each vector, with the action and the next nodes that suit a belief at which it is highest."""
        used, witnesses = np.unique(self.best, return_index=True)
        if len(used) < len(self.vectors):
            self._keep_best([(self.vectors, self.actions, self.numbers)])
        return self.lookahead.backup(self.beliefs[witnesses], Choices(self.vectors))[:2]

    def _evaluate_controller(self) -> None:
        """Close the plans into a controller and add its exact values: many stages' worth near a discount of 1."""
        actions, continuations = self._controller()
        vectors = self.lookahead.controller_values(actions, continuations)
        numbers = self.archive.add(vectors, actions, self.archive.next_number + continuations)
        self._offer(vectors, len(self.vectors))
        self._keep_best([(self.vectors, self.actions, self.numbers), (vectors, actions, numbers)])

    def _offer(self, vectors: np.ndarray, first_index: int) -> None:
        """Give each belief the best of `vectors` if that beats its own."""
        scores = self.beliefs @ vectors.T
        best = scores.argmax(1)
        values = scores[np.arange(len(best)), best]
        better = values > self.values
        self.values[better] = values[better]
        self.best[better] = first_index + best[better]

    def _keep_best(self, plans: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> None:
        used, self.best = np.unique(self.best, return_inverse=True)
        self.vectors, self.actions, self.numbers = (np.concatenate(part)[used] for part in zip(*plans, strict=True))
        self.archive.tidy(self.numbers)
