"""A dialogue in the terminal, in which a person takes the user's part."""

import re

from .belief import ImpossibleObservation, update_belief
from .envs.rendering import belief_line
from .policy import Policy
from .problems.tunnel import AffectiveTunnel
from .problems.user_model import NO_STRESS, STRESS


def play(model: AffectiveTunnel, policy: Policy) -> None:
    """What the person types is taken as what the system hears and sees."""
    usage = f"Type a place (v1 to v{model.n_locations}), yes or no. Add ! to sound stressed. Ctrl-D leaves."
    print(f"You are somewhere in a tunnel, and need the way out.\n{usage}")
    belief = model.start
    while True:
        action = int(policy.action(belief))
        print(model.describe_action(action))
        if action >= model.ok(0):
            return
        while True:
            try:
                observation = read_turn(input("You:    "), model)
            except EOFError:
                print()
                return
            if observation is None:
                print(usage)
                continue
            try:
                belief = update_belief(model, belief, action, observation)
                break
            except ImpossibleObservation:
                print("In this model a user could not say that now. Try another reply.")
        print(belief_line(model, belief))


def read_turn(text: str, model: AffectiveTunnel) -> int | None:
    """The observation that a typed turn stands for; None unless it names exactly one act."""
    yes, no = model.n_locations, model.n_locations + 1
    acts = {"y": yes, "yes": yes, "n": no, "no": no}
    acts |= {f"{prefix}{place + 1}": place for place in range(model.n_locations) for prefix in ("v", "")}
    words = re.findall(r"[\w']+", text.lower())
    named = {acts[word] for word in words if word in acts}
    if len(named) != 1 or "not" in words:
        return None
    return 2 * named.pop() + (STRESS if "!" in text else NO_STRESS)
