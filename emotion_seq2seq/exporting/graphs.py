"""Tracing a torch module into an ONNX graph."""

import io
import json
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import onnx
import torch
from onnx import GraphProto, ModelProto, helper, numpy_helper
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..tracing import MARKS, exporting
from .loops import close_loops
from .operators import OPSET, register_operators
from .tidying import tidy


def trace(module: nn.Module, example: Mapping[str, Tensor], outputs: Sequence[str]) -> ModelProto:
    """The graph of `module(*example.values())`, in which every size is free. The weights are further inputs.

    This is the exporter that traces. The other one takes many seconds, and proves things about each size.
    """
    register_operators()
    axes = {name: {axis: f"{name}_{axis}" for axis in range(tensor.ndim)} for name, tensor in example.items()}
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad(), exporting():
        warnings.simplefilter("ignore")  # of its own age, and of every constant
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamic_axes=axes,
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # or weights that happen to be equal become one
            do_constant_folding=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _keep_unused_inputs(model.graph, example)
    tidy(model)
    close_loops(model.graph)
    for opset in [opset for opset in model.opset_import if opset.domain == MARKS]:
        model.opset_import.remove(opset)
    for output in model.graph.output:
        for axis, size in enumerate(output.type.tensor_type.shape.dim):
            size.dim_param = f"{output.name}_{axis}"
    return model


def untrained(model_class: type[PreTrainedModel], config_json: str) -> Any:
    """A graph holds no weights, so any model of the same configuration gives the same one."""
    with torch.random.fork_rng([]):
        return model_class(model_class.config_class.from_dict(json.loads(config_json)))


def with_constants(model: ModelProto, values: Mapping[str, Tensor]) -> ModelProto:
    """A copy in which those inputs are fixed. onnxruntime-web knows no inputs that may be left out."""
    fixed = deepcopy(model)
    for value in [value for value in fixed.graph.input if value.name in values]:
        fixed.graph.input.remove(value)
    fixed.graph.initializer.extend(numpy_helper.from_array(value.numpy(), name) for name, value in values.items())
    return fixed


def _keep_unused_inputs(graph: GraphProto, example: Mapping[str, Tensor]) -> None:
    """Callers need not know which inputs a model ignores."""
    known = {value.name for value in graph.input}
    for name, tensor in example.items():
        if name not in known:
            kind = helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)
            graph.input.append(helper.make_tensor_value_info(name, kind, [None] * tensor.ndim))
