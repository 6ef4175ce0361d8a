"""The affective dialogue model of Bui et al.: route navigation in an unsafe tunnel."""

from collections.abc import Mapping
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..checks import probability, require_memory, whole_number
from ..model import POMDP
from .factors import Factor, Network
from .user_model import ASK, NOT_STATED, REWARDS, STRESS, UserModel

STATE_VARIABLES = ("goal", "act", "affect", "grounding")
NEXT_VARIABLES = tuple(f"next_{name}" for name in STATE_VARIABLES)
BYTES_PER_OUTCOME = 64


class AffectiveTunnel(POMDP):
    """A system finds out where a possibly stressed user is, then shows the route or hands over to an operator.

    States are goal x act x affect x grounding, then the end state. Actions are ask, confirm(v) and ok(v) for each
    location, and stop. Observation `2 * act + affect` is the act as heard and the affect as seen.

    Args:
        p_gc: Probability that the goal changes in a turn.
        p_ec: Probability that the affect flips in a turn.
        p_e: Probability that a stressed user says another act than the one meant.
        p_oa: Probability that the act is misheard.
        p_oe: Probability that the affect is misread.
        rewards: Changes to `REWARDS`, or a whole (actions, states) array.
        factors: Replacements for `next_goal`, `next_affect`, `next_act`, `next_grounding`, `observed_act` or
            `observed_affect`. The parent `action` ranges over ask and the confirms, as the others end the dialogue.
    """

    n_locations: int
    shape: tuple[int, int, int, int]
    _variables: dict[str, np.ndarray]
    _winning_actions: np.ndarray

    def __init__(
        self,
        n_locations: int = 3,
        p_gc: float = 0.0,
        p_ec: float = 0.1,
        p_e: float = 0.1,
        p_oa: float = 0.1,
        p_oe: float = 0.1,
        discount: float = 0.95,
        rewards: Mapping[str, float] | ArrayLike | None = None,
        factors: Mapping[str, Factor] | None = None,
    ) -> None:
        self.n_locations = n = whole_number("n_locations", n_locations, 2)
        self.shape = (n, n + 2, 2, 2)
        live = 4 * n * (n + 2)
        outcomes = (n + 1) * live * (n + 3) * (n if probability("p_gc", p_gc) else 1)
        require_memory(BYTES_PER_OUTCOME * outcomes, f"a tunnel of {n} locations")
        behaviour = UserModel(n, p_gc, p_ec, p_e, p_oa, p_oe)
        user, perception = behaviour.user_factors(), behaviour.perception_factors()
        for name, factor in (factors or {}).items():
            if name not in user | perception:
                raise ValueError(f"unknown factor {name!r}; choose from {', '.join(user | perception)}")
            (user if name in user else perception)[name] = factor
        self.factors = user | perception
        self._variables = dict(zip(STATE_VARIABLES, np.unravel_index(np.arange(live), self.shape), strict=True))
        self._winning_actions = np.append(self.ok(self._variables["goal"]), -1)
        sizes = dict(zip(STATE_VARIABLES + NEXT_VARIABLES, self.shape * 2, strict=True))
        sizes |= {"action": n + 1, "observed_act": n + 2, "observed_affect": 2}

        places = [f"v{number}" for number in range(1, n + 1)]
        acts, affects = [*(f"answer-{place}" for place in places), "yes", "no"], ("stress", "nostress")
        start = np.append(self._variables["grounding"] == NOT_STATED, False)
        super().__init__(
            self._transitions(Network(user, ("action", *STATE_VARIABLES), sizes)),
            self._observations(Network(perception, ("action", *NEXT_VARIABLES), sizes)),
            self._rewards(rewards or {}) if rewards is None or isinstance(rewards, Mapping) else rewards,
            discount,
            start / start.sum(),
            state_names=[*map("_".join, product(places, acts, affects, ("notstated", "stated"))), "end"],
            action_names=["ask", *(f"{verb}-{place}" for verb in ("confirm", "ok") for place in places), "stop"],
            observation_names=list(map("_".join, product(acts, affects))),
        )

    def confirm(self, location: Any) -> Any:
        """The action that confirms a location, counted from 0."""
        return 1 + location

    def ok(self, location: Any) -> Any:
        """The action that shows the route from a location."""
        return 1 + self.n_locations + location

    def succeeded(self, states: Any, actions: Any) -> Any:
        return actions == self._winning_actions[states]

    def describe_action(self, action: int) -> str:
        verb, _, place = self.action_names[action].partition("-")
        sentences = {
            "ask": "Where are you?",
            "confirm": f"Are you at {place}?",
            "ok": f"Here is the route from {place}.",
            "stop": "I am connecting you to the operator.",
        }
        return f"System: {sentences[verb]}"

    def describe_observation(self, observation: int) -> str:
        act, affect = divmod(observation, 2)
        sentence = f"I am at v{act + 1}." if act < self.n_locations else ("Yes.", "No.")[act - self.n_locations]
        return f"User:   {sentence} (seems {'stressed' if affect == STRESS else 'calm'})"

    def summarise_belief(self, belief: np.ndarray) -> dict[str, float]:
        live = belief[:-1].reshape(self.shape)
        goals = {f"at v{goal + 1}": float(mass) for goal, mass in enumerate(live.sum((1, 2, 3)))}
        return goals | {"stressed": float(live[:, :, STRESS].sum())}

    def _transitions(self, network: Network) -> list[sparse.coo_array]:
        end = len(self._variables["goal"])
        shape, matrices = (end + 1, end + 1), []
        for question in range(self.n_locations + 1):
            states, values, chances = network.expand(self._variables | {"action": np.full(end, question)})
            after = np.ravel_multi_index(tuple(values[name] for name in NEXT_VARIABLES), self.shape)
            places = (np.append(states, end), np.append(after, end))
            matrices.append(sparse.coo_array((np.append(chances, 1), places), shape))
        ending = sparse.coo_array((np.ones(end + 1), (np.arange(end + 1), np.full(end + 1, end))), shape)
        return matrices + [ending] * (self.n_locations + 1)

    def _observations(self, network: Network) -> np.ndarray:
        end, size = len(self._variables["goal"]), 2 * (self.n_locations + 2)
        given = dict(zip(NEXT_VARIABLES, self._variables.values(), strict=True))
        by_action = any("action" in parents for parents in network.parents.values())
        tables = np.zeros((2 * self.n_locations + 2 if by_action else 1, end + 1, size))
        tables[:, end] = tables[self.n_locations + 1 :] = 1 / size
        for question, table in enumerate(tables[: self.n_locations + 1]):
            states, values, chances = network.expand(given | {"action": np.full(end, question)})
            table[states, 2 * values["observed_act"] + values["observed_affect"]] = chances
        return tables if by_action else tables[0]

    def _rewards(self, changes: Mapping[str, float]) -> np.ndarray:
        for name, amount in changes.items():
            if name not in REWARDS or not isinstance(amount, Real):
                raise ValueError(f"cannot set the reward {name!r} to {amount!r}; give numbers for {', '.join(REWARDS)}")
        amounts, places = REWARDS | dict(changes), np.arange(self.n_locations)
        goals, early = self._variables["goal"], self._variables["grounding"] == NOT_STATED
        table = np.zeros((2 * self.n_locations + 2, len(goals) + 1))
        table[ASK, :-1], table[-1, :-1] = amounts["turn"], amounts["stop"]
        table[self.confirm(places), :-1] = np.where(early, amounts["early_confirm"], amounts["turn"])
        table[self.ok(places), :-1] = np.where(places[:, None] == goals, amounts["right"], amounts["wrong"])
        return table
