"""Turning the marks of `tracing.repeat` into ONNX loops."""

from collections.abc import Iterable, Iterator, Sequence

from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper

from ..tracing import MARKS


def close_loops(graph: GraphProto) -> None:
    """A loop's body is what depends on its first mark and leads to its second. All else is done once, outside."""
    nodes = list(graph.node)
    # An inner loop is left before the outer one is.
    for number, leave in enumerate([node for node in nodes if _is_mark(node, "Leave")]):
        (enter,) = (node for node in nodes if _is_mark(node, "Enter") and _number(node) == _number(leave))
        nodes = _with_loop(nodes, enter, leave, f"loop{number}")
    graph.ClearField("node")
    graph.node.extend(nodes)


def _names_read(node: NodeProto) -> Iterator[str]:
    """A node's inputs, and all that its subgraphs read."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _names_read(inner)


def _with_loop(nodes: list[NodeProto], enter: NodeProto, leave: NodeProto, name: str) -> list[NodeProto]:
    body = _depending_on(enter.output, nodes[: _place(leave, nodes)])
    inside = {id(node) for node in (*body, enter)}
    outside = [node for node in nodes if id(node) not in inside]
    condition, *results = leave.input
    carried = [place for place, result in enumerate(results) if result != enter.output[place]]
    # What the body leaves as it was need not be copied at every turn.
    unchanged = {
        mark.output[place]: enter.input[1 + place]
        for mark in (enter, leave)
        for place in set(range(len(results))) - set(carried)
    }
    types = [_types(enter)[place] for place in carried]
    returned = [condition, *(results[place] for place in carried)]
    outputs = [f"{name}.next{place}" for place in range(len(returned))]
    body += [helper.make_node("Identity", [old], [new]) for old, new in zip(returned, outputs, strict=True)]
    inputs = [
        helper.make_tensor_value_info(f"{name}.turn", TensorProto.INT64, []),
        helper.make_tensor_value_info(f"{name}.goes_on", TensorProto.BOOL, []),
        *_values([enter.output[place] for place in carried], types),
    ]
    loop = helper.make_node(
        "Loop",
        ["", enter.input[0], *(enter.input[1 + place] for place in carried)],
        [leave.output[place] for place in carried],
        body=helper.make_graph(body, name, inputs, _values(outputs, [TensorProto.BOOL, *types])),
    )
    outside[_place(leave, outside)] = loop
    rename_inputs(outside, unchanged)
    return outside


def _depending_on(names: Iterable[str], nodes: Sequence[NodeProto]) -> list[NodeProto]:
    known = set(names)
    found = []
    for node in nodes:
        if not known.isdisjoint(_names_read(node)):
            known.update(node.output)
            found.append(node)
    return found


def rename_inputs(nodes: Iterable[NodeProto], new_names: dict[str, str]) -> None:
    """In the nodes' subgraphs too."""
    for node in nodes:
        for place, name in enumerate(node.input):
            node.input[place] = new_names.get(name, name)
        for attribute in node.attribute:
            rename_inputs(attribute.g.node, new_names)


def _values(names: Sequence[str], types: Sequence[int]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(name, kind, None) for name, kind in zip(names, types, strict=True)]


def _place(node: NodeProto, nodes: Sequence[NodeProto]) -> int:
    return next(place for place, other in enumerate(nodes) if other is node)


def _is_mark(node: NodeProto, kind: str) -> bool:
    return node.domain == MARKS and node.op_type == kind


def _number(mark: NodeProto) -> int:
    return helper.get_node_attr_value(mark, "loop")


def _types(mark: NodeProto) -> list[int]:
    return helper.get_node_attr_value(mark, "types")
