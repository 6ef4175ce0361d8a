"""Measure the assistant: with simulated truthful users, on people's real answers, and its planned tone."""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from pathlib import Path

from emotion_seq2seq.assistant.dialogue import Assistant
from emotion_seq2seq.assistant.lexicon import Lexicon
from emotion_seq2seq.assistant.mentions import Context, Sureness
from emotion_seq2seq.assistant.planning import form_model, simulate_plan
from emotion_seq2seq.assistant.reading import read_turn
from emotion_seq2seq.assistant.slots import Slot
from emotion_seq2seq.assistant.task import load_task
from emotion_seq2seq.assistant.typists import Typist, load_scenarios
from pomdp_gym.problems.affect import PLAIN, WARM

SPELLINGS = {"number": r"\d+", "date": r"\d{4}-\d\d-\d\d", "time": r"\d\d:\d\d"}
CORPUS_TODAY = date(2019, 3, 1)


def dialogues(options: argparse.Namespace) -> None:
    """Simulated users take the file's tasks in turn."""
    scenarios = load_scenarios(options.phrasings)
    assistants = [Assistant(scenario.task, model=None) for scenario in scenarios]
    counts: dict[str, Counter[str]] = {name: Counter() for name in [*(one.name for one in scenarios), "all"]}
    for number in range(options.count):
        scenario = scenarios[number % len(scenarios)]
        typist = Typist(scenario, random.Random(f"{options.seed} {number}"))
        outcome = typist.talk_to(assistants[number % len(scenarios)])
        is_completed = outcome.submitted == outcome.wanted
        is_wrong = outcome.submitted is not None and not is_completed
        for name in (scenario.name, "all"):
            counts[name].update(dialogues=1, completed=int(is_completed), wrong=int(is_wrong))
            counts[name].update(turns=len(outcome.exchanges), slots=len(outcome.wanted))
        is_long = len(outcome.exchanges) > 2 * len(outcome.wanted) + 2
        if options.show and (is_long or not is_completed):
            print(f"Wanted {outcome.wanted}, submitted {outcome.submitted}")
            print("".join(f"  > {text}\n    {turn.text}\n" for text, turn in outcome.exchanges))
    for name, count in counts.items():
        print(
            f"{name}: {count['dialogues']} dialogues, {count['completed']} completed, {count['wrong']} wrong forms, "
            f"{count['turns'] / max(count['slots'], 1):.2f} turns a slot"
        )


def _real_answers(folder: Path) -> Iterator[tuple[Slot, str, str]]:
    """Each number, date or time that a user gave right after being asked for it: the slot, the text and the value."""
    for path in sorted(folder.glob("dialogues_*.json")):
        for dialogue in json.loads(path.read_text(encoding="utf-8")):
            for question, answer in pairwise(dialogue["turns"]):
                asked = _acts(question, "REQUEST") if answer["speaker"] == "USER" else {}
                for name, values in _acts(answer, "INFORM").items():
                    for kind, spelling in SPELLINGS.items():
                        if name in asked and re.fullmatch(spelling, values[0]):
                            yield Slot(name, question["utterance"], "", kind), answer["utterance"], values[0]


def _acts(turn: dict, act: str) -> dict[str, list[str]]:
    actions = [action for frame in turn["frames"] for action in frame["actions"] if action["act"] == act]
    return {action["slot"]: action["canonical_values"] for action in actions}


def answers(options: argparse.Namespace) -> None:
    """Each answer is read for one slot of its type, with no range, whose question is the corpus's own."""
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in [*SPELLINGS, "all"]}
    lexicon = Lexicon()
    for slot, text, value in _real_answers(options.folder):
        answer = read_turn(text, [slot], lexicon, Context(CORPUS_TODAY, slot.name)).answers.get(slot.name)
        is_right = answer is not None and answer.value == value
        is_plain = answer is not None and answer.sureness == Sureness.PLAIN
        for kind in (slot.kind, "all"):
            counts[kind].update(total=1, right=int(is_right), plain=int(is_plain), sure=int(is_plain and not is_right))
    for kind, count in counts.items():
        print(
            f"{kind}: {count['right']} of {count['total']} right ({count['right'] / max(count['total'], 1):.1%}); "
            f"{count['sure']} of the {count['plain']} plain readings wrong"
        )


def tone(options: argparse.Namespace) -> None:
    """The task's user model, against its plan and against plans that were made for one tone."""
    task = load_task(options.task)
    for name, only in {"planned": None, "always plain": PLAIN, "always warm": WARM}.items():
        model = form_model(task.slots, task.user, only)
        result = simulate_plan(model, options.count, options.seed)
        margin = result.mean_discounted_return - result.discounted_return_interval[0]
        print(f"{name}: {result.mean_discounted_return:.2f} ± {margin:.2f}, in {result.mean_turns:.1f} turns")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__, help=run.__doc__) for run in (dialogues, answers, tone)}
    parsers[dialogues].add_argument("phrasings", type=Path, help="a TOML file; see docs/assistant.md")
    parsers[dialogues].add_argument("--show", action="store_true", help="print the dialogues that fail or run long")
    parsers[answers].add_argument("folder", type=Path, help="a split of the Schema-Guided Dialogue corpus")
    parsers[tone].add_argument("task", nargs="?", help="a task file (default: the tunnel)")
    for run, count in ((dialogues, 300), (tone, 50_000)):
        parsers[run].add_argument("--count", type=int, default=count, help=f"dialogues (default: {count})")
        parsers[run].add_argument("--seed", type=int, default=0)
    for run, command in parsers.items():
        command.set_defaults(run=run)
    options = parser.parse_args()
    try:
        options.run(options)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
