"""Makes a model tell the shapes inside its branches, bodies and functions, in every trip and call.

Each graph gets one more output, a list of integers, and takes in those of the graphs inside it. In a list,
a value's dims come before a negative number that stands for the value.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableSequence
from typing import NamedTuple

import numpy as np
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

_Function = tuple[str, str, str]
_BLANK = -1
# All trips of a Scan must give lists of one length, so they are filled up or cut to this.
_SCAN_ROW = 2048
_NESTING = ("If", "Loop", "Scan", "SequenceMap")


class _Mark(NamedTuple):
    owner: _Function | None  # None outside functions
    path: str  # from the owner on
    subject: str | _Function  # a value, or a function that is called next


def _list(name: str, length: int | None = None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.INT64, [length])


def _insert(names: MutableSequence[str], index: int, name: str) -> None:
    names.extend([""] * (index - len(names)))
    names.insert(index, name)


class Trace:
    """Changes `model` in place. `tensors` has the names to watch, by the path of their graph."""

    def __init__(self, model: ModelProto, tensors: Mapping[str, Collection[str]]) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)
        self._marks: list[_Mark] = []
        self._names = (f"onnx_light.trace.{number}" for number in itertools.count())
        self._watched: dict[tuple[_Function | None, str], set[str]] = {}
        self._watch(model.graph, None, "", "", tensors)
        self._places = {key: len(function.output) for key, function in self._functions.items()}
        for key, function in self._functions.items():
            function.output.append(self._record(function, key, ""))
            if all(opset.domain not in ("", "ai.onnx") for opset in function.opset_import):
                function.opset_import.add(version=self._opset)
        self.output = self._record(model.graph, None, "")
        model.graph.output.append(_list(self.output))

    def read(self, output: Iterable[int]) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """Yields the path, the name and the shape of each value, each time that it was computed."""
        calls: dict[_Function | None, str] = {None: ""}
        dims: list[int] = []
        for number in map(int, output):
            if number >= 0:
                dims.append(number)
                continue
            if number != _BLANK:
                owner, path, subject = self._marks[_BLANK - 1 - number]
                if isinstance(subject, str):
                    yield calls[owner] + path, subject, tuple(dims)
                else:
                    calls[subject] = calls[owner] + path
            dims = []

    def _inner(self, node: NodeProto, index: int) -> Iterator[tuple[str, GraphProto]]:
        if node.op_type in _NESTING and all(not given.ref_attr_name for given in node.attribute):
            yield from ((f"/{node.op_type}{index}.{a.name}", a.g) for a in node.attribute if a.HasField("g"))

    def _watch(
        self,
        graph: GraphProto | FunctionProto,
        owner: _Function | None,
        path: str,
        whole_path: str,
        tensors: Mapping[str, Collection[str]],
    ) -> None:
        """A function can be asked only for what is a tensor in all of its calls."""
        names = set(tensors.get(whole_path, ()))
        self._watched[owner, path] = self._watched.get((owner, path), names) & names
        for index, node in enumerate(graph.node):
            if (key := (node.domain, node.op_type, node.overload)) in self._functions:
                self._watch(self._functions[key], key, "", f"{whole_path}/{node.op_type}{index}", tensors)
            for step, body in self._inner(node, index):
                self._watch(body, owner, path + step, whole_path + step, tensors)

    def _add(
        self, graph: GraphProto | FunctionProto, op_type: str, *inputs: str, **attributes: object
    ) -> str:
        name = next(self._names)
        graph.node.append(helper.make_node(op_type, inputs, [name], **attributes))  # type: ignore[arg-type]
        return name

    def _constant(self, graph: GraphProto | FunctionProto, numbers: Iterable[int]) -> str:
        array = np.fromiter(numbers, np.int64)
        return self._add(
            graph, "Constant", value=helper.make_tensor("", TensorProto.INT64, array.shape, array)
        )

    def _mark(self, graph: GraphProto | FunctionProto, mark: _Mark) -> str:
        self._marks.append(mark)
        return self._constant(graph, [_BLANK - len(self._marks)])

    def _record(self, graph: GraphProto | FunctionProto, owner: _Function | None, path: str) -> str:
        """Returns the name of the graph's list."""
        nodes = list(graph.node)
        blank = self._constant(graph, [_BLANK])
        graph.node.insert(0, graph.node.pop())  # a Loop starts from it
        parts = [blank]
        for name in sorted(self._watched.get((owner, path), ())):
            parts += self._add(graph, "Shape", name), self._mark(graph, _Mark(owner, path, name))
        for index, node in enumerate(nodes):
            if (key := (node.domain, node.op_type, node.overload)) in self._functions:
                parts += (
                    self._mark(graph, _Mark(owner, f"{path}/{node.op_type}{index}", key)),
                    next(self._names),
                )
                _insert(node.output, self._places[key], parts[-1])
            elif bodies := [(g, self._record(g, owner, path + step)) for step, g in self._inner(node, index)]:
                parts.append(self._take_in(graph, node, bodies, blank))
        return self._add(graph, "Concat", *parts, axis=0)

    def _take_in(
        self,
        graph: GraphProto | FunctionProto,
        node: NodeProto,
        bodies: list[tuple[GraphProto, str]],
        blank: str,
    ) -> str:
        """Passes the lists of a node's subgraphs out, and returns their name outside."""
        (body, inner), outer = bodies[0], next(self._names)
        place = len(body.output)
        if node.op_type == "Loop":
            node.input.extend([""] * (2 - len(node.input)))
            place, earlier = len(node.input) - 2, next(self._names)
            node.input.append(blank)
            body.input.insert(place + 2, _list(earlier))
            body.output.insert(place + 1, _list(self._add(body, "Concat", earlier, inner, axis=0)))
        elif node.op_type == "Scan":
            filled = self._add(body, "Concat", inner, self._constant(body, [_BLANK] * _SCAN_ROW), axis=0)
            row = self._add(body, "Gather", filled, self._constant(body, range(_SCAN_ROW)))
            body.output.append(_list(row, _SCAN_ROW))
            for given in node.attribute:
                if given.name.startswith("scan_output_"):
                    given.ints.append(0)
        else:
            for branch, own in bodies:
                # Before opset 11, branches may give different lengths only if onnx cannot tell.
                if self._opset in (9, 10):
                    own = self._add(branch, "Compress", own, self._add(branch, "Equal", own, own))
                branch.output.append(_list(own))
        _insert(node.output, place, outer)
        if node.op_type == "SequenceMap":
            return self._add(
                graph, "ConcatFromSequence", self._add(graph, "SequenceInsert", outer, blank), axis=0
            )
        return self._add(graph, "Reshape", outer, blank) if node.op_type == "Scan" else outer
