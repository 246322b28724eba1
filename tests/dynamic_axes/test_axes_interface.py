"""The two functions, on torch's own graphs."""

import pytest

torch = pytest.importorskip("torch")

from dynamic_axes import captures  # noqa: E402
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map, size_query_is_dynamic  # noqa: E402


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(6, 8)

    def forward(self, x, other):
        x = self.layer(x)
        with torch.no_grad():
            x = x.transpose(0, 1)
        return x + other


EXAMPLE = (torch.ones(2, 4, 6), torch.ones(8))
AXES = {"x": {0: "batch"}}


@pytest.fixture(scope="module")
def traced():
    return captures.trace(Model(), *EXAMPLE)


@pytest.fixture(scope="module")
def exported():
    return torch.export.export(Model(), EXAMPLE, dynamic_shapes=({0: torch.export.Dim("batch")}, None))


def test_traced_module_and_its_graph_give_one_map(traced):
    before = str(traced.graph)
    axis_map = compute_dynamic_axis_map(traced, AXES)
    assert axis_map == compute_dynamic_axis_map(traced.graph, AXES)
    assert axis_map["x.1"] == {0}
    assert axis_map[next(traced.graph.outputs()).debugName()] == {1}
    assert str(traced.graph) == before


def test_values_of_the_inlined_graph_are_told_from_those_of_the_outer_one(traced):
    axis_map = compute_dynamic_axis_map(traced, AXES)
    inlined = traced.inlined_graph
    for kind, expected in [("aten::linear", [True, False, False]), ("aten::add", [False, True, False])]:
        value = inlined.findNode(kind).output()
        assert [size_query_is_dynamic(axis_map, value, axis) for axis in range(3)] == expected


def test_value_of_another_graph_is_dynamic(traced):
    other = captures.trace(lambda x: x.relu(), torch.ones(2, 3))
    axis_map = compute_dynamic_axis_map(traced, {})
    assert size_query_is_dynamic(axis_map, list(other.graph.inputs())[1], 0)


@pytest.mark.parametrize("view", [lambda p: p, lambda p: p.graph, lambda p: p.module()])
def test_exported_program(exported, view):
    source = view(exported)
    result = getattr(source, "graph", source).output_node().args[0][0]
    axis_map = compute_dynamic_axis_map(source, AXES)
    assert axis_map[result.name] == {1}
    assert [size_query_is_dynamic(axis_map, result, axis) for axis in range(3)] == [False, True, False]


def test_axis_that_the_export_left_symbolic_stays_dynamic(exported):
    assert compute_dynamic_axis_map(exported, {})["x"] == {0}


def test_axis_that_the_export_fixed_can_be_called_dynamic(exported):
    assert compute_dynamic_axis_map(exported, {"x": {1: "length"}})["linear"] == {0, 1}


def test_errors_list_the_real_inputs_and_axes(traced, exported):
    with pytest.raises(ValueError, match=r"no input 'y'; its inputs are \['x.1', 'other'\]"):
        compute_dynamic_axis_map(traced, {"y": {0: "batch"}})
    with pytest.raises(ValueError, match=r"no input 'y'; its inputs are \['x', 'other'\]"):
        compute_dynamic_axis_map(exported, {"y": {0: "batch"}})
    for axis in (3, -4):
        with pytest.raises(
            ValueError, match=rf"axis {axis} is out of range for 'x', whose axes are \[0, 1, 2\]"
        ):
            compute_dynamic_axis_map(traced, {"x": {axis: "batch"}})
        with pytest.raises(ValueError, match="out of range"):
            size_query_is_dynamic(compute_dynamic_axis_map(exported, {}), "x", axis)


def test_graphs_without_shapes_are_refused():
    with pytest.raises(TypeError, match="not Model"):
        compute_dynamic_axis_map(Model(), AXES)
    with pytest.raises(ValueError, match=r"torch\.export"):
        compute_dynamic_axis_map(torch.fx.symbolic_trace(Model()), AXES)
    with captures.quiet(), pytest.raises(ValueError, match="rank"):
        compute_dynamic_axis_map(torch.jit.script(torch.nn.ReLU()), {"input": [0]})


@pytest.mark.parametrize("axes", [{"x": {-2: "length"}}, {"x.1": {1: "length"}}, {"x": [1]}])
def test_ways_to_name_an_axis(traced, axes):
    assert compute_dynamic_axis_map(traced, axes)["x.1"] == {1}


def test_plain_dict_as_the_map(traced):
    value = list(traced.graph.inputs())[1]
    assert size_query_is_dynamic({"x.1": {0}}, value, -3)
    assert not size_query_is_dynamic({"x.1": {0}}, value, -1)
    assert size_query_is_dynamic({}, value, 1)


class Fold(torch.nn.Module):
    def forward(self, pair):
        x, y = pair
        return x.reshape(y.shape[0], -1)


@pytest.mark.parametrize(
    ("labels", "rows", "expected"), [("nn", 4, {0}), ("nm", 4, {0, 1}), ("nn", 2, {0, 1})]
)
def test_one_label_means_one_size_unless_the_examples_differ(labels, rows, expected):
    traced = captures.trace(Fold(), (torch.ones(4, 3), torch.ones(rows)))
    axis_map = compute_dynamic_axis_map(traced, {"x": {0: labels[0]}, "y": {0: labels[1]}})
    assert axis_map[next(traced.graph.outputs()).debugName()] == expected


@pytest.mark.parametrize(
    ("axes", "expected"), [({"pair_0": [0]}, {0}), ({"pair_0": [0], "pair_1": [0]}, {0, 1})]
)
def test_exported_axes_with_one_symbol_are_equal_unless_labelled_apart(axes, expected):
    rows = {0: torch.export.Dim("rows")}
    program = torch.export.export(Fold(), ((torch.ones(4, 3), torch.ones(4)),), dynamic_shapes=[(rows, rows)])
    assert compute_dynamic_axis_map(program, axes)["reshape"] == expected
