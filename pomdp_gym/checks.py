"""Checks on probabilities, indices and sizes, each raising an error that names the cause."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil
from scipy import sparse

SUM_TOLERANCE = 0.001
# A row this near one is left alone, so that normalising twice changes no bit.
_ROUNDING = 1e-12


class RowError(ValueError):
    """A row of `table` is no distribution; a file reader finds the line from `row`."""

    def __init__(self, message: str, table: str = "", row: int = 0) -> None:
        super().__init__(message)
        self.table = table
        self.row = row


def distributions(rows: Any, table: str, describe: Callable[[int], str]) -> Any:
    """A copy of a dense or CSR matrix with each row scaled to sum to one."""
    rows = rows.astype(float)
    is_sparse = sparse.issparse(rows)
    values = rows.data if is_sparse else rows.ravel()
    wrong = np.flatnonzero(~((values >= 0) & (values <= 1 + SUM_TOLERANCE)))
    if len(wrong):
        row = int(rows.indptr.searchsorted(wrong[0], "right") - 1 if is_sparse else wrong[0] // rows.shape[1])
        raise RowError(f"{describe(row)} has the probability {values[wrong[0]]:g}, outside 0 to 1", table, row)
    sums = rows.sum(1)
    wrong = np.flatnonzero(abs(sums - 1) > SUM_TOLERANCE + _ROUNDING)
    if len(wrong):
        raise RowError(f"{describe(wrong[0])} sums to {sums[wrong[0]]:g}, not 1", table, int(wrong[0]))
    sums[abs(sums - 1) <= _ROUNDING] = 1
    if is_sparse:
        rows.data /= np.repeat(sums, np.diff(rows.indptr))
        return rows
    return rows / sums[:, None]


def probability(name: str, value: object) -> float:
    """`value` as a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a probability from 0 to 1, not {value!r}")
    return float(value)


def whole_number(name: str, value: object, least: int) -> int:
    """`value` as an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive(**settings: float | None) -> None:
    """Refuse any setting that is given and not above zero."""
    for name, setting in settings.items():
        if setting is not None and not setting > 0:
            raise ValueError(f"{name} must be above zero, not {setting}")


def discount_factor(value: object, horizon: int | None = None) -> float:
    """`value` as a discount, which may be 1 only with a horizon."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"the discount must be at least 0 and below 1, or 1 with a horizon; got {value!r}")
    if value == 1 and horizon is None:
        raise ValueError(
            "the discount must be at least 0 and below 1, so that returns are finite, unless there is a horizon: "
            "give --horizon N or --discount X (in Python, horizon= or discount=)"
        )
    return float(value)


def index(kind: str, value: Any, count: int) -> int:
    """`value` as one integer from 0 to `count` - 1."""
    if type(value) in (int, np.int64) and 0 <= int(value) < count:
        return int(value)
    array = indices(kind, value, count)
    if array.size != 1:
        raise ValueError(f"invalid {kind} {value!r}: expected one integer from 0 to {count - 1}")
    return array.item()


def named_index(kind: str, given: Any, names: Sequence[str | int]) -> int:
    """The place in `names` of what is given as a number or as a name."""
    if isinstance(given, int | np.integer) and 0 <= given < len(names):
        return int(given)
    if isinstance(given, str) and given.strip().lower() in names:
        return names.index(given.strip().lower())
    raise ValueError(f"unknown {kind} {given!r}; give a number under {len(names)} or a name such as {names[1]}")


def indices(kind: str, values: Any, count: int) -> np.ndarray:
    """`values` as integers from 0 to `count` - 1."""
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        raise ValueError(f"invalid {kind} {values!r}: expected integers from 0 to {count - 1}")
    if array.size and array.astype(np.int64, copy=False).view(np.uint64).max() >= count:  # a negative one is huge
        wrong = array[(array < 0) | (array >= count)][0]
        raise ValueError(f"invalid {kind} {wrong}: expected an integer from 0 to {count - 1}")
    return array.astype(np.int64, copy=False)


def require_memory(size: float, what: str) -> None:
    """Refuse, before any allocation, what would take over half the machine's memory; `size` is in bytes."""
    limit = psutil.virtual_memory().total / 2
    if size > limit:
        raise ValueError(
            f"{what} would need about {size / 1e9:,.0f} GB of memory; the limit is {limit / 1e9:,.0f} GB, "
            "half of this machine's"
        )
