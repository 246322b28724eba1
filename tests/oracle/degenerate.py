"""Detects, in a main graph, the four kinds of run that onnxruntime allows and the promise leaves out."""

import numpy as np
import onnx

_POOLS = {"MaxPool", "AveragePool", "LpPool", "QLinearAveragePool", "NhwcMaxPool"}


def reads(node):
    """The names that a node uses, those in its subgraphs included."""
    names = set(node.input)
    for attribute in node.attribute:
        if attribute.HasField("g"):
            names.update(*map(reads, attribute.g.node), (output.name for output in attribute.g.output))
    return names - {""}


def writes(node):
    """The names that a node defines, those in its subgraphs included."""
    names = set(node.output)
    for attribute in node.attribute:
        if attribute.HasField("g"):
            names.update(*map(writes, attribute.g.node))
    return names


def _attributes(node):
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def _window_too_large(node, shape):
    given = _attributes(node)
    if given.get("auto_pad", b"").startswith(b"SAME"):
        return False
    kernel = np.array(given["kernel_shape"])
    channels_last = given.get("channels_last") or node.op_type == "NhwcMaxPool"
    padded = np.array(shape[1:-1] if channels_last else shape[2:])
    if given.get("auto_pad") != b"VALID":
        padded += np.reshape(given.get("pads", [0, 0]), (2, -1)).sum(0)
    return bool(np.any((kernel - 1) * given.get("dilations", 1) + 1 > padded))


def _operands_disagree(shapes, axis):
    return len({tuple(np.delete(shape, axis)) for shape in shapes}) > 1


def outside_promise(graph, values):
    """The names that depend on a degenerate node, given the run's inputs and computed values."""
    stored = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    varying = {value.name for value in graph.input}
    pieces = {}
    excused = set()

    def shape(name):
        found = values[name].shape if name in values else stored[name]
        return found() if callable(found) else found

    def is_computed(name):
        """For each entry of a list."""
        if name in pieces:
            return np.concatenate([is_computed(piece) for piece in pieces[name]])
        return np.full(np.prod(shape(name), dtype=int), name in varying)

    def zero_is_no_size(reshape):
        if len(reshape.input) < 2 or reshape.input[1] not in varying or reshape.input[1] not in values:
            return False
        target = values[reshape.input[1]]
        zeros = is_computed(reshape.input[1]) & (target == 0)
        # Beside a -1 it decides what that stands for, which with allowzero the standard forbids.
        return bool(np.any(zeros & ((-1 in target) | (np.array(shape(reshape.output[0])) != 0))))

    for node in graph.node:
        used, kind = reads(node), node.op_type
        if used & varying:
            varying.update(node.output)
        if kind == "Concat":
            pieces[node.output[0]] = node.input
        if (
            used & excused
            or (kind in _POOLS and _window_too_large(node, shape(node.input[0])))
            or (kind == "Concat" and _operands_disagree(map(shape, node.input), _attributes(node)["axis"]))
            or (kind == "Reshape" and zero_is_no_size(node))
        ):
            excused.update(writes(node))
        elif kind == "Loop":
            excused.update(n for n in node.output[len(node.input) - 2 :] if n and shape(n)[:1] == (0,))
        elif kind == "ConcatFromSequence":
            items, given = [item.shape for item in values[node.input[0]]], _attributes(node)
            if len(set(items)) > 1 if given.get("new_axis") else _operands_disagree(items, given["axis"]):
                excused.update(node.output)
    return excused
