from copy import copy
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from emotion_seq2seq import Assistant
from emotion_seq2seq.safety.rules import SafetyRules, SafetySettings


@pytest.fixture(scope="session")
def assistants():
    """For a task in this folder, or the tunnel. Only "terrified" seems stressed, and nothing seems a risk."""

    @cache
    def loaded(name):
        assistant = Assistant(None if name == "tunnel" else Path(__file__).with_name(f"{name}.toml"), model=None)
        assistant.seems_stressed = lambda texts: np.array(["terrified" in text for text in texts])
        assistant.rules = SafetyRules(SafetySettings(risk_screen=False, reply_filter=False))
        return assistant

    return lambda name: copy(loaded(name))


@pytest.fixture(scope="session")
def talk(assistants):
    """The assistant's answers to some turns, on Monday 1 March 2027."""

    def talk(assistant, *texts):
        dialogue = (assistants(assistant) if isinstance(assistant, str) else assistant).start(today=date(2027, 3, 1))
        return [dialogue.hear(text) for text in texts if not dialogue.turns[-1].finished]

    return talk
