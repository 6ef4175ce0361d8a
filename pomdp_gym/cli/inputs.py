"""Turning command-line words into a model and agents."""

import inspect
import json
import os
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

from ..agents import Agent
from ..formats.pomdp_reader import read_pomdp
from ..model import POMDP
from ..problems.tunnel import AffectiveTunnel
from ..registration import ANY_MODEL, TUNNEL_PRESETS


def load_problem(name: str, assignments: list[str]) -> tuple[POMDP, int | None]:
    """The model of a file or an environment id, and that environment's step limit."""
    settings = dict(map(_setting, assignments))
    if os.path.exists(name):
        _check_keys(settings, [])
        return read_pomdp(name), None
    ids = [*TUNNEL_PRESETS, ANY_MODEL]
    env_id = next((known for known in ids if name in (known, known.partition("/")[2])), None)
    if env_id is None:
        raise ValueError(f"{name} is neither a file nor an environment; choose from {', '.join(ids)}")
    tunnel_keys = [key for key in inspect.signature(AffectiveTunnel).parameters if key != "factors"]
    _check_keys(settings, ["model"] if env_id == ANY_MODEL else tunnel_keys)
    if env_id == ANY_MODEL:
        settings = {key: str(path) for key, path in settings.items()}
    env: Any = gym.make(env_id, disable_env_checker=True, **settings)
    return env.unwrapped.model, env.spec.max_episode_steps


def load_agent(reference: str, model: POMDP) -> Agent:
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
    if unknown := [key for key in settings if key not in known]:
        choices = f"choose from {', '.join(known)}" if known else "a file has no settings"
        raise ValueError(f"cannot set {unknown[0]!r}; {choices}")
