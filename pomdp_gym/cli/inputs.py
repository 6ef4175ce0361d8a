"""Turning command-line words into a model and agents."""

import inspect
import json
import os
import runpy
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

from ..agents import Agent
from ..arenas import task_of
from ..formats.pomdp_reader import read_pomdp
from ..interface import Model
from ..registration import ANY_MODEL, ENV_IDS


@dataclass(frozen=True)
class Problem:
    """A model, where its episodes are cut off, and the arguments with which `gym.make` builds it."""

    model: Model
    step_limit: int | None
    env_id: str
    settings: dict[str, Any]


def load_problem(
    name: str, assignments: list[str], discount: float | None = None, horizon: int | None = None
) -> Problem:
    """From a file or an environment id."""
    settings = dict(map(_setting, assignments))
    objective = {key: value for key, value in (("discount", discount), ("horizon", horizon)) if value is not None}
    if os.path.exists(name):
        _check_keys(settings, [])
        return Problem(read_pomdp(name, discount, horizon), None, ANY_MODEL, {"model": name} | objective)
    env_id = next((known for known in ENV_IDS if name in (known, known.partition("/")[2])), None)
    if env_id is None:
        raise ValueError(f"{name} is neither a file nor an environment; choose from {', '.join(ENV_IDS)}")
    env_class: Any = gym.envs.registration.load_env_creator(str(gym.spec(env_id).entry_point))
    settings |= objective
    _check_keys(settings, [key for key in inspect.signature(env_class.build_model).parameters if key != "factors"])
    if "model" in settings:
        settings["model"] = str(settings["model"])
    task = task_of(gym.make(env_id, disable_env_checker=True, **settings))
    return Problem(task.model, task.model.horizon or task.limit, env_id, settings)


def read_log(path: Path) -> Iterator[Any]:
    """A JSON value for each line that is not blank."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    for number, line in enumerate(lines, 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"{path}, line {number}: not JSON ({error.msg})") from error


def load_agent(reference: str, model: Model) -> Agent:
    """`FILE.py:NAME` or `MODULE:NAME`: an agent, or a class or function that makes one from the model."""
    place, _, name = reference.rpartition(":")
    is_file = place.endswith(".py")
    sys.path.insert(0, str(Path(place).resolve().parent) if is_file else os.getcwd())
    try:
        members = runpy.run_path(place) if is_file else vars(import_module(place))
    except ImportError as error:
        raise ValueError(f"cannot load {reference}: {error}") from error
    if name not in members:
        raise ValueError(f"{place} defines no {name!r}")
    agent = members[name]
    if inspect.isclass(agent) or (callable(agent) and not hasattr(agent, "predict")):
        agent = agent(model) if inspect.signature(agent).parameters else agent()
    if not hasattr(agent, "predict"):
        raise ValueError(f"{reference} is not an agent: it has no predict method")
    return agent


def _setting(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise ValueError(f"--set takes KEY=VALUE, not {assignment!r}")
    for read in (json.loads, float):
        try:
            return key.strip(), read(text)
        except ValueError:
            continue
    return key.strip(), text


def _check_keys(settings: dict[str, Any], known: list[str]) -> None:
    unknown = [key for key in settings if key not in known]
    if unknown:
        choices = f"choose from {', '.join(known)}" if known else "a file has no settings"
        raise ValueError(f"cannot set {unknown[0]!r}; {choices}")
