"""Programs on which a pass is easily unsound."""

import pytest

torch = pytest.importorskip("torch")

from dynamic_axes import captures  # noqa: E402
from dynamic_axes.captures import Exported, Traced  # noqa: E402
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map, size_query_is_dynamic  # noqa: E402

B = "batch"

# A program, its input's shape, the sizes of B with the example first, and the result's dynamic axes.
PROGRAMS = {
    "chunk": (lambda x: x.chunk(2, 0)[0], (B, 4, 6), (4, 6, 7), {0}),
    "last piece": (lambda x: x.split(4, 0)[-1], (B, 4), (6, 7, 8), {0}),
    "split by batch": (lambda x: x.split([x.shape[0], 6 - x.shape[0]], 2)[0], (B, 4, 6), (2, 3, 4), {0, 2}),
    "squeeze of nothing": (lambda x: x.squeeze(1), (2, 4, B), (3, 1, 5), {2}),
    "squeeze of the batch": (lambda x: x.squeeze(0), (B, 4, 6), (2, 1, 3), {0, 1, 2}),
    "squeeze of a list": (lambda x: x.squeeze((2, 3)), (B, 4, 1, 1), (2, 1, 3), {0}),
    "dynamic weight": (lambda x: torch.nn.functional.linear(x, x), (B, 6), (2, 1, 3), {0, 1}),
    "where": (lambda x: torch.where(x > 0)[0], (9, 9), (0,) * 6, {0}),
    "nonzero": (lambda x: (x > 0).nonzero(), (9, 9), (0,) * 6, {0}),
    "boolean index": (lambda x: x[:, x[0] > 0], (3, 30, 2), (0,) * 6, {1}),
    "masked_select": (lambda x: x.masked_select(x > 0), (9, 9), (0,) * 6, {0}),
    "first row": (lambda x: x[:1], (B, 4), (2, 0, 3), {0}),
}
# torch.export cannot capture these, or turns them into constants.
ONLY_TRACED = {
    "batch of one": (lambda x: x.reshape(-1, 4).t() + torch.ones(4, 1), (B, 2, 2), (1, 2, 3), {1}),
    "computed -1": (lambda x: x.reshape(x.shape[1] - 5, 2), (B, 4), (2, 3), {0}),
    "computed axis": (lambda x: x.flatten(x.shape[0] % 2).unsqueeze(-1), (B, 4, 6), (3, 2), {0, 1, 2}),
    "size from data": (lambda x: torch.zeros(2, (x > 0).sum()), (9, 9), (0,) * 6, {1}),
    "classes from data": (lambda x: torch.nn.functional.one_hot((x > 0).sum(0)), (40, 2), (0,) * 6, {1}),
    "repeats from data": (lambda x: x.repeat_interleave((x[:, 0] > 0).long(), 0), (40, 2), (0,) * 6, {0}),
    "unique": (lambda x: (x * 9).long().unique(), (9, 9), (0,) * 6, {0}),
}


def inputs_for(shape, sizes):
    torch.manual_seed(0)
    return [(torch.randn([size if dim == B else dim for dim in shape]),) for size in sizes]


def axes_for(shape):
    return {"x": {axis: B for axis, dim in enumerate(shape) if dim == B}}


def result_of(graph):
    return next(graph.outputs()) if hasattr(graph, "outputs") else graph.graph.output_node().args[0][0]


def name_of(value):
    return value.debugName() if hasattr(value, "debugName") else value.name


@pytest.mark.parametrize(
    ("name", "capture_type"),
    [(name, Exported) for name in PROGRAMS] + [(name, Traced) for name in PROGRAMS | ONLY_TRACED],
)
def test_program(name, capture_type):
    program, shape, sizes, expected = (PROGRAMS | ONLY_TRACED)[name]
    input_sets, axes = inputs_for(shape, sizes), axes_for(shape)
    capture = capture_type(program, input_sets[0], axes)
    runs = [capture.shapes(inputs) for inputs in input_sets]
    axis_map, result = capture.axis_map(axes), result_of(capture.graph)
    assert captures.missed(axis_map, runs) == {}
    assert axis_map[name_of(result)] == expected
    rank = len(runs[0][name_of(result)])
    assert {axis for axis in range(rank) if size_query_is_dynamic(axis_map, result, axis - rank)} == expected


@pytest.mark.parametrize("name", list(PROGRAMS)[:8])
def test_program_in_torch_to_nnef(name):
    pytest.importorskip("torch_to_nnef")
    program, shape, sizes, expected = PROGRAMS[name]
    graph = captures.nnef_graph(program, inputs_for(shape, sizes)[0], ["x"])
    assert compute_dynamic_axis_map(graph, axes_for(shape))[graph.outputs[0].name] == expected


def assert_sound(program, shape=(B, 4, 6)):
    input_sets = inputs_for(shape, (2, 1, 3, 5))
    capture = Traced(program, input_sets[0], {})
    runs = [capture.shapes(inputs) for inputs in input_sets]
    result = result_of(capture.graph).debugName()
    assert len({run[result] for run in runs}) > 1
    for axis_map in (
        capture.axis_map(axes_for(shape)),
        compute_dynamic_axis_map(capture.module, axes_for(shape)).inlined,
    ):
        assert captures.missed(axis_map, runs) == {}


def test_size_changed_through_a_view():
    def program(x):
        size = x.shape[1] * 1
        size.view(1).add_(x.shape[0])
        return torch.zeros(size * 1)

    assert_sound(program)


def test_size_changed_through_an_alias():
    def program(x):
        size = x.shape[1] * 1
        alias = size.detach()
        size += 1
        alias += x.shape[0]
        return torch.zeros(size * 1)

    assert_sound(program)


def test_out_argument():
    assert_sound(lambda x: torch.max(x[0], x, out=torch.empty(0)))


def edits_a_list(x):
    sizes = [2, 3]
    sizes[1] = x.size(0)
    return torch.zeros(sizes)


def branches(x):
    return (x[0] if x.size(0) > 2 else x[0, 0]).sum(0, keepdim=True)


def loops(x):
    y = x[0]
    for _ in range(x.size(0)):
        y = torch.cat([y, y])
    return y


def reshapes_in_a_branch(x):
    y = x[0].clone()
    if x.size(0) > 2:
        y.t_()
    return y + 1


@pytest.mark.parametrize("function", [edits_a_list, branches, loops, reshapes_in_a_branch])
def test_scripted_function_inside_a_trace(function):
    with captures.quiet():
        scripted = torch.jit.script(function)
    assert_sound(lambda x: scripted(x) * 2)


def test_trace_inside_a_trace_of_other_sizes():
    with captures.quiet():
        inner = torch.jit.trace(lambda x: x.relu(), torch.ones(5, 4, 6))
    assert_sound(lambda x: inner(x[0, None]) + x)


def test_operator_without_a_rule_is_dynamic_even_on_static_inputs():
    traced = captures.trace(lambda x: torch.linalg.pinv(x), torch.randn(3, 4))
    assert compute_dynamic_axis_map(traced, {})[result_of(traced.graph).debugName()] == {0, 1}


def test_layer_after_an_operator_without_a_rule():
    traced = captures.trace(lambda x: torch.linalg.pinv(x) @ torch.ones(3, 5), torch.randn(3, 4))
    assert compute_dynamic_axis_map(traced, {})[result_of(traced.graph).debugName()] == {0}


def test_exported_condition():
    def program(x):
        return torch.cond(x.sum() > 0, lambda x: x[:2].clone(), lambda x: x[:3].clone(), (x,))

    input_sets = inputs_for((4, 4), (0,) * 8)
    capture = Exported(program, input_sets[0], {})
    runs = [capture.shapes(inputs) for inputs in input_sets]
    assert captures.count(captures.varying_axes(runs)) > 0
    assert captures.missed(capture.axis_map({}), runs) == {}
