"""What the environments, agents, solvers and files need of a model, whether it is flat or has many slots."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from .checks import whole_number

if TYPE_CHECKING:
    from .agents import Agent
    from .model import POMDP
    from .policy import BeliefPolicy, Policy, VectorPolicy
    from .problems.user_model import User

# Hidden states are a model's own affair: integers for a flat one, a `SlotsState` for many slots.
States = Any
# Gives that many uniform numbers.
Draw = Callable[[int], list[float]]
# Policy files hold this as JSON.
Report = dict[str, Any]
# Simulators prepare for batches of up to this size; larger ones work too.
LARGE_BATCH = 4096


class Step(NamedTuple):
    """One step of a batch. `succeeded` marks the episodes that have just ended in success."""

    states: States
    observations: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    succeeded: np.ndarray


class SingleSimulator(Protocol):
    """One episode, in Python numbers, which are several times faster than NumPy's one at a time."""

    def start(self, draw: Draw) -> States:
        """A state from the start belief."""

    def step(self, state: States, action: Any, draw: Draw) -> tuple[States, int, float, bool, bool]:
        """The fields of `Step`. An invalid action is refused."""


class BatchSimulator(Protocol):
    """Many episodes, as arrays. No method changes the states that it is given."""

    def start(self, count: int, generator: np.random.Generator) -> States:
        """States from the start belief."""

    def step(
        self, states: States, actions: ArrayLike, generator: np.random.Generator, fresh: np.ndarray | None = None
    ) -> Step:
        """The rows marked `fresh` ignore their action and start again, with the start symbol and no reward."""

    def restart(self, states: States, rows: np.ndarray, generator: np.random.Generator) -> States:
        """The states, with new ones in the marked rows."""

    def has_ended(self, states: States) -> np.ndarray:
        """Which of the states are terminal."""


class Tracker(ABC):
    """Beliefs about a batch of episodes."""

    @abstractmethod
    def update(self, actions: np.ndarray | None, observations: np.ndarray, ended: np.ndarray | None = None) -> object:
        """Follow a batch of environments, whose start symbol resets a row.

        `ended` marks the episodes that terminated. Without it, each is taken to go on wherever that is possible.
        """

    @abstractmethod
    def reset(self, rows: np.ndarray | slice) -> None:
        """Return those rows to the start belief."""

    @abstractmethod
    def summary(self) -> np.ndarray:
        """The beliefs as input for a network: (episodes, features), float32, from 0 to 1."""

    @abstractmethod
    def choose(self, policy: "BeliefPolicy") -> np.ndarray:
        """The policy's action for each episode."""

    @abstractmethod
    def describe(self) -> dict[str, float]:
        """A few named probabilities about the first episode, to show a person."""

    def update_one(self, action: Any, observation: int, ended: bool) -> np.ndarray:
        """`update`, then `summary`, for a batch of one and without the batch's axis."""
        self.update(np.asarray(action)[None], np.array([observation]), np.array([ended]))
        return self.summary()[0]


class Model(ABC):
    """An immutable decision problem with a hidden state. Observation `n_observations` is the start symbol.

    Attributes:
        observation_names: What a log may call each observation, beside its number.
        user, n_slots: A dialogue's user, and how many questions it has for them. Other models have no user.
        horizon: The number of steps that count, or None for all.
        step_limit: Where an environment cuts an episode off, unless it is given another limit.
        costs: Whether values are reported as costs, which are negated rewards.
        has_success: Whether an episode can end in success.
        plans_exactly: Whether `planning_model` is the whole problem, so that its bounds are this model's.
    """

    discount: float
    n_observations: int
    observation_names: Sequence[str | int]
    user: "User | None" = None
    n_slots = 1
    horizon: int | None = None
    step_limit: int | None = None
    costs = False
    has_success = False
    plans_exactly = True

    def __deepcopy__(self, memo: dict[int, object]) -> "Model":
        return self  # Gymnasium deep-copies an environment's arguments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def in_own_sense(self, value: float) -> float:
        """A discounted reward as the model's author would state it: negated for a model of costs."""
        return 0.0 - value if self.costs else value

    def observation_space(self) -> gym.spaces.Discrete:
        """A new space of the observations and the start symbol."""
        return gym.spaces.Discrete(self.n_observations + 1)

    def flat(self, purpose: str) -> "POMDP":
        """This model's tables over all its states, or an error that names what needed them."""
        raise ValueError(f"{purpose} needs a flat state space, which {type(self).__name__} never builds")

    def read_action(self, logged: Any) -> tuple[int, int]:
        """A dialogue's logged action as a slot and the user's question; from `user.n_questions` on, it is an ending."""
        raise ValueError("only a dialogue's actions can be read from a log")

    def steps_to_fade(self, weight: float) -> int:
        """After how many steps a discount under 1 has fallen to that weight."""
        return math.ceil(math.log(weight) / math.log(self.discount)) if self.discount else 1

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        """A batch of hidden states from the start belief."""
        return self._simulator.start(whole_number("count", count, 1), generator)

    def step(self, states: States, actions: ArrayLike, generator: np.random.Generator) -> Step:
        """Draw what follows an action in each of a batch of states, which are left as they were."""
        return self._simulator.step(self.checked_states(states), actions, generator)

    @cached_property
    def _simulator(self) -> BatchSimulator:
        return self.batch_simulator(LARGE_BATCH)

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest that is equal for models that behave alike."""

    @property
    @abstractmethod
    def belief_size(self) -> int:
        """The numbers that a tracker holds for each episode."""

    @abstractmethod
    def action_space(self) -> gym.Space:
        """A new space of the actions."""

    @abstractmethod
    def state_space(self) -> gym.Space:
        """A new space of what `encode_states` gives."""

    @abstractmethod
    def encode_states(self, states: States) -> Any:
        """A copy of one state or a batch, as integers."""

    @abstractmethod
    def checked_states(self, states: States) -> States:
        """A batch of states, or an error if they are not this model's."""

    @abstractmethod
    def single_simulator(self) -> SingleSimulator:
        """The dynamics for one episode."""

    @abstractmethod
    def batch_simulator(self, copies: int) -> BatchSimulator:
        """The dynamics for batches of about that size."""

    @abstractmethod
    def tracker(self, size: int = 1) -> Tracker:
        """Start beliefs for that many episodes."""

    @abstractmethod
    def describe_action(self, action: Any) -> str:
        """A line of a transcript."""

    @abstractmethod
    def describe_observation(self, observation: int) -> str:
        """A line of a transcript."""

    @abstractmethod
    def random_actions(self, shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
        """What the `random` baseline does."""

    @abstractmethod
    def one_step_policy(self, optimistic: bool) -> "BeliefPolicy":
        """The best immediate reward or, if `optimistic`, QMDP."""

    def strategies(self) -> "dict[str, Agent]":
        """The handcrafted agents that know this model, by name."""
        return {}

    @abstractmethod
    def variant(self, discount: float | None = None, horizon: int | None = None) -> "Model":
        """This model with another discount or horizon."""

    @abstractmethod
    def planning_model(self) -> "POMDP":
        """The flat model that solvers work on."""

    def planning_tolerance(self, asked: float) -> float:
        """The precision that is worth solving `planning_model` to."""
        return asked

    @abstractmethod
    def adopt(self, plan: "Policy") -> "VectorPolicy":
        """This model's policy, from one for `planning_model`."""

    @abstractmethod
    def restore_policy(self, arrays: dict[str, np.ndarray], info: Report) -> "VectorPolicy":
        """The policy whose `arrays()` and `info` these are."""

    @abstractmethod
    def ceiling(self, steps: int | None) -> float:
        """A discounted reward that no agent exceeds in that many steps; quick to find, and loose."""
