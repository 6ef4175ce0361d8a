"""A dialogue in the terminal, in which a person takes the user's part."""

import re

import numpy as np

from .belief import ImpossibleObservation
from .envs.rendering import belief_line
from .interface import Tracker
from .policy import BeliefPolicy
from .problems.affect import NO_STRESS, STRESS
from .problems.dialogue import FlatDialogue


def play(model: FlatDialogue, policy: BeliefPolicy) -> None:
    """What the person types is taken as what the system hears and sees."""
    print(f"You are somewhere in a tunnel, and need the way out.\n{_usage(model)}")
    tracker = model.tracker()
    while not model.horizon or tracker.steps.max() < model.horizon:
        action = int(tracker.choose(policy)[0])
        print(model.describe_action(action))
        if action >= model.ok(0) or not _hear(model, tracker, action):
            return
        print(belief_line(tracker))


def _hear(model: FlatDialogue, tracker: Tracker, action: int) -> bool:
    """Update the tracker with the first reply that the model can take. Returns false if the person leaves."""
    while True:
        try:
            observation = read_turn(input("You:    "), model)
        except EOFError:
            print()
            return False
        if observation is None:
            print(_usage(model))
            continue
        try:
            tracker.update(np.array([action]), np.array([observation]), np.array([False]))
            return True
        except ImpossibleObservation:
            print("In this model a user could not say that now. Try another reply.")


def _usage(model: FlatDialogue) -> str:
    return f"Type a place (v1 to v{model.n_locations}), yes or no. Add ! to sound stressed. Ctrl-D leaves."


def read_turn(text: str, model: FlatDialogue) -> int | None:
    """The observation that a typed turn stands for; None unless it names exactly one act."""
    acts = {"y": model.user.yes, "yes": model.user.yes, "n": model.user.no, "no": model.user.no}
    acts |= {f"{prefix}{place + 1}": place for place in range(model.n_locations) for prefix in ("v", "")}
    words = re.findall(r"[\w']+", text.lower())
    named = {acts[word] for word in words if word in acts}
    if len(named) != 1 or "not" in words:
        return None
    return 2 * named.pop() + (STRESS if "!" in text else NO_STRESS)
