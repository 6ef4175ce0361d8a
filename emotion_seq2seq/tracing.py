"""Control flow that torch runs as written, and that an ONNX export keeps.

A trace records one pass through the code. Here it also records marks around a loop's body, which
`exporting/loops.py` turns into an ONNX `Loop`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

MARKS = "emotion_seq2seq"  # the marks' operator domain
_loop_numbers = count()
_wants_marks = ContextVar("wants_marks", default=False)


@contextmanager
def exporting() -> Iterator[None]:
    """Around a trace that is to have marks. Anyone else's has none."""
    token = _wants_marks.set(True)
    try:
        yield
    finally:
        _wants_marks.reset(token)


def is_exporting() -> bool:
    """Whether the code is being exported, and so may take no shortcut that depends on its input."""
    return torch.jit.is_tracing() and _wants_marks.get()


def has_rows(tensor: Tensor) -> Tensor:
    """`len(tensor) > 0`, which a trace would take for a constant."""
    answer: Any = tensor.shape[0] > 0
    return answer if is_exporting() else torch.tensor(answer)


def repeat(step: Callable[[], None], goes_on: Callable[[], Tensor], *holders: object) -> None:
    """`while goes_on(): step()`, where all that `step` changes is tensors that are attributes of `holders`.

    It must replace them, and not write into them.
    """
    if not is_exporting():
        while goes_on():
            step()
        return
    places = [(vars(one), name) for one in holders for name, value in vars(one).items() if isinstance(value, Tensor)]

    def mark(kind: str) -> None:
        tensors = [attributes[name] for attributes, name in places]
        marked = _Mark.apply(kind, number, goes_on(), *tensors)
        for (attributes, name), tensor in zip(places, marked, strict=True):
            attributes[name] = tensor

    number = next(_loop_numbers)
    mark("Enter")
    step()
    mark("Leave")


def changed_if(condition: Tensor, change: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    """`change(tensor) if condition else tensor`. An export skips only the work that depends on `tensor`."""
    state = SimpleNamespace(tensor=tensor, is_due=condition)

    def step() -> None:
        state.tensor = change(state.tensor)
        state.is_due = ~state.is_due

    repeat(step, lambda: state.is_due, state)
    return state.tensor


class _Mark(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kind: str, number: int, goes_on: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor.clone() for tensor in tensors)

    @staticmethod
    def symbolic(graph: Any, kind: str, number: int, goes_on: Any, *values: Any) -> Any:
        types = [torch.onnx.JitScalarType.from_value(value).onnx_type().value for value in values]
        marked = graph.op(f"{MARKS}::{kind}", goes_on, *values, loop_i=number, types_i=types, outputs=len(values))
        for new, old in zip(marked, values, strict=True):
            # The example's sizes must not become constants of the graph.
            new.setType(old.type().with_sizes([None] * old.type().dim()))
        return marked
