"""Runs a model in onnxruntime and records the type and shape of every value of its main graph."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime

from .degenerate import outside_promise

UNNAMED_SIZE = 2
_NOT_IN_NUMPY = re.compile(r"tensor\((bfloat16|float[468]e\w+|u?int[24])\)")


class RunError(Exception):
    """onnxruntime refuses the model, or these inputs."""


class Tensor(NamedTuple):
    dtype: int
    shape: tuple[int, ...]


@dataclass
class Run:
    """A value is a Tensor, a list for a sequence, a dict for a map, or None for an empty optional."""

    sizes: dict[str, int]
    values: dict[str, object]
    excused: set[str] = field(default_factory=set)  # what depends on a degenerate node


def describe(value):
    """What a Run keeps of a computed value."""
    if isinstance(value, list):
        return [describe(item) for item in value]
    if isinstance(value, onnxruntime.OrtValue):
        return Tensor(value.element_type(), tuple(value.shape()))
    if isinstance(value, onnx.TensorProto):
        return Tensor(value.data_type, tuple(value.dims))
    if isinstance(value, np.ndarray | np.generic):
        return Tensor(onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
    return value


def subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _strip(graph):
    del graph.value_info[:]
    for output in graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for subgraph in subgraphs(node):
            _strip(subgraph)


def strip_annotations(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy without value_info and without the shapes of outputs."""
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    _strip(bare.graph)
    for function in bare.functions:
        del function.value_info[:]
    return bare


def input_symbols(model):
    dims = (dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim)
    return list(dict.fromkeys(dim.dim_param for dim in dims if dim.dim_param not in ("", "?", "-1")))


def _invent(dtype, shape, random):
    """Indices are 0, so that they are valid; other data has zeros and repeats, so that counts vary."""
    if dtype in (np.int32, np.int64):
        return np.zeros(shape, dtype)
    data = np.asarray(random.integers(0, 4, shape))
    return (data.astype(str) if dtype.kind == "O" else data).astype(dtype)


def make_feeds(model, sizes, feeds=None):
    """Inputs of these sizes. `feeds` is a dict, or a function of the sizes, for those that need values."""
    given = {**sizes, **((feeds(sizes) if callable(feeds) else feeds) or {})}
    defaults = {tensor.name for tensor in model.graph.initializer}
    random = np.random.default_rng(list(repr(sizes).encode()))
    made = {}
    for value in model.graph.input:
        if not value.type.HasField("tensor_type"):
            made[value.name] = given[value.name]
            continue
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if value.name in given:
            made[value.name] = np.asarray(given[value.name], dtype)
        elif value.name not in defaults:
            shape = [_size(dim, sizes) for dim in tensor.shape.dim]
            made[value.name] = _invent(dtype, shape, random)
    return made


def _size(dim, sizes):
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return sizes.get(dim.dim_param, UNNAMED_SIZE)


class Runner:
    """One session that trusts no annotation, rewrites nothing and returns every value."""

    def __init__(self, model: onnx.ModelProto):
        self.model = model
        self.names = [name for node in model.graph.node for name in node.output if name]
        exposed = strip_annotations(model)
        declared = {output.name for output in exposed.graph.output}
        exposed.graph.output.extend(onnx.ValueInfoProto(name=n) for n in self.names if n not in declared)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_reuse = options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self.session = onnxruntime.InferenceSession(
                exposed.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # its errors share no narrower base
            raise RunError(str(error)) from None
        self.exotic = [out.name for out in self.session.get_outputs() if _NOT_IN_NUMPY.fullmatch(out.type)]

    def compute(self, feeds):
        """Every value by name: arrays, or OrtValues where numpy lacks the type."""
        plain = [name for name in self.names if name not in self.exotic]
        try:
            values = dict(zip(plain, self.session.run(plain, feeds), strict=True)) if plain else {}
            if self.exotic:
                wrapped = {name: onnxruntime.OrtValue.ortvalue_from_numpy(a) for name, a in feeds.items()}
                values.update(
                    zip(self.exotic, self.session.run_with_ort_values(self.exotic, wrapped), strict=True)
                )
        except Exception as error:
            raise RunError(str(error)) from None
        return values

    def run(self, sizes, feeds=None) -> Run:
        """Raises RunError if the model does not run at these sizes."""
        inputs = make_feeds(self.model, sizes, feeds)
        values = self.compute(inputs)
        return self.record(inputs, values)

    def record(self, inputs, values):
        """The Run of these inputs. Its sizes are read back from them."""
        bound = {}
        for value in self.model.graph.input:
            actual = getattr(inputs.get(value.name), "shape", ())
            for dim, size in zip(value.type.tensor_type.shape.dim, actual, strict=False):
                if dim.dim_param not in ("", "?", "-1") and bound.setdefault(dim.dim_param, size) != size:
                    raise ValueError(f"the feeds give {dim.dim_param} two sizes")
        excused = outside_promise(self.model.graph, inputs | values)
        return Run(bound, {name: describe(values[name]) for name in self.names}, excused)
