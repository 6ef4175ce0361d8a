"""The tab in which a visitor plays the user of the rapport dialogue, against its best known policy."""

import numpy as np

from pomdp_gym import AffectiveRapport, reference, update_belief
from pomdp_gym.problems.affect import NO_STRESS, STRESS
from pomdp_gym.problems.draws import stray
from pomdp_gym.slots.actions import NEXT_TONE, OK, STOP, verbs_and_values

from . import markup
from .requests import View, field_of, turns_of

PURPOSE = (
    "You are lost in a tunnel, and call its help line. Your aim is to be given the route from where you really are. "
    "The line is noisy, and the planner must also work out whether plain or warm words calm you."
)
ACTS = ("I am at v1", "I am at v2", "I am at v3", "Yes", "No")
ROLES = (
    "You are brisk: plain words calm you, and warm ones annoy you.",
    "You are tender: warm words calm you, and plain ones upset you.",
)
ADVICE = "You begin stressed. Answer the question, and untick the box once the tone has calmed you."


class TunnelTab:
    """The visitor's place and role, and what is misheard, all follow from the game's number."""

    name = "tunnel"

    def __init__(self) -> None:
        self.model = AffectiveRapport()
        self.policy = reference(self.model).policy

    def page(self) -> str:
        """See `Tab`."""
        talk = [
            markup.panel("tunnel-role", "Your part"),
            markup.panel("tunnel-dialogue", "Dialogue", is_transcript=True),
            markup.buttons(ACTS),
            markup.option("Sound stressed", '<input type="checkbox" checked data-option>'),
            markup.status("Start again"),
        ]
        return markup.tab(
            self.name, PURPOSE, markup.columns(talk, [markup.panel("belief", "What the planner believes")])
        )

    def answer(self, request: object) -> View:
        """The game so far."""
        game = field_of(request, "game")
        if not isinstance(game, int) or game < 0:
            raise ValueError("A game needs a whole number. Please start again.")
        generator = np.random.default_rng(game)
        place = int(generator.integers(self.model.user.n_values))
        role = ROLES[generator.integers(len(ROLES))]
        belief = self.model.start
        action = int(self.policy.action(belief))
        bubbles = [self._bubble(action)]
        turns = 0
        for said in turns_of(request):
            if self._verb(action)[0] in (OK, STOP):
                break
            if said.text not in ACTS:
                raise ValueError(f"Choose from: {', '.join(ACTS)}.")
            act = ACTS.index(said.text)
            heard = int(stray(act, generator.random(), self.model.user.hearing.error, len(ACTS)))
            notes = ["stressed" if said.option else "calm", *[f'misheard as "{ACTS[heard]}"'] * (heard != act)]
            belief = update_belief(self.model, belief, action, 2 * heard + (STRESS if said.option else NO_STRESS))
            action = int(self.policy.action(belief))
            bubbles += [markup.bubble(markup.VISITOR, said.text, "; ".join(notes)), self._bubble(action)]
            turns += 1
        view = View(panels={"tunnel-role": markup.lines([f"You are at v{place + 1}. {role} {ADVICE}"])})
        verb, value = self._verb(action)
        if verb in (OK, STOP):
            bubbles.append(markup.ending(_outcome(value if verb == OK else None, place, turns)))
            view["ended_after"] = turns
        view["panels"]["tunnel-dialogue"] = "".join(bubbles)
        view["panels"]["belief"] = markup.bars(self.model.summarise_belief(belief))
        return view

    def _verb(self, action: int) -> tuple[int, int]:
        verb, value = verbs_and_values(np.array(action), self.model.user.n_values, self.model.user.n_tones)
        return int(verb), int(value)

    def _bubble(self, action: int) -> str:
        verb, _ = self._verb(action)
        note = "" if verb in (OK, STOP) else f"{self.model.user.affect.tones[verb // NEXT_TONE]} tone"
        return markup.bubble("Help line", self.model.describe_action(action).removeprefix("System:").strip(), note)


def _outcome(route: int | None, place: int, turns: int) -> str:
    if route is None:
        return f"The end: after {turns} answers, the planner gave up and called the operator."
    if route == place:
        return f"The end: you are out! The planner found you at v{place + 1} after {turns} answers."
    return f"The end: you are still lost. You were at v{place + 1}, and got the route from v{route + 1}."
