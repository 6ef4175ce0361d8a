"""Making a trace small, so that it loads quickly and without warnings."""

from collections.abc import Sequence

from onnx import ModelProto, NodeProto, helper, shape_inference

from .loops import rename_inputs


def tidy(model: ModelProto) -> None:
    """Do once what the trace does many times, drop casts that change nothing, and shorten all inner names."""
    graph = model.graph
    inferred = shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*inferred.input, *inferred.value_info)}
    public = {value.name for value in graph.output}
    new_names: dict[str, str] = {}
    first_outputs: dict[bytes, Sequence[str]] = {}
    nodes: list[NodeProto] = []
    for node in graph.node:
        outputs = list(node.output)
        is_public = not public.isdisjoint(outputs)
        is_idle = node.op_type == "Cast" and types.get(node.input[0]) == helper.get_node_attr_value(node, "to")
        rename_inputs([node], new_names)
        if is_idle and not is_public:
            new_names[outputs[0]] = node.input[0]
            continue
        node.ClearField("name")
        node.ClearField("output")
        key = node.SerializeToString()
        if key not in first_outputs or is_public:
            node.output.extend(name if name in public else f"v{len(nodes)}.{at}" for at, name in enumerate(outputs))
            first_outputs[key] = list(node.output)
            nodes.append(node)
        new_names.update(zip(outputs, first_outputs[key], strict=True))
    graph.ClearField("value_info")
    graph.ClearField("node")
    graph.node.extend(nodes)
