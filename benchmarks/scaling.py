"""Time and memory of `infer_shapes_path` as six kinds of graph grow."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnx_light.onnx_optim.shape_inference import infer_shapes_path

from .memory import extra_megabytes
from .timing import best_time, duration, print_header, print_row

NODE_COUNTS = (20_000, 200_000, 1_000_000)

_START = """
<ir_version: 10, opset_import: ["": 21, "local": 1]>
grown (float[N,8] v0, bool flag) => (last) {}
<domain: "local", opset_import: ["": 21]>
Block (x) => (z) { t = Transpose(x) y = MatMul(t, x) z = MatMul(x, y) }
"""

# Each adds about `count` nodes and returns the name of the last value.


def long_chain(graph: onnx.GraphProto, count: int) -> str:
    for i in range(count):
        graph.node.add(op_type=("Relu", "Transpose")[i % 2], input=[f"v{i}"], output=[f"v{i + 1}"])
    return f"v{count}"


def wide_fan_in(graph: onnx.GraphProto, count: int) -> str:
    parts = [f"part{i}" for i in range(count)]
    for part in parts:
        graph.node.add(op_type="Relu", input=["v0"], output=[part])
    graph.node.append(onnx.helper.make_node("Concat", parts, ["joined"], axis=0))
    return "joined"


def many_symbols_and_facts(graph: onnx.GraphProto, count: int) -> str:
    """A product of matrices, each with two symbols of its own."""
    for i in range(count):
        dims = [f"rows{i}", f"columns{i}"]
        graph.input.append(onnx.helper.make_tensor_value_info(f"m{i}", onnx.TensorProto.FLOAT, dims))
        graph.node.add(op_type="MatMul", input=[f"v{i}", f"m{i}"], output=[f"v{i + 1}"])
    return f"v{count}"


def many_broadcasts(graph: onnx.GraphProto, count: int) -> str:
    """A sum of tensors, each with a symbol of its own."""
    for i in range(count):
        graph.input.append(
            onnx.helper.make_tensor_value_info(f"m{i}", onnx.TensorProto.FLOAT, [f"rows{i}", 8])
        )
        graph.node.add(op_type="Add", input=[f"v{i}", f"m{i}"], output=[f"v{i + 1}"])
    return f"v{count}"


def many_subgraphs(graph: onnx.GraphProto, count: int) -> str:
    for i in range(count // 3):
        node = graph.node.add(op_type="If", input=["flag"], output=[f"v{i + 1}"])
        for branch, operator in (("then", "Relu"), ("else", "Neg")):
            body = node.attribute.add(name=f"{branch}_branch", type=onnx.AttributeProto.GRAPH).g
            body.name = branch
            body.node.add(op_type=operator, input=[f"v{i}"], output=[f"{branch}{i}"])
            body.output.add(name=f"{branch}{i}")
    return f"v{count // 3}"


def many_calls(graph: onnx.GraphProto, count: int) -> str:
    for i in range(count):
        graph.node.add(op_type="Block", domain="local", input=[f"v{i}"], output=[f"v{i + 1}"])
    return f"v{count}"


def _measure(grow: Callable[[onnx.GraphProto, int], str], count: int, folder: Path) -> tuple[float, float]:
    model = onnx.parser.parse_model(_START)
    model.graph.output[0].name = grow(model.graph, count)
    source, target = str(folder / "in.onnx"), str(folder / "out.onnx")
    onnx.save(model, source)
    seconds = best_time(partial(infer_shapes_path, source, target))
    return seconds, extra_megabytes(infer_shapes_path, source, target)


def main() -> None:
    print_header("graph", *(f"{count:,} nodes" for count in NODE_COUNTS), "time for 10x the nodes")
    with tempfile.TemporaryDirectory() as folder:
        for grow in (
            long_chain,
            wide_fan_in,
            many_symbols_and_facts,
            many_broadcasts,
            many_subgraphs,
            many_calls,
        ):
            measured = [_measure(grow, count, Path(folder)) for count in NODE_COUNTS]
            cells = [f"{duration(seconds)}, {megabytes:.0f} MB" for seconds, megabytes in measured]
            print_row(grow.__name__.replace("_", " "), *cells, f"{measured[1][0] / measured[0][0]:.1f}x")
