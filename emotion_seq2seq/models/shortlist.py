"""A large output layer in int8 on ONNX Runtime, which picks the few words that are then scored in float32."""

from importlib import import_module
from importlib.util import find_spec
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.graph import INT8_LEVELS, open_graph

SIZE = 16
LEAST_WEIGHTS = 4_000_000
MIDDLE = INT8_LEVELS // 2

# Not on the layers themselves, which must stay fit to be copied and saved.
_shortlists: WeakKeyDictionary[nn.Linear, "Shortlist"] = WeakKeyDictionary()


def signature(tensor: Tensor) -> tuple[int, bytes]:
    """Changes with a tensor on the CPU, and is far quicker to read than all of it.

    Fused optimisers and writes to `.data` leave a version as it was, so it also has a number from each row.
    """
    version = 0 if tensor.is_inference() else tensor._version
    return version, tensor.detach().numpy().reshape(len(tensor), -1)[:, 0].tobytes()


def shortlist_of(layer: nn.Linear) -> "Shortlist | None":
    """The layer's current shortlist, if it is worth one. A published model may have no ONNX Runtime."""
    weight = layer.weight
    is_plain = weight.is_cpu and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not is_plain or weight.numel() < LEAST_WEIGHTS or not (find_spec("onnx") and find_spec("onnxruntime")):
        return None
    if layer not in _shortlists or _shortlists[layer].signature != signature(weight):
        _shortlists[layer] = Shortlist(weight.detach())
    return _shortlists[layer]


class Shortlist:
    """Inputs must lie between -1 and 1. Their scale is then fixed, so a row's logits do not depend on its batch."""

    def __init__(self, weight: Tensor) -> None:
        self.signature = signature(weight)
        self.product = open_graph(_product_graph(weight), torch.get_num_threads())

    def logits(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        levels = (rows * MIDDLE + MIDDLE).round().to(torch.uint8)
        logits = torch.from_numpy(self.product(levels=levels.numpy(), bias=bias.detach().numpy())["logits"])
        best = logits.topk(SIZE, sorted=False).indices
        exact = (nn.functional.embedding(best, weight) * rows[:, None]).sum(-1) + bias[best]
        return logits.scatter_(1, best, exact).unflatten(0, inputs.shape[:-1])


def _product_graph(weight: Tensor) -> bytes:
    onnx = import_module("onnx")  # transformers would refuse a published model whose plain imports are missing
    helper = onnx.helper
    steps = weight.abs().amax(1).clamp(min=1e-12) / 127
    constants = {
        "weight": (weight / steps[:, None]).round().to(torch.int8).T.numpy(),
        "level_step": np.array(1 / MIDDLE, np.float32),
        "weight_steps": steps.numpy(),
        "middle": np.array(MIDDLE, np.uint8),
    }
    node = helper.make_node(
        "MatMulIntegerToFloat", ["levels", *constants, "", "bias"], ["logits"], domain="com.microsoft"
    )
    levels = helper.make_tensor_value_info("levels", onnx.TensorProto.UINT8, None)
    bias = helper.make_tensor_value_info("bias", onnx.TensorProto.FLOAT, None)
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, None)
    initializers = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node], "shortlist", [levels, bias], [logits], initializers)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
