"""Layers that compute with the safety classifier's matrices as they are stored: in int8, with a scale for each row."""

from collections.abc import Mapping
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor, nn

from ..runtime.graph import INT8_LEVELS

LEAST_RANGE = 1e-6


class Int8Linear(nn.Module):
    """Each token's inputs are rounded on a scale of their own, so its outputs do not depend on its batch."""

    def __init__(self, weight: Tensor, scales: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight: Tensor = nn.Buffer(weight)
        self.scales: Tensor = nn.Buffer(scales)
        self.bias: Tensor = nn.Buffer(bias)
        self.input_size = weight.shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight.t()
        scales = self.scales[:, 0]
        least = inputs.amin(-1, keepdim=True)
        step = (inputs.amax(-1, keepdim=True) - least + LEAST_RANGE) * (1 / INT8_LEVELS)
        products = _Product.apply(_Rounded.apply((inputs - least) / step), weight, scales)
        row_sums = _RowSums.apply(torch.ones(1, self.input_size, dtype=torch.uint8), weight) * scales
        return products * step + least * row_sums + self.bias


class Int8Embedding(nn.Module):
    """Widens only the rows that are looked up."""

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        super().__init__()
        self.weight: Tensor = nn.Buffer(weight)
        self.scales: Tensor = nn.Buffer(scales)

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float() * self.scales[ids]


class _Rounded(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, levels: Tensor) -> Tensor:
        return levels.round().to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, levels: Any) -> Any:
        return graph.op("QuantizeLinear", levels, _one(graph))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, levels: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        return levels.float() @ weight.float() * scales

    @staticmethod
    def symbolic(graph: Any, levels: Any, weight: Any, scales: Any) -> Any:
        product = graph.op("com.microsoft::MatMulIntegerToFloat", levels, weight, _one(graph), scales)
        return product.setType(scales.type().with_sizes([None] * levels.type().dim()))


class _RowSums(torch.autograd.Function):
    """As a standard product, which ONNX Runtime computes once, at loading, and without widening the matrix."""

    @staticmethod
    def forward(context: Any, ones: Tensor, weight: Tensor) -> Tensor:
        return ones.float() @ weight.float()

    @staticmethod
    def symbolic(graph: Any, ones: Any, weight: Any) -> Any:
        return graph.op("Cast", graph.op("MatMulInteger", ones, weight), to_i=TensorProto.FLOAT)


def _one(graph: Any) -> Any:
    return graph.op("Constant", value_t=torch.tensor(1.0))


def use_stored_matrices(module: nn.Module, stored: Mapping[str, Tensor]) -> None:
    """Replace a module's embeddings and linear layers."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Embedding | nn.Linear):
            matrix = stored[f"{name}.weight"], stored[f"{name}.weight.scales"]
            is_linear = isinstance(layer, nn.Linear)
            module.set_submodule(
                name, Int8Linear(*matrix, stored[f"{name}.bias"]) if is_linear else Int8Embedding(*matrix)
            )
