"""Simulated users who tell the truth, in the words of a phrasings file. The assistant's page gives its format."""

import random
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ..text_files import read_lines
from .dialogue import Assistant
from .task import Task, fill, load_task
from .turns import Turn

# How often a question is met in each way. "several" falls back on "answer" where no phrasing has the slot.
ANSWERING = {"answer": 0.4, "several": 0.2, "correction": 0.12, "hedge": 0.12, "negation": 0.08, "aside": 0.08}
KINDS = (*ANSWERING, "yes", "no", "no_with_value", "fix")
CHANGE_OF_MIND = 0.25  # at the first read-back

Phrasings = Mapping[str, list[str]]


@dataclass(frozen=True)
class Scenario:
    """A task, the ways of typing each value of each slot, and the phrasings for each slot."""

    name: str
    task: Task
    today: date
    values: Mapping[str, Mapping[str, list[str]]]
    phrasings: Mapping[str, Phrasings]


@dataclass(frozen=True)
class Outcome:
    """What the user wanted in the end, what was submitted, and each of their turns with its answer."""

    wanted: dict[str, str]
    submitted: dict[str, str] | None
    exchanges: list[tuple[str, Turn]]


def load_scenarios(path: Path) -> list[Scenario]:
    """Those of a phrasings file."""
    table = tomllib.loads("".join(read_lines(path)))
    scenarios = []
    try:
        for name, given in table["tasks"].items():
            task = load_task(path.parent / given["file"] if "file" in given else None)
            shared = {"several": given.get("several", []), **table["phrasings"]}
            values = {slot.name: given["values"][slot.name] for slot in task.slots}
            phrasings = {slot: shared | given.get("phrasings", {}).get(slot, {}) for slot in values}
            scenarios.append(Scenario(name, task, table["today"], values, phrasings))
            _check(scenarios[-1])
    except KeyError as error:
        raise ValueError(f"{path} lacks {error}") from error
    return scenarios


def _check(scenario: Scenario) -> None:
    for slot, phrasings in scenario.phrasings.items():
        if len(scenario.values[slot]) < 2:
            raise ValueError(f"{scenario.name}: {slot} needs two values or more")
        for kind in KINDS:
            allowed = set(scenario.values) if kind == "several" else {"value", "other", "slot"}
            for phrasing in phrasings[kind]:
                if not _fields(phrasing) <= allowed:
                    raise ValueError(f"{scenario.name}: {phrasing!r} may name only {', '.join(sorted(allowed))}")


def _fields(phrasing: str) -> set[str]:
    return set(re.findall(r"\{([^{}]*)\}", phrasing))


class Typist:
    """A user with a form in mind, who says yes to nothing else."""

    def __init__(self, scenario: Scenario, generator: random.Random) -> None:
        self.scenario = scenario
        self.generator = generator
        self.wanted = {slot: generator.choice(list(values)) for slot, values in scenario.values.items()}
        self.may_change = generator.random() < CHANGE_OF_MIND
        self.shown: dict[str, str] = {}

    def talk_to(self, assistant: Assistant) -> Outcome:
        """A whole dialogue."""
        dialogue = assistant.start(self.scenario.today)
        exchanges = []
        turn = dialogue.turns[0]
        while not turn.finished:
            text = self._reply(turn)
            turn = dialogue.hear(text)
            exchanges.append((text, turn))
        return Outcome(self.wanted, turn.values, exchanges)

    def _reply(self, turn: Turn) -> str:
        if turn.slot and not turn.proposed:
            return self._answer(turn.slot)
        self.shown = turn.proposed or self.shown
        if not turn.slot and self.may_change and self.shown == self.wanted:
            self.may_change = False
            slot = self.generator.choice(list(self.wanted))
            self.wanted[slot] = self._other(slot)
        wrong = [slot for slot, value in self.shown.items() if value != self.wanted[slot]]
        if not wrong:
            return self._phrased("yes", turn.slot or self.generator.choice(list(self.wanted)))
        kinds = ["no", "no_with_value"] if turn.slot else ["fix"] * 3 + ["no"] * bool(turn.proposed)
        return self._phrased(self.generator.choice(kinds), wrong[0], self.shown[wrong[0]])

    def _answer(self, slot: str) -> str:
        (kind,) = self.generator.choices(list(ANSWERING), list(ANSWERING.values()))
        if kind != "several":
            return self._phrased(kind, slot)
        fitting = [one for one in self.scenario.phrasings[slot][kind] if slot in _fields(one)]
        if not fitting:
            return self._phrased("answer", slot)
        typed = {name: self._typed(name, value) for name, value in self.wanted.items()}
        return fill(self.generator.choice(fitting), typed)

    def _phrased(self, kind: str, slot: str, other: str | None = None) -> str:
        fields = {
            "value": self._typed(slot, self.wanted[slot]),
            "other": self._typed(slot, other or self._other(slot)),
            "slot": slot.replace("_", " "),
        }
        return fill(self.generator.choice(self.scenario.phrasings[slot][kind]), fields)

    def _other(self, slot: str) -> str:
        return self.generator.choice([value for value in self.scenario.values[slot] if value != self.wanted[slot]])

    def _typed(self, slot: str, value: str) -> str:
        return self.generator.choice(self.scenario.values[slot].get(value, [value]))
