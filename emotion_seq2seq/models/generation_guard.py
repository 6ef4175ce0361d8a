"""Keeping listed phrases out of a reply, whatever their letter case and however they are cut into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from transformers import LogitsProcessor

# The automaton reads a boundary (anything but a letter), the letters a to z, and a filler that changes nothing.
BOUNDARY, FILLER, SYMBOLS = 0, 27, 28
START, BLOCKED = 0, 1


class PhraseGuard(nn.Module):
    """An automaton over letters, and each token's spelling.

    Stock `bad_words_ids` would need every spelling of every phrase, and checks them one by one at each step.
    """

    def __init__(self, states: int, vocab_size: int, width: int) -> None:
        super().__init__()
        self.transitions: Tensor = nn.Buffer(torch.zeros(states, SYMBOLS, dtype=torch.int16))
        # States in which a token may not end, though a longer word may pass through them.
        self.dead_ends: Tensor = nn.Buffer(torch.zeros(states, dtype=torch.uint8))
        self.spellings: Tensor = nn.Buffer(torch.zeros(width, vocab_size, dtype=torch.uint8))
        self._rows: dict[int, np.ndarray] = {}
        self._blocked: dict[int, np.ndarray] = {}

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        return tuple(table.numpy(force=True) for table in (self.transitions, self.dead_ends, self.spellings))

    def after(self, states: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """The state that each token leads to, or BLOCKED. The arguments broadcast."""
        transitions, dead_ends, spellings = self._tables
        states, spelt = np.broadcast_arrays(states, tokens)[0].copy(), tokens.ravel()
        flat, going = states.ravel(), np.arange(len(spelt))
        for symbols in spellings:
            flat[going] = transitions[flat[going], symbols[spelt[going]]]
            if not len(going := going[symbols[spelt[going]] != FILLER]):
                break
        return np.where(dead_ends[states], BLOCKED, states)

    def after_any(self, state: int) -> np.ndarray:
        """`after` for the whole vocabulary."""
        if state not in self._rows:
            self._rows[state] = self.after(np.array(state, np.int16), np.arange(self.spellings.shape[1]))
        return self._rows[state]

    def blocked(self, state: int) -> np.ndarray:
        """The tokens that may not come next."""
        if state not in self._blocked:
            self._blocked[state] = np.flatnonzero(self.after_any(state) == BLOCKED)
        return self._blocked[state]

    def read(self, ids: list[int]) -> int:
        """The state after the beginning of a reply."""
        state = START
        for token in ids:
            state = self.after_any(state).item(token)
            if state == BLOCKED:  # only a prefix that the caller forced gets here, and it must not block every token
                state = START
        return state

    def mentions(self, ids: list[int]) -> bool:
        """Whether a finished text has one of the phrases, as whole words."""
        transitions, _, spellings = self._tables
        symbols, state = spellings[:, ids].T, START
        for symbol in [*symbols[symbols != FILLER].tolist(), BOUNDARY]:
            state = transitions.item(state, symbol)
        return state == BLOCKED


@dataclass
class TokenBans(LogitsProcessor):
    """All of a step's bans in one pass. Each stock processor would scan the whole vocabulary.

    Args:
        always, at_first: Tokens that are never written, and never first.
        end, least_tokens: The end mark, and how many tokens must come before it.
        in_place: Nobody else needs the scores as they came.
    """

    guard: PhraseGuard | None
    always: Sequence[int] = ()
    at_first: Sequence[int] = ()
    end: Sequence[int] = ()
    least_tokens: int = 0
    in_place: bool = False

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        written, (rows, width) = input_ids.shape[1] - 1, scores.shape
        fixed = [*self.always, *(() if written else self.at_first), *(self.end if written < self.least_tokens else ())]
        banned = [np.array([token for token in fixed if token < width], int)] * rows
        if self.guard is not None:
            states = map(self.guard.read, input_ids.tolist())
            banned = [
                np.append(tokens, self.guard.blocked(state)) for tokens, state in zip(banned, states, strict=True)
            ]
        places = np.repeat(np.arange(rows), list(map(len, banned))), np.concatenate(banned)
        scores = scores if self.in_place else scores.clone()
        scores[tuple(torch.from_numpy(indices).to(scores.device) for indices in places)] = -torch.inf
        return scores
