"""A dialogue about one question, as a flat model of any `User`."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..agents import Agent
from ..agents.handcrafted import strategies_for
from ..checks import named_index, require_memory
from ..model import POMDP, OutcomeRewards, Symmetry
from .draws import Numbers
from .user_model import ASK, NOT_STATED, User, changed_rewards, question_reward
from .user_network import hung_up, observed
from .wording import HANDING_OVER, system_line, user_line

BYTES_PER_OUTCOME = 64


class FlatDialogue(POMDP):
    """States are the user's variables, then the end. Actions are the questions, ok for each location, and stop.

    Args:
        default_rewards, rewards: The named rewards; and changes to them, or a whole (actions, states) array.

    Attributes:
        shape: The sizes of the user's variables.
        variables: Each variable's value in every state but the end.
    """

    has_success = True
    user: User

    def __init__(
        self,
        user: User,
        default_rewards: Mapping[str, float],
        rewards: Mapping[str, float] | ArrayLike | None,
        discount: float,
        horizon: int | None = None,
    ) -> None:
        self.user = user
        self.n_locations = n = user.n_values
        live = 2 * n * user.n_acts * user.affect.hang_up[0].size
        outcomes = user.n_questions * live * (n + 3) * (n if user.goal_change.error else 1)
        require_memory(BYTES_PER_OUTCOME * outcomes, f"a tunnel of {n} locations")
        network = user.network
        self.factors = network.factors
        self.shape = tuple(network.sizes[name] for name in network.variables)
        self.variables = dict(zip(network.variables, np.unravel_index(np.arange(live), self.shape), strict=True))
        self._winning_actions = np.append(self.ok(self.variables["goal"]), -1)

        places = [f"v{number}" for number in range(1, n + 1)]
        labels = {
            "goal": places,
            "act": [*(f"answer-{place}" for place in places), "yes", "no"],
            "affect": user.affect.levels,
            "temperament": user.affect.temperaments,
            "grounding": ("notstated", "stated"),
        }
        questions = ["ask", *(f"confirm-{place}" for place in places)]
        questions += [f"{question}-{tone}" for tone in user.affect.tones[1:] for question in questions]
        start = (self.variables["grounding"] == NOT_STATED) * user.affect.start[self.variables["affect"]]
        transitions = self._transitions()
        super().__init__(
            transitions,
            self._observations(),
            self._rewards(transitions, default_rewards, rewards),
            discount,
            np.append(start / start.sum(), 0),
            state_names=[*map("_".join, product(*(labels[name] for name in network.variables))), "end"],
            action_names=[*questions, *(f"ok-{place}" for place in places), "stop"],
            observation_names=list(map("_".join, product(labels["act"], ("stress", "nostress")))),
            horizon=horizon,
        )

    def confirm(self, location: Numbers, tone: Numbers = 0) -> Numbers:
        """The action that confirms a location, counted from 0."""
        return tone * self.user.per_tone + 1 + location

    def ok(self, location: Numbers) -> Numbers:
        """The action that shows the route from a location."""
        return self.user.n_questions + location

    def succeeded(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Whether the action shows the right route."""
        return actions == self._winning_actions[states]

    def read_action(self, logged: int | str) -> tuple[int, int]:
        """See `Model`. The action may be a number or a name."""
        return 0, named_index("action", logged, self.action_names)

    def strategies(self) -> dict[str, Agent]:
        """The handcrafted agents that suit this user."""
        return dict(strategies_for(self.user))

    def symmetries(self) -> list[Symmetry]:
        """Rotating the locations; swapping the tones along with the temperaments; swapping two locations."""
        same = np.arange(self.n_locations)
        tones = np.arange(self.user.n_tones)
        swapped = np.append([1, 0], same[2:])
        return [
            self._renaming(np.roll(same, 1), tones),
            self._renaming(same, tones[::-1]),
            self._renaming(swapped, tones),
        ]

    def hidden_variables(self) -> list[np.ndarray]:
        """The grounding and the mood."""
        return [np.append(labels, 0) for labels in (self.variables["grounding"], self.moods)]

    def describe_action(self, action: int) -> str:
        """A line of a transcript."""
        if action >= self.ok(0):
            place = action - self.ok(0)
            return system_line(f"Here is the route from v{place + 1}.") if place < self.n_locations else HANDING_OVER
        tone, question = divmod(action, self.user.per_tone)
        return system_line("Where are you?" if question == ASK else f"Are you at v{question}?", tone)

    def describe_observation(self, observation: int) -> str:
        """A line of a transcript."""
        return user_line(observation, self.n_locations, "I am at {}.")

    def summarise_belief(self, belief: np.ndarray) -> dict[str, float]:
        """The chance of each location, and of the user's mood."""
        goals = np.bincount(self.variables["goal"], belief[:-1])
        moods = np.bincount(self.moods, belief[:-1], self.user.n_moods)
        return {f"at v{goal + 1}": float(mass) for goal, mass in enumerate(goals)} | self.user.describe_mood(moods)

    @property
    def moods(self) -> np.ndarray:
        """The user's mood in every state but the end."""
        parts = (self.variables["affect"], self.variables.get("temperament", 0), self.variables["act"])
        return np.ravel_multi_index(parts, self.user.mood_shape, mode="clip")

    def _renaming(self, places: np.ndarray, tones: np.ndarray) -> Symmetry:
        user = self.user
        acts = np.append(places, [user.yes, user.no])
        renamed = {"goal": places, "act": acts, "temperament": tones}
        after = [renamed[name][values] if name in renamed else values for name, values in self.variables.items()]
        questions = np.add.outer(tones * user.per_tone, np.append(ASK, 1 + places))
        return Symmetry(
            np.append(np.ravel_multi_index(after, self.shape), self.n_states - 1),
            np.concatenate([questions.ravel(), self.ok(places), [self.n_actions - 1]]),
            np.add.outer(2 * acts, np.arange(2)).ravel(),
        )

    def _transitions(self) -> sparse.csr_array:
        network = self.user.network
        end = math.prod(self.shape)
        shape = (end + 1, end + 1)
        matrices = []
        for question in range(self.user.n_questions):
            states, values, chances = network.behaviour.expand(self.variables | network.asking(np.full(end, question)))
            after = np.ravel_multi_index(tuple(values[name] for name in network.next_variables), self.shape)
            after[hung_up(values)] = end
            places = (np.append(states, end), np.append(after, end))
            matrices.append(sparse.coo_array((np.append(chances, 1), places), shape))
        ending = sparse.coo_array((np.ones(end + 1), (np.arange(end + 1), np.full(end + 1, end))), shape)
        stacked = sparse.vstack(matrices + [ending] * (self.n_locations + 1), format="csr")
        stacked.sum_duplicates()
        stacked.eliminate_zeros()
        return stacked

    def _observations(self) -> np.ndarray:
        user = self.user
        network = user.network
        end = math.prod(self.shape)
        given = dict(zip(network.next_variables, self.variables.values(), strict=True))
        by_action = any({"action", "tone"} & set(parents) for parents in network.perception.parents.values())
        tables = np.zeros((self.ok(self.n_locations) + 1 if by_action else 1, end + 1, 2 * user.n_acts))
        tables[:, end] = tables[user.n_questions :] = 1 / (2 * user.n_acts)
        for question, table in enumerate(tables[: user.n_questions]):
            states, values, chances = network.perception.expand(given | network.asking(np.full(end, question)))
            table[states, observed(values)] = chances
        return tables if by_action else tables[0]

    def _rewards(
        self,
        transitions: sparse.csr_array,
        defaults: Mapping[str, float],
        given: Mapping[str, float] | ArrayLike | None,
    ) -> ArrayLike | OutcomeRewards:
        if given is not None and not isinstance(given, Mapping):
            return given
        amounts = changed_rewards(defaults, given)
        goals = self.variables["goal"]
        end = len(goals)
        questions = self.user.n_questions
        confirms = np.arange(questions)[:, None] % self.user.per_tone != ASK
        table = np.zeros((self.ok(self.n_locations) + 1, end + 1))
        table[:questions, :end] = question_reward(amounts, confirms, self.variables["grounding"])
        is_right = np.arange(self.n_locations)[:, None] == goals
        table[questions:-1, :end] = np.where(is_right, amounts["right"], amounts["wrong"])
        table[-1, :end] = amounts["stop"]
        if not self.user.can_hang_up:
            return table
        rows, reached = transitions.tocoo().coords
        actions, states = np.divmod(rows, end + 1)
        leaves = (actions < questions) & (states < end) & (reached == end)
        return OutcomeRewards((table[actions, states] + amounts["hang_up"] * leaves)[:, None])
