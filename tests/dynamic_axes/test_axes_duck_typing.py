"""The adapter for torch-to-nnef's graphs, on look-alikes: needs neither that package nor torch."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map, size_query_is_dynamic


def tensor(name, *shape, dtype="torch.float32", data=None):
    return SimpleNamespace(
        name=name, export_name=name.split("/")[-1], shape=list(shape), dtype=dtype, data=data
    )


def scalar(name, traced):
    return tensor(name, dtype="torch.int64", data=np.array(traced))


def constant(data):
    return SimpleNamespace(name="constant", data=data)


def op(kind, inputs, *outputs):
    arguments = [item if isinstance(item, SimpleNamespace) else constant(item) for item in inputs]
    return SimpleNamespace(kind=kind, inputs=arguments, outputs=list(outputs))


def halves(axis):
    """Splits the last axis at half the size of `axis`. The operators are listed backwards."""
    x, size, half = tensor("model/x", 6, 1, 6), scalar("size", 6), scalar("half", 3)
    left, right = tensor("left", 6, 1, 3), tensor("right", 6, 1, 3)
    operators = [
        op("aten::view", [left, [-1, 3]], tensor("rows", 6, 3)),
        op("aten::split_with_sizes", [x, [half, constant(3)], -1], left, right),
        op("aten::floor_divide", [size, scalar("two", 2)], half),
        op("aten::size", [x, axis], size),
    ]
    return SimpleNamespace(inputs=[x], op_nodes=operators)


def test_size_of_a_static_axis_stays_static():
    axis_map = compute_dynamic_axis_map(halves(-1), {"x": {0: "batch"}})
    assert [axis_map[name] for name in ("model/x", "left", "right", "rows")] == [{0}] * 4


def test_traced_value_of_a_size_is_not_a_constant():
    axis_map = compute_dynamic_axis_map(halves(0), {"x": {0: "batch"}})
    assert (axis_map["left"], axis_map["right"]) == ({0, 2}, {0})


def test_axis_traced_at_one_stays_dynamic():
    axis_map = compute_dynamic_axis_map(halves(-1), {"x": {1: "length"}})
    assert (axis_map["left"], axis_map["rows"]) == ({1}, {0})


def test_size_queries():
    graph = halves(-1)
    axis_map = compute_dynamic_axis_map(graph, {"x": {-3: "batch"}})
    for node in (graph.inputs[0], "left"):
        assert [size_query_is_dynamic(axis_map, node, axis) for axis in range(-3, 3)] == [
            True,
            False,
            False,
        ] * 2
    for unknown in ("missing", tensor("missing", 2, data=np.ones(2)), constant(3)):
        assert size_query_is_dynamic(axis_map, unknown, 0)


def test_misspelt_input():
    with pytest.raises(ValueError, match=r"no input 'y'; its inputs are .*x"):
        compute_dynamic_axis_map(halves(-1), {"y": {0: "batch"}})


@pytest.mark.parametrize("kind", ["aten::unheard_of", "custom::relu"])
def test_operator_without_a_rule(kind):
    x = tensor("x", 2, 3)
    graph = SimpleNamespace(inputs=[x], op_nodes=[op(kind, [x], tensor("y", 2, 3))])
    assert compute_dynamic_axis_map(graph, {}) == {"x": set(), "y": {0, 1}}


def test_import_leaves_torch_alone():
    code = "import sys, onnx_light.onnx_optim.dynamic_axes; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
