"""The tokens of a .pomdp file, with their line numbers for error messages."""

import re
from bisect import bisect_right
from typing import NoReturn

import numpy as np

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")


class Tokens:
    """A cursor. Line breaks mean nothing in this format, apart from ending a comment."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.position = 0
        self.items: list[str] = []
        self._line_ends = []
        for line in text.split("\n"):
            self.items += line.partition("#")[0].replace(":", " : ").split()
            self._line_ends.append(len(self.items))

    def peek(self, ahead: int = 0) -> str:
        """An empty string past the end."""
        index = self.position + ahead
        return self.items[index] if index < len(self.items) else ""

    def take(self) -> str:
        if self.position == len(self.items):
            self.fail("the file ends in the middle of a statement")
        self.position += 1
        return self.items[self.position - 1]

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def at_statement(self) -> bool:
        """Whether the file ends or a statement begins here."""
        return (
            not self.peek() or self.peek(1) == ":" or (self.peek(1) in ("include", "exclude") and self.peek(2) == ":")
        )

    def take_until_statement(self) -> list[str]:
        start = self.position
        while not self.at_statement():
            self.position += 1
        return self.items[start : self.position]

    def take_number(self, is_probability: bool = False, what: str = "a number") -> float:
        token = self.peek()
        if not NUMBER.fullmatch(token):
            hint = "; write decimals with a point" if _DECIMAL_COMMA.fullmatch(token) else ""
            position = self.position - self.at_statement()  # a short row is the fault of its own line
            self.fail(f"expected {what}, found {repr(token[:40]) if token else 'the end of the file'}{hint}", position)
        value = float(token)
        if is_probability and not 0 <= value <= 1.001:
            self.fail(f"the probability {token} is outside 0 to 1")
        if abs(value) == np.inf:
            self.fail(f"the number {token[:40]} is too large")
        self.position += 1
        return value

    def take_numbers(self, count: int, is_probability: bool = False) -> np.ndarray:
        what = f"{count} numbers"
        return np.array([self.take_number(is_probability, what) for _ in range(count)])

    def fail(self, message: str, position: int | None = None) -> NoReturn:
        position = min(self.position if position is None else position, len(self.items) - 1)
        raise ValueError(f"{self.source}, line {bisect_right(self._line_ends, position) + 1}: {message}")
