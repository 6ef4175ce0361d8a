"""Graphs that hold no weights: their external data point into a safetensors file."""

import json
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

from onnx import ModelProto, TensorProto, helper

HEADER_SIZE_BYTES = 8
ELEMENT_TYPES = {
    "F32": TensorProto.FLOAT,
    "F16": TensorProto.FLOAT16,
    "BF16": TensorProto.BFLOAT16,
    "F64": TensorProto.DOUBLE,
    "I32": TensorProto.INT32,
    "I8": TensorProto.INT8,
    "U8": TensorProto.UINT8,
}


def stored_tensors(path: Path) -> dict[str, TensorProto]:
    """A reference to each tensor of the file, for a graph in the same folder."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(HEADER_SIZE_BYTES), "little")
        header = json.loads(file.read(header_size))
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=ELEMENT_TYPES[entry["dtype"]], dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": path.name, "offset": HEADER_SIZE_BYTES + header_size + start, "length": end - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        tensors[name] = tensor
    return tensors


def with_weights(traced: ModelProto, prefix: str, stored: Mapping[str, TensorProto]) -> ModelProto:
    """A copy whose inputs under that prefix are those tensors, widened where they are stored in half precision."""
    model = deepcopy(traced)
    graph = model.graph
    casts = []
    for value in [value for value in graph.input if value.name.startswith(prefix)]:
        graph.input.remove(value)
        tensor = deepcopy(stored[value.name.removeprefix(prefix)])
        wanted = value.type.tensor_type.elem_type
        if tensor.data_type == wanted:
            tensor.name = value.name
        else:
            casts.append(helper.make_node("Cast", [tensor.name], [value.name], to=wanted))
        graph.initializer.append(tensor)
    nodes = [*casts, *graph.node]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model
