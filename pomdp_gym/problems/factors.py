"""Conditional probability tables, and the joint distribution that a network of them defines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import ArrayLike

from ..checks import distributions


@dataclass(frozen=True, eq=False)
class Factor:
    """A variable's distribution: `table` has an axis for each parent, in order, and a last one for the variable."""

    parents: Sequence[str]
    table: ArrayLike


class Network:
    """Validated factors over the variables in `given` and each other; `sizes` has every variable's."""

    def __init__(self, factors: Mapping[str, Factor], given: Sequence[str], sizes: Mapping[str, int]) -> None:
        self.parents = {name: tuple(factor.parents) for name, factor in factors.items()}
        allowed = [*given, *factors]
        for name, parents in self.parents.items():
            unknown = [parent for parent in parents if parent not in allowed]
            if unknown:
                raise ValueError(f"{name} cannot have the parent {unknown[0]!r}; choose from {', '.join(allowed)}")
        try:
            order = [name for name in TopologicalSorter(self.parents).static_order() if name in factors]
        except CycleError as error:
            raise ValueError(f"the factors' parents form a cycle: {', '.join(error.args[1])}") from error
        self.tables = {name: self._validated(name, factors[name].table, sizes) for name in order}

    def _validated(self, name: str, table: ArrayLike, sizes: Mapping[str, int]) -> np.ndarray:
        axes = (*self.parents[name], name)
        shape = tuple(sizes[axis] for axis in axes)
        if np.shape(table) != shape:
            raise ValueError(
                f"the table of {name} must have the shape {shape} ({', '.join(axes)}), not {np.shape(table)}"
            )

        def describe(row: int) -> str:
            return f"the row {[int(index) for index in np.unravel_index(row, shape[:-1])]} of {name}"

        return distributions(np.reshape(table, (-1, shape[-1])), name, describe).reshape(shape)

    def sample(self, given: Mapping[str, ArrayLike], uniforms: Iterator[ArrayLike]) -> dict[str, np.ndarray]:
        """One outcome for each row of `given`, with a uniform number for each row and factor."""
        values = {name: np.asarray(value, np.int64) for name, value in given.items()}
        for name, table in self.tables.items():
            bounds = table[tuple(values[parent] for parent in self.parents[name])].cumsum(-1)
            values[name] = (np.asarray(next(uniforms))[..., None] >= bounds[..., :-1]).sum(-1)
        return values

    def expand(self, given: Mapping[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """Every possible outcome of each row of `given`: that row, all variables' values, and the probability."""
        values = dict(given)
        origins = np.arange(len(next(iter(values.values()))))
        probabilities = np.ones(len(origins))
        for name, table in self.tables.items():
            rows = table[tuple(values[parent] for parent in self.parents[name])]
            rows = np.broadcast_to(rows, (len(origins), table.shape[-1]))
            kept, outcomes = np.nonzero(rows)
            origins = origins[kept]
            probabilities = probabilities[kept] * rows[kept, outcomes]
            values = {variable: column[kept] for variable, column in values.items()} | {name: outcomes}
        return origins, values, probabilities
