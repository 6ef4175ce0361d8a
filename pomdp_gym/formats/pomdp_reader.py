"""Reading Cassandra's .pomdp format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import sparse

from ..checks import RowError, discount_factor, require_memory, whole_number
from ..model import POMDP, OutcomeRewards
from .tables import EVERY, ProbabilityTable, RewardRule, Selection, outcome_rewards, undo_rounding
from .tokens import NUMBER, Tokens

SETS = ("states", "actions", "observations")
PREAMBLE = ("discount", "values", *SETS)
BYTES_PER_ROW = 300
BYTES_PER_OBSERVATION_ENTRY = 32
BYTES_PER_NAME = 200


def read_pomdp(path: str | os.PathLike[str], discount: float | None = None, horizon: int | None = None) -> POMDP:
    """The model in a .pomdp file, with `discount` in place of the file's if it is given. Errors name the line."""
    # Old files have Latin-1 in their comments; a byte that is lost elsewhere is refused as a token.
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8")
    if text.lstrip().startswith("<"):
        kind = "POMDPX" if "<pomdpx" in text.lower() else "XML"
        raise ValueError(f"{path} is in the {kind} format; only Cassandra's .pomdp format can be read")
    return parse_pomdp(text, str(path), discount, horizon)


def parse_pomdp(
    text: str, source: str = "the text", discount: float | None = None, horizon: int | None = None
) -> POMDP:
    """`read_pomdp` for a file's text; errors call it `source`."""
    if horizon is not None:
        whole_number("horizon", horizon, 1)
    if discount is not None:
        discount_factor(discount, horizon)
    return _Parser(Tokens(text, source), discount, horizon).parse()


class _Parser:
    def __init__(self, tokens: Tokens, discount: float | None, horizon: int | None) -> None:
        self.tokens = tokens
        self.declared: dict[str, int] = {}  # the position of each statement that may stand only once
        self.sizes: dict[str, int] = {}
        self.names: dict[str, dict[str, int]] = {name: {} for name in SETS}
        self.discount = discount
        self.horizon = horizon
        self.costs = False
        self.start: np.ndarray | None = None
        self.tables: dict[str, ProbabilityTable] = {}
        self.rules: list[RewardRule] = []

    def parse(self) -> POMDP:
        tokens = self.tokens
        while tokens.peek():
            position = tokens.position
            keyword = tokens.take()
            mode = tokens.take() if keyword == "start" and tokens.peek() in ("include", "exclude") else None
            if keyword not in (*PREAMBLE, "start", "T", "O", "R"):
                if NUMBER.fullmatch(keyword):
                    tokens.fail(f"unexpected number {keyword[:40]}: the statement has too many", position)
                tokens.fail(
                    f"unknown statement {keyword[:40]!r}; expected {', '.join(PREAMBLE)}, start, T, O or R", position
                )
            if not tokens.accept(":"):
                tokens.fail(f"expected ':' after {keyword}", position)
            if keyword in ("T", "O", "R"):
                self._require_sets(position)
                if keyword == "R":
                    self._rewards()
                else:
                    self._probabilities(keyword)
            elif self.declared.setdefault(keyword, position) != position:
                tokens.fail(f"{keyword} is given twice", position)
            elif keyword == "start":
                self.start = self._start(mode)
            else:
                self._preamble(keyword)
        return self._model()

    def _preamble(self, keyword: str) -> None:
        tokens = self.tokens
        position = self.declared[keyword]
        if keyword == "discount":
            number = tokens.take_number()
            if self.discount is None:
                with self._blaming(position):
                    self.discount = discount_factor(number, self.horizon)
            return
        words = tokens.take_until_statement()
        if keyword == "values":
            sense = " ".join(words).lower().removesuffix("s")
            if sense not in ("reward", "cost"):
                tokens.fail("values must be reward or cost", position)
            self.costs = sense == "cost"
        elif len(words) == 1 and words[0].isdecimal():
            self.sizes[keyword] = int(words[0][:30])
        else:
            for index, word in enumerate(words):
                here = position + 2 + index
                if word == "*" or "," in word or "\ufffd" in word or (NUMBER.fullmatch(word) and word != str(index)):
                    tokens.fail(f"{word[:40]!r} cannot name one of the {keyword}; give a count, or names", here)
                if self.names[keyword].setdefault(word, index) != index:
                    tokens.fail(f"{word!r} is among the {keyword} twice", here)
            self.sizes[keyword] = len(words)
        if self.sizes.get(keyword) == 0:
            tokens.fail(f"a model cannot have no {keyword}", position)
        states, actions, observations = (self.sizes.get(name, 1) for name in SETS)
        size = actions * states * (BYTES_PER_ROW + BYTES_PER_OBSERVATION_ENTRY * observations)
        with self._blaming(position):
            described = ", ".join(f"{count:,} {name}" for name, count in self.sizes.items())
            require_memory(size + BYTES_PER_NAME * (states + actions + observations), f"a model of {described}")

    def _require_sets(self, position: int) -> None:
        if self.tables:
            return
        missing = [name for name in SETS if name not in self.sizes]
        if missing:
            self.tokens.fail(f"{' and '.join(missing)} must be declared first", position)
        states, actions, observations = (self.sizes[name] for name in SETS)
        self.tables = {
            "T": ProbabilityTable(actions, states, states),
            "O": ProbabilityTable(actions, states, observations),
        }

    def _start(self, mode: str | None) -> np.ndarray:
        tokens = self.tokens
        if "states" not in self.sizes or self.tables:
            tokens.fail("start must come after states, and before T, O and R", self.declared["start"])
        size = self.sizes["states"]
        first = tokens.position
        words = tokens.take_until_statement()
        tokens.position = first
        if mode is None and tokens.accept("uniform"):
            return np.full(size, 1 / size)
        one_state = len(words) == 1 and words[0].isdecimal() and (size > 1 or words == ["0"])
        if mode is None and not one_state and NUMBER.fullmatch(tokens.peek()):
            return undo_rounding(sparse.csr_array(tokens.take_numbers(size, is_probability=True)[None])).toarray()[0]
        chosen = np.zeros(size, bool)
        for _ in words:
            chosen[self._select("states")] = True
        chosen ^= mode == "exclude"
        if not chosen.any():
            tokens.fail("start leaves no state to start in", self.declared["start"])
        return chosen / chosen.sum()

    def _select(self, kind: str) -> Selection:
        word = self.tokens.take()
        if word == "*":
            return EVERY
        if word in self.names[kind]:
            return self.names[kind][word]
        if not word.isdecimal() or int(word[:30]) >= self.sizes[kind]:
            known = list(self.names[kind]) or [f"0 to {self.sizes[kind] - 1}"]
            choices = ", ".join(known[:10]) + ", ..." * (len(known) > 10)
            self.tokens.fail(f"unknown {kind[:-1]} {word[:40]!r}; choose from {choices}", self.tokens.position - 1)
        return int(word[:30])

    def _fields(self, *kinds: str) -> list[Selection]:
        fields = [self._select(kinds[0])]
        while len(fields) < len(kinds) and self.tokens.accept(":"):
            fields.append(self._select(kinds[len(fields)]))
        self.tokens.accept(":")  # some writers put one before the number too
        return fields

    def _probabilities(self, keyword: str) -> None:
        tokens = self.tokens
        table = self.tables[keyword]
        _, n_states, width = table.shape
        action, *rest = self._fields("actions", "states", "states" if keyword == "T" else "observations")
        state = rest[0] if rest else EVERY
        position = tokens.position
        if len(rest) == 2:
            value = tokens.take_number(is_probability=True)
            with self._blaming(position):
                table.set_entry(action, state, rest[1], value, position)
        elif tokens.accept("uniform") or (keyword == "T" and self.start is None and tokens.accept("reset")):
            table.set_rows(action, state, np.full((1, width), 1 / width), position)
        elif keyword == "T" and tokens.accept("reset"):
            table.set_rows(action, state, np.array([self.start]), position)
        elif not rest and width == n_states and tokens.accept("identity"):
            table.set_rows(action, state, sparse.eye_array(width), position)
        else:
            height = 1 if rest else n_states
            rows = tokens.take_numbers(height * width, is_probability=True).reshape(height, width)
            table.set_rows(action, state, rows, position + width * np.arange(height) if height > 1 else position)

    def _rewards(self) -> None:
        tokens = self.tokens
        n_states = self.sizes["states"]
        width = self.sizes["observations"]
        fields = self._fields("actions", "states", "states", "observations")
        if len(fields) == 1:
            tokens.fail("R needs an action and a state", tokens.position - 1)
        amounts: float | np.ndarray
        if len(fields) == 4:
            amounts = tokens.take_number()
        elif len(fields) == 3:
            amounts = tokens.take_numbers(width)
        else:
            amounts = tokens.take_numbers(n_states * width).reshape(n_states, width)
        action, state, next_state, observation = [*fields, EVERY, EVERY][:4]
        self.rules.append(RewardRule(action, state, next_state, observation, amounts))

    def _model(self) -> POMDP:
        source = self.tokens.source
        missing = ["discount"] * (self.discount is None) + [name for name in SETS if name not in self.declared]
        if missing or self.discount is None:
            advice = "; give one with --discount X (in Python, discount=)" * (missing == ["discount"])
            raise ValueError(f"{source} does not declare {', '.join(missing)}{advice}")
        self._require_sets(0)
        with self._blaming(int(self.tables["T"].positions.max())):
            outcomes, emitted = (undo_rounding(self.tables[name].build()) for name in "TO")
            rewards = outcome_rewards(self.rules, outcomes, self.sizes["observations"])
        try:
            return POMDP(
                outcomes,
                emitted.toarray().reshape(self.tables["O"].shape),
                OutcomeRewards(0.0 - rewards if self.costs else rewards),
                self.discount,
                self.start,
                state_names=list(self.names["states"]) or None,
                action_names=list(self.names["actions"]) or None,
                observation_names=list(self.names["observations"]) or None,
                costs=self.costs,
                horizon=self.horizon,
            )
        except RowError as error:
            table = self.tables.get(error.table)
            position = table.positions.flat[error.row] if table else self.declared["start"]
            if position < 0:
                raise ValueError(f"{source}: {error}; no {error.table} statement gives it") from error
            self.tokens.fail(str(error), int(position))

    @contextmanager
    def _blaming(self, position: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.tokens.fail(str(error), position)
