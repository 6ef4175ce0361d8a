"""The two kinds of chance in the user model. Each draws from one uniform number, or from an array of them."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# A Python number for one dialogue, or an array for a batch.
Numbers = Any


def stray(values: Numbers, uniforms: Numbers, errors: Numbers, size: int) -> Numbers:
    """The same one of `size` values or, with probability `errors`, any other."""
    others = size - 1
    if type(uniforms) is float:
        return (values + 1 + int(uniforms / (errors / others)) % others) % size if uniforms < errors else values
    wrong = np.flatnonzero(uniforms < errors)
    each = (errors[wrong] if np.ndim(errors) else errors) / others
    values = values.copy()
    values[wrong] = (values[wrong] + 1 + (uniforms[wrong] / each).astype(np.int64) % others) % size
    return values


@dataclass(frozen=True)
class NoisyCopy:
    """The distribution that `stray` draws from, in forms that do not need its whole table."""

    size: int
    error: float

    @property
    def stray(self) -> float:
        """The chance of one particular other value."""
        return self.error / (self.size - 1)

    @property
    def surplus(self) -> float:
        """How much likelier the same value is than that."""
        return 1 - self.error - self.stray

    @cached_property
    def table(self) -> np.ndarray:
        """[value, copy]."""
        return np.where(np.eye(self.size, dtype=bool), 1 - self.error, self.stray)

    def spread(self, chances: np.ndarray) -> np.ndarray:
        """`chances @ table`, in time linear in `size`."""
        return self.surplus * chances + self.stray * chances.sum(-1, keepdims=True) if self.error else chances


class Table:
    """A small distribution in each row. As in `stray`, the lowest uniform numbers give the outcome after the row's."""

    def __init__(self, table: np.ndarray) -> None:
        self.table = table
        self._size = table.shape[1]
        order = (np.arange(len(table))[:, None] + 1 + np.arange(self._size)) % self._size
        self._bounds = np.take_along_axis(table, order, 1).cumsum(1)[:, :-1]
        self._lists = self._bounds.tolist()

    def draw(self, rows: Numbers, uniforms: Numbers) -> Numbers:
        """An outcome of each of those rows."""
        if type(uniforms) is float:
            return (rows + 1 + bisect_right(self._lists[rows], uniforms)) % self._size
        return (rows + 1 + sum(uniforms >= bound.take(rows) for bound in self._bounds.T)) % self._size
