"""The oracle: captures a program, runs the captured graph at several sizes, and sees what varies."""

import contextlib
import re
import warnings
from collections import defaultdict

import torch
from onnx_light.onnx_optim import expressions
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map
from onnx_light.onnx_optim.dynamic_axes.adapters import fx, jit
from onnx_light.onnx_optim.dynamic_axes.propagation import propagate


class Program(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def as_module(program):
    return program if isinstance(program, torch.nn.Module) else Program(program)


@contextlib.contextmanager
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def trace(program, *inputs):
    with quiet():
        return torch.jit.trace(as_module(program), inputs, check_trace=False)


class Traced:
    """Gives the pass the inlined graph, which has every tensor but not the weights' shapes."""

    def __init__(self, program, inputs, axes):
        self.module = trace(program, *inputs)
        self.graph = self.module.inlined_graph
        self._probe = self.graph.copy()
        self._names = []
        for value, copied in zip(self._values(self.graph), self._values(self._probe), strict=True):
            if value.type().kind() == "TensorType":
                size = self._probe.create("aten::size", [copied])
                size.output().setType(torch.ListType.ofInts())
                if copied.node().kind() == "prim::Param":
                    self._probe.prependNode(size)
                else:
                    size.insertAfter(copied.node())
                self._probe.registerOutput(size.output())
                self._names.append(value.debugName())

    @staticmethod
    def _values(graph):
        return [*graph.inputs(), *(value for node in graph.nodes() for value in node.outputs())]

    def shapes(self, inputs):
        results = torch._C._jit_interpret_graph(self._probe, (self.module._c, *inputs))
        return dict(zip(self._names, map(tuple, results[1:]), strict=True))

    def converted(self):
        return jit.InlinedGraph(self.module.graph, self.module).convert()

    def axis_map(self, axes):
        # The pass copies a graph, so this also covers the way back to the caller's names.
        return compute_dynamic_axis_map(self.graph, axes)


class TracedWithWeights(Traced):
    def axis_map(self, axes):
        return compute_dynamic_axis_map(self.module, axes).inlined


class Exported:
    def __init__(self, program, inputs, axes):
        dynamic = [dict.fromkeys(named, torch.export.Dim.AUTO) for named in axes.values()]
        with quiet():
            exported = torch.export.export(as_module(program), inputs, dynamic_shapes=dynamic or None)
            self.graph = self._finish(exported)
        self._weights = self.graph._graph_module_flat_inputs(inputs, {})[: -len(inputs)]

    def _finish(self, exported):
        return exported

    def shapes(self, inputs):
        """Runs the bare graph, which also takes sizes outside the ranges that the export recorded."""
        shapes = {}

        class Recorder(torch.fx.Interpreter):
            def run_node(self, node):
                result = super().run_node(node)
                if isinstance(result, torch.Tensor):
                    shapes[node.name] = tuple(result.shape)
                return result

        recorder = Recorder(self.graph.graph_module)
        recorder.extra_traceback = False
        recorder.run(*self._weights, *inputs, enable_io_processing=False)
        return shapes

    def converted(self):
        return fx.convert(self.graph.graph, self.graph)

    def axis_map(self, axes):
        return compute_dynamic_axis_map(self.graph, axes)


class Decomposed(Exported):
    def _finish(self, exported):
        return exported.run_decompositions()


def nnef_graph(program, inputs, names):
    with quiet():
        from torch_to_nnef.torch_graph import TorchModuleTracer, module_tracer_into_ir_graph

        tracer = TorchModuleTracer(as_module(program), args=inputs)
        return module_tracer_into_ir_graph(tracer, forced_inputs_names=list(names), is_root_module=True)


def nnef_runs(graphs):
    """The shapes in graphs that torch-to-nnef built at several sizes, under the names of the first."""
    tensors = [[*graph.inputs, *(out for op in graph.op_nodes for out in op.outputs)] for graph in graphs]
    assert len({tuple(op.kind for op in graph.op_nodes) for graph in graphs}) == 1
    return [{a.name: tuple(b.shape) for a, b in zip(tensors[0], run, strict=True)} for run in tensors]


def successful_runs(capture, input_sets):
    runs = []
    for inputs in input_sets:
        with contextlib.suppress(RuntimeError, IndexError, ZeroDivisionError), torch.no_grad(), quiet():
            runs.append(capture.shapes(inputs))
    return runs


def varying_axes(runs):
    """For each tensor, the axes of the first run at which another run has another size, or none."""
    varying = defaultdict(set)
    for name, first in runs[0].items():
        for run in runs:
            varying[name] |= {i for i in range(len(first)) if run[name][i : i + 1] != first[i : i + 1]}
    return dict(varying)


def missed(axis_map, runs):
    """The axes that vary but are reported static."""
    gaps = {name: axes - axis_map.get(name, axes) for name, axes in varying_axes(runs).items()}
    return {name: axes for name, axes in gaps.items() if axes}


def overstated(axis_map, runs):
    """The axes that never varied but are reported dynamic."""
    gaps = {
        name: axis_map.get(name, set(range(len(runs[0][name])))) - axes
        for name, axes in varying_axes(runs).items()
    }
    return {name: axes for name, axes in gaps.items() if axes}


def count(axes_by_name):
    return sum(map(len, axes_by_name.values()))


def static_axis_count(runs):
    return count(runs[0]) - count(varying_axes(runs))


def false_formulas(capture, labels, runs):
    """The sizes that the pass gets wrong in some run. A false formula can cancel into a static axis later."""
    graph = capture.converted()
    known = propagate(graph, {variable.name: labels for variable in graph.inputs if variable.is_tensor})
    false = {}
    for run in runs:
        symbols = {}
        for tensor in known:
            if tensor.shape is None or tensor.name not in run:
                continue
            if len(tensor.shape) != len(run[tensor.name]):
                false[tensor.name] = (tensor.shape, run[tensor.name])
            for dim, size in zip(tensor.shape, run[tensor.name], strict=False):
                # An input axis that cannot be small is its least size plus a symbol.
                if alone := re.fullmatch(r"(?:(\d+)\+)?(s\d+)", str(dim)):
                    symbols.setdefault(alone[2], size - int(alone[1] or 0))
                decided = set(expressions.parse_expression_tokens(str(dim))) <= symbols.keys()
                is_too_small = alone and symbols[alone[2]] < 0 and tensor in graph.inputs
                if is_too_small or (decided and expressions.evaluate_expression(str(dim), symbols) != size):
                    false[tensor.name] = (tensor.shape, run[tensor.name])
    return false


def check_rules(program, capture_type, sizes, is_exact=True):
    """On inputs [batch, 4, length, 6], each formula is true and just the varying axes are reported."""
    torch.manual_seed(0)
    axes = {"x": {0: "batch", 2: "length"}}
    input_sets = [(torch.randn(batch, 4, length, 6),) for batch, length in sizes]
    capture = capture_type(program, input_sets[0], axes)
    runs = successful_runs(capture, input_sets)
    assert len(runs) >= 3
    axis_map = capture.axis_map(axes)
    for faults in missed(axis_map, runs), false_formulas(capture, axes["x"], runs):
        assert not faults, faults
    assert not is_exact or not overstated(axis_map, runs), overstated(axis_map, runs)
    return capture, axis_map
