"""Writing Cassandra's .pomdp format, in the plainest form: an entry to a line, and no exponents."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..model import POMDP
from .files import replacing

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_RESERVED = re.compile(
    "discount|values|states|actions|observations|T|O|R|uniform|identity|reward|cost|start|include|exclude|reset"
)


def write_pomdp(model: POMDP, path: str | os.PathLike[str], as_rewards: bool = False) -> None:
    """`as_rewards` writes a model of costs as negated rewards, for SARSOP, which ignores `values: cost`."""
    model = model.flat("a .pomdp file")
    with replacing(path) as draft, open(draft, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(pomdp_lines(model, as_rewards))


def pomdp_lines(model: POMDP, as_rewards: bool = False) -> Iterator[str]:
    """The file's lines. A set with a name that the format does not allow is numbered instead."""
    costs = model.costs and not as_rewards
    if model.horizon:
        yield f"# The format has no horizon: solve this with --horizon {model.horizon}.\n"
    yield f"discount: {_number(model.discount)}\n"
    yield f"values: {'cost' if costs else 'reward'}\n"
    states, actions, observations = map(_labels, (model.state_names, model.action_names, model.observation_names))
    for keyword, labels in (("states", states), ("actions", actions), ("observations", observations)):
        yield f"{keyword}: {len(labels) if labels[0] == '0' else ' '.join(labels)}\n"
    yield f"start: {' '.join(map(_number, model.start))}\n\n"

    rows, next_states = model.outcomes.tocoo().coords

    def transition(entry: int) -> str:
        action, state = divmod(rows[entry], model.n_states)
        return f"{actions[action]} : {states[state]} : {states[next_states[entry]]}"

    for entry, chance in enumerate(model.outcomes.data):
        yield f"T: {transition(entry)} {_number(chance)}\n"
    yield "\n"
    tables = model.observation_tables
    for action, state, observation in zip(*np.nonzero(tables), strict=True):
        fields = f"{actions[action] if len(tables) > 1 else '*'} : {states[state]} : {observations[observation]}"
        yield f"O: {fields} {_number(tables[action, state, observation])}\n"
    yield "\n"
    sign = -1 if costs else 1
    if model.outcome_rewards is None:
        for action, state in zip(*np.nonzero(model.rewards), strict=True):
            yield f"R: {actions[action]} : {states[state]} : * : * {_number(sign * model.rewards[action, state])}\n"
        return
    for entry, observation in zip(*np.nonzero(model.outcome_rewards), strict=True):
        seen = observations[observation] if model.outcome_rewards.shape[1] > 1 else "*"
        yield f"R: {transition(entry)} : {seen} {_number(sign * model.outcome_rewards[entry, observation])}\n"


def _labels(names: Sequence[str]) -> Sequence[str]:
    allowed = all(_NAME.fullmatch(name) and not _RESERVED.fullmatch(name) for name in names)
    return names if allowed else [str(index) for index in range(len(names))]


@lru_cache(4096)
def _number(value: float) -> str:
    return np.format_float_positional(value, trim="0")
