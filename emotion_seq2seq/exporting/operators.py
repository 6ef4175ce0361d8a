"""What torch's exporter has no ONNX for."""

from typing import Any

import torch

OPSET = 18


def register_operators() -> None:
    """Teach the exporter `searchsorted`."""
    torch.onnx.register_custom_op_symbolic("aten::searchsorted", _searchsorted, OPSET)


def _searchsorted(graph: Any, table: Any, keys: Any, *defaults: Any) -> Any:
    """A binary search, unrolled: how many of the table's entries are under each key."""

    def constant(value: int) -> Any:
        return graph.op("Constant", value_t=torch.tensor(value))

    (size,) = table.type().sizes()
    below = graph.op("ConstantOfShape", graph.op("Shape", keys), value_t=torch.tensor([-1]))
    for power in reversed(range(size.bit_length())):
        tried = graph.op("Min", graph.op("Add", below, constant(2**power)), constant(size - 1))
        below = graph.op("Where", graph.op("Less", graph.op("Gather", table, tried), keys), tried, below)
    return graph.op("Add", below, constant(1))
