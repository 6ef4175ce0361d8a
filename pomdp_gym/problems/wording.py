"""A dialogue's turns as lines of a transcript."""

from .affect import STRESS, WARM


def system_line(sentence: str, tone: int = 0) -> str:
    """What the system says, in a tone."""
    return f"System: Take your time. {sentence}" if tone == WARM else f"System: {sentence}"


def user_line(observation: int, n_values: int, answer: str) -> str:
    """What the user seemed to say and feel. `answer` has a place for the value's name."""
    act, affect = divmod(observation, 2)
    sentence = answer.format(f"v{act + 1}") if act < n_values else ("Yes.", "No.")[act - n_values]
    return f"User:   {sentence} (seems {'stressed' if affect == STRESS else 'calm'})"


HANDING_OVER = system_line("I am connecting you to the operator.")
