"""Builds a graph one node at a time, running each node in onnxruntime at every set of sizes.

So a recipe can look at real shapes, a node that never runs is taken back, and each value is known
at exactly the sizes at which the part of the graph that it depends on runs.
"""

import contextlib
import functools
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper
from oracle import RunError, Runner
from oracle.degenerate import reads
from oracle.runtime import subgraphs

OPSETS = (7, 9, 10, 11, 11, 12, 13, 13, 14, 16, 17, 17, 18, 18, 18, 19, 20, 21, 21, 22, 23, 24)
DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1, "local": 1}
LABEL = "M + 1"  # an opaque name, unrelated to M
SYMBOLS = ("N", "M", "K", LABEL)
LONG = "L"  # only ever the length of an empty tensor, so it can be large
MOST_ELEMENTS = 20_000
LARGEST_SIZE = 2**20 - 1  # the limit of the promise for sizes computed in floating point

# The operands that crash or hang onnxruntime's kernels when they are empty.
_CRASH_IF_EMPTY = {
    **dict.fromkeys(("Einsum", "LSTM", "GRU", "Scan", "FeatureVectorizer", "STFT"), slice(None)),
    **dict.fromkeys(("Conv", "FusedConv", "ConvInteger"), slice(1, 2)),
    "GroupQueryAttention": slice(1),
}


class Rejected(Exception):
    """The step cannot be added to this graph."""


def need(condition):
    if not condition:
        raise Rejected


@dataclass(eq=False)
class Value:
    builder: "Builder"
    name: str
    type: onnx.TypeProto
    data: dict  # by run, for the runs in which it can be computed

    @property
    def shape(self):
        """In one run in which the whole graph works."""
        return self.data[self.builder.alive[0]].shape

    @property
    def rank(self):
        return len(self.shape)

    @property
    def dtype(self):
        return helper.tensor_dtype_to_np_dtype(self.type.tensor_type.elem_type)

    def info(self):
        return helper.make_value_info(self.name, self.type)


def _draw_sizes(rng):
    """Equal sizes and sizes of 0 and 1 are frequent, so that unrelated symbols often fit each other."""
    n = functools.partial(rng.choice, (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13))
    pools = [[0], [1], [2], [n()], [n()], [0, 1], [0, n()], [0, 1, n()], [1, n()], [1, n()], [1, n()]]
    pools += [[1, 2, 3], [2, 4, 8, 12], [3, 5, 7, 11], *[range(1, 14)] * 4, range(14), range(9, 22)]
    rng.shuffle(pools)
    long = (0, 1, 10, 90, 127, 130, 257, 1000, 2049, 4099, 70_001, 999_999)
    return [{s: rng.choice(pool) for s in (*SYMBOLS, None)} | {LONG: rng.choice(long)} for pool in pools]


def _parse_type(text):
    """From onnxruntime's spelling, such as seq(tensor(float)). Maps are never used again, so get none."""
    kind, _, inner = text[:-1].partition("(")
    if kind == "tensor":
        return helper.make_tensor_type_proto(onnx.TensorProto.DataType.Value(inner.upper()), None)
    wrap = {"seq": helper.make_sequence_type_proto, "optional": helper.make_optional_type_proto}.get(kind)
    return wrap(_parse_type(inner)) if wrap else onnx.TypeProto()


@functools.lru_cache(maxsize=2000)
def _load(serialized):
    runner = Runner(onnx.load_from_string(serialized))
    return runner, [_parse_type(output.type) for output in runner.session.get_outputs()]


def _too_large(data):
    if isinstance(data, list):
        return any(map(_too_large, data))
    if not isinstance(data, np.ndarray):
        return False
    if data.size == 1 and data.dtype.kind in "if":
        return not abs(data.item()) <= LARGEST_SIZE
    return data.size > MOST_ELEMENTS or max(data.shape, default=0) > 2 * LARGEST_SIZE


def renamed(node, rename):
    """A copy of the node with each value's name changed, in its subgraphs too."""
    copy = onnx.NodeProto()
    copy.CopyFrom(node)
    copy.input[:] = [name and rename(name) for name in node.input]
    copy.output[:] = [name and rename(name) for name in node.output]
    for graph in subgraphs(copy):
        inner = [renamed(inner_node, rename) for inner_node in graph.node]
        del graph.node[:]
        graph.node.extend(inner)
        for value in (*graph.input, *graph.output):
            value.name = rename(value.name)
    return copy


def defined_names(nodes):
    names = set()
    for node in nodes:
        names.update(node.output)
        for graph in subgraphs(node):
            names.update(defined_names(graph.node), (value.name for value in graph.input))
    return names


def free_names(nodes):
    """The values that these nodes read from outside themselves."""
    return sorted(set().union(*map(reads, nodes)) - defined_names(nodes))


class Builder:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.random = np.random.default_rng(seed)
        self.opset = self.rng.choice(OPSETS)
        self.sizes = _draw_sizes(self.rng)
        self.alive = list(range(len(self.sizes)))  # the runs in which every node so far works
        self.abandoned = set()  # the runs that grew too large, or would crash
        self.values = {}
        self.inputs, self.initializers, self.functions, self.nodes = [], [], [], []
        self.trace = []  # every node, those of subgraphs and functions included
        self.tensors, self.numbers = [], []  # what later steps may use: float tensors, and int64[1] sizes
        self.reached = {}  # for a value inside a subgraph or function, the runs that really compute it
        self.depth = 0

    # Chance

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def int(self, low, high):
        return self.rng.randint(low, high)

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def maybe(self, value):
        return value if self.chance() else None

    def axes(self, rank, count=None):
        """Distinct axes in any order, some counted from the end."""
        need(rank >= (count or 1))
        chosen = self.rng.sample(range(rank), count or self.int(1, rank))
        return [axis - rank if self.opset >= 11 and self.chance(0.3) else axis for axis in chosen]

    def axis(self, rank):
        return self.axes(rank, 1)[0]

    def symbol(self):
        return self.rng.choices((*SYMBOLS, None), (8, 6, 4, 1, 0.5))[0]

    # Values

    def value(self, value_type, data):
        name = f"v{len(self.values)}"
        self.values[name] = Value(self, name, value_type, data)
        return self.values[name]

    def _tensor_value(self, data):
        dtype = helper.np_dtype_to_tensor_dtype(data[0].dtype)
        return self.value(helper.make_tensor_type_proto(dtype, None), dict(enumerate(data)))

    def input(self, *dims, dtype=np.float32, below=4):
        """A new graph input of whole numbers from 0. A dim is a number, a symbol, or None for no name."""
        shapes = [[sizes.get(dim, dim) for dim in dims] for sizes in self.sizes]
        value = self._tensor_value(
            [np.asarray(self.random.integers(0, below, s)).astype(dtype) for s in shapes]
        )
        self.inputs.append(helper.make_tensor_value_info(value.name, value.type.tensor_type.elem_type, dims))
        return value

    def constant(self, data, dtype=None):
        array = np.asarray(data, dtype)
        if dtype is None and not isinstance(data, np.ndarray | np.generic) and array.dtype == np.float64:
            array = array.astype(np.float32 if array.size else np.int64)
        value = self._tensor_value([array] * len(self.sizes))
        need(self.opset >= 9 or not self.depth)  # before, a Constant node held only floats
        if self.depth or (self.opset >= 9 and self.chance(0.3)):
            self.nodes.append(
                helper.make_node("Constant", [], [value.name], value=numpy_helper.from_array(array))
            )
        else:
            self.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def ones(self, *shape, dtype=np.float32):
        """A weight. As an input it keeps the printed model short."""
        return self.input(*shape, dtype=dtype) if self.chance(0.8) else self.constant(np.ones(shape, dtype))

    # Nodes

    def op(self, kind, *operands, outputs=None, **attributes):
        """Adds a node and runs it. Plain operands become constants; None omits an operand or an attribute."""
        values = [v if v is None or isinstance(v, Value) else self.constant(v) for v in operands]
        while values and values[-1] is None:
            values.pop()
        domain, _, op_type = kind.rpartition(".")
        names = [value.name if value else "" for value in values]
        results = [f"result{index}" for index in range(outputs or 1)]
        node = helper.make_node(op_type, names, results, domain=domain or None, **attributes)
        made = self._run(node)
        node.output[:] = [value.name for value in made]
        self.nodes.append(node)
        self.trace.append(node)
        return made if outputs else made[0]

    def moved(self, since, kind, x, outputs=None, attributes=None, **operands):
        """For operands that were attributes before opset `since`."""
        if self.opset >= since:
            return self.op(kind, x, *operands.values(), outputs=outputs, **(attributes or {}))
        need(not any(isinstance(operand, Value) or operand == [] for operand in operands.values()))
        return self.op(kind, x, outputs=outputs, **operands, **(attributes or {}))

    def _run(self, node):
        sources = [self.values[name] for name in free_names([node])]
        local = {value.name: f"in{index}" for index, value in enumerate(sources)}  # lets sessions be reused
        graph = helper.make_graph(
            [renamed(node, lambda name: local.get(name, name))],
            "step",
            [helper.make_value_info(local[value.name], value.type) for value in sources],
            [],
        )
        if node.op_type == "Scan":  # its kernel needs ranks when it is loaded
            for declared, value in zip(graph.input, sources, strict=True):
                declared.type.CopyFrom(
                    helper.make_tensor_type_proto(value.type.tensor_type.elem_type, [None] * value.rank)
                )
        try:
            runner, types = _load(
                self.model(graph, self.functions if subgraphs(node) else []).SerializeToString()
            )
        except RunError:
            raise Rejected from None
        results = {}
        fragile = [name for name in node.input[_CRASH_IF_EMPTY.get(node.op_type, slice(0))] if name]
        for run in range(len(self.sizes)):
            if not all(run in value.data for value in sources):
                continue
            if any(self.values[name].data[run].size == 0 for name in fragile):
                self.abandoned.add(run)
                continue
            with contextlib.suppress(RunError):
                computed = list(runner.compute({local[v.name]: v.data[run] for v in sources}).values())
                if _too_large(computed):
                    self.abandoned.add(run)
                else:
                    results[run] = computed
        survivors = [run for run in self.alive if run in results]
        need(len(survivors) >= min(2, len(self.alive)))
        self.alive = survivors
        return [self.value(t, {run: r[index] for run, r in results.items()}) for index, t in enumerate(types)]

    def attempt(self, recipe, *arguments):
        """The recipe's result; or None, with the graph as it was."""
        lists = (
            self.inputs,
            self.initializers,
            self.functions,
            self.nodes,
            self.trace,
            self.tensors,
            self.numbers,
        )
        lengths, alive, abandoned = [len(items) for items in lists], self.alive, set(self.abandoned)
        try:
            return recipe(self, *arguments)
        except Rejected:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            self.alive, self.abandoned = alive, abandoned
            return None

    @contextlib.contextmanager
    def block(self):
        """Collects the nodes of a subgraph or a function. What they need to run does not bind the rest."""
        outside = self.nodes, self.tensors, self.numbers, self.alive
        self.nodes, self.tensors, self.numbers = [], list(self.tensors), list(self.numbers)
        self.depth += 1
        try:
            yield self.nodes
        finally:
            self.nodes, self.tensors, self.numbers, self.alive = outside
            self.depth -= 1

    def reach(self, nodes, runs):
        """Records that only these runs compute the values of a block."""
        for name in defined_names(nodes):
            self.reached[name] = self.reached.get(name, set(runs)) & set(runs)

    def opset_imports(self):
        return [helper.make_opsetid(*entry) for entry in {"": self.opset, **DOMAINS}.items()]

    def model(self, graph, functions):
        return helper.make_model(
            graph, ir_version=10, opset_imports=self.opset_imports(), functions=functions
        )
