"""The roles in a chat: who instructs, who is a tool, and whose turns a model should learn to say."""

import unicodedata

from .turns import ASSISTANT, Conversation, Turn

ASSISTANTS = (ASSISTANT, "gpt", "chatgpt", "bot", "chatbot", "model", "ai")
INSTRUCTORS = ("system", "developer")
TOOLS = ("tool", "function", "function_call", "function_response", "observation", "ipython")


def role_of(turn: Turn) -> str:
    """The speaker in lower case; empty if there is none."""
    return unicodedata.normalize("NFKC", turn.speaker).lower() if turn.speaker else ""


def as_chat(turns: list[Turn], last_emotion: str | None = None) -> Conversation:
    """A conversation without its tools' turns, and with its instructions as the persona.

    With `last_emotion`, the assistant's last turn has that label and is the only reply.
    """
    if not any(turn.speaker for turn in turns):
        return Conversation(turns)
    unspoken = TOOLS if _system_is_a_speaker(turns) else (*TOOLS, *INSTRUCTORS)
    prompts = [turn.text for turn in turns if role_of(turn) in unspoken and role_of(turn) in INSTRUCTORS]
    spoken = [turn for turn in turns if role_of(turn) not in unspoken]
    answers = [index for index, turn in enumerate(spoken) if role_of(turn) in ASSISTANTS]
    if last_emotion is None or not answers:
        return Conversation(spoken, persona=" ".join(prompts))
    spoken = spoken[: answers[-1] + 1]
    context = list(spoken)
    while context and role_of(context[-1]) in ASSISTANTS:
        context.pop().emotion = last_emotion
    for turn in context:
        turn.is_reply = False
    # Rows that answer one context in several emotions belong in one split.
    return Conversation(spoken, persona=" ".join(prompts), dealt_by=" ".join(turn.text for turn in context))


def _system_is_a_speaker(turns: list[Turn]) -> bool:
    """As in task-oriented corpora, where it answers and there is no assistant. In a group it mostly gives notices."""
    roles = [role_of(turn) for turn in turns if role_of(turn) not in TOOLS]
    others = [role for role in roles if role not in INSTRUCTORS]
    if not others or not set(others).isdisjoint(ASSISTANTS):
        return False
    answers = sum(role in INSTRUCTORS for role in roles[roles.index(others[0]) :])
    return answers > 0 if len(set(others)) == 1 else 2 * answers > len(others)
