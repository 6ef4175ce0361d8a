"""What the assistant says in a turn, and why."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Turn:
    """
    Attributes:
        text: All that the assistant says. `clause` is the part of it that the reply model wrote.
        action: `ask`, `confirm`, `ok` or `stop`.
        slot: The one that a question is about; None for the read-back, and for "What should I change?".
        proposed: The values that a `confirm` puts to the user.
        heard: The acts read from the user's turn.
        belief: The likeliest values of each slot, with their probabilities.
        stress, tender: The probabilities that the user is stressed, and that a warm tone suits them.
        tone: `plain` or `warm`.
        risk: `self-harm`, `emergency` or `abuse`, if the user's turn seemed to be about one.
        values: The filled form, once the action is `ok`.
    """

    text: str
    clause: str
    action: str
    slot: str | None
    heard: list[str]
    seemed_stressed: bool | None
    belief: dict[str, dict[str, float]]
    stress: float
    reason: str
    values: dict[str, str] | None
    proposed: dict[str, str]
    tone: str
    tender: float
    risk: str | None

    @property
    def finished(self) -> bool:
        """Whether the dialogue has ended."""
        return self.action in ("ok", "stop")

    def what_was_heard(self) -> list[str]:
        """A line on the user's turn, or none before it."""
        if self.seemed_stressed is None:
            return []
        affect = "stressed" if self.seemed_stressed else "calm"
        return [f"Heard: {'; '.join(self.heard) or 'no answer'} (seems {affect})"]

    def why_this_tone(self) -> str:
        """The tone, and the reason for it."""
        if self.finished or self.seemed_stressed is None:
            return f"Tone: {self.tone}, as the first and last turns always are."
        return f"Tone: {self.tone}, which the plan expects to be the better way to calm this user or keep them calm."

    def explanation(self) -> str:
        """What was heard, the belief, and the reasons for the act and its tone."""
        lines = self.what_was_heard()
        for slot, chances in self.belief.items():
            listed = ", ".join(f"{value} {chance:.2f}" for value, chance in chances.items())
            lines.append(f"Belief in {slot}: {listed or 'nothing yet'}")
        return "\n".join([*lines, f"Stress: {self.stress:.2f}", self.why_this_tone(), f"Why: {self.reason}"])
