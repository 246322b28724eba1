"""A malformed node leaves its own outputs open, and strict mode says what is wrong with it."""

import itertools

import onnx
import pytest
from capped import shapes
from onnx_light.onnx_optim.shape_inference import InferenceError, analyze
from oracle import parse

LARGEST = 2**63 - 1
INPUTS = f"""float[N,4] x, float[1,1,8,8] image, float[1,1,3,3] kernel, float[{LARGEST - 1}] long,
    float[{2**62},4] vast"""
CONSTANTS = f"""int64[1] zero = {{0}}, int64[1] four = {{4}}, int64[1] most = {{{LARGEST}}},
    int64[1] least = {{{-LARGEST - 1}}}, int64[2] ones = {{1,1}}, int64[1] rest = {{-1}}"""


def model_of(nodes):
    return parse(f"({INPUTS}) => (y, fine) <{CONSTANTS}> {{ {nodes} fine = Transpose(x) }}")


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ("y = Relu(y)", "input 'y' is not defined, or depends on this node"),
        ("y = Relu(a) a = Relu(b) b = Relu(y)", "depends on this node"),
        ("y = Relu(x) y = Transpose(x)", "'y' is defined more than once"),
        ("y, y = Split<num_outputs = 2>(x)", "'y' is defined more than once"),
        ("y = Relu(nowhere)", "input 'nowhere' is not defined"),
        ("y = MatMul(x)", "needs at least 2 inputs, not 1"),
        ("y = Relu()", "needs at least one input"),
        ("y = Concat(x, x)", "attribute 'axis' is missing"),
        ("y = MaxPool(image)", "kernel_shape"),
        ("y = If(x)", "attribute 'then_branch' is missing"),
        ("y = Concat<axis = 1.0>(x, x)", "attribute 'axis' has the wrong type"),
        ('y = Transpose<perm = "10">(x)', "attribute 'perm' has the wrong type"),
        ("y = Concat<axis = 2>(x, x)", "axis 2"),
        (f"y = Flatten<axis = {-LARGEST - 1}>(x)", f"axis {-LARGEST - 1}"),
        ("y = Transpose<perm = [0, 0]>(x)", "perm"),
        ("y = Unsqueeze(x, most)", f"axis {LARGEST}"),
        ("y = ReduceSum(x, least)", f"axis {-LARGEST - 1}"),
        ("y = Conv<strides = [0, 0]>(image, kernel)", "strides"),
        ("y = MaxPool<kernel_shape = [2, 2], strides = [1, 0]>(image)", "strides"),
        (f"y = Conv<dilations = [1, {LARGEST}]>(image, kernel)", "Conv"),
        ("y = Concat<axis = 0>(long, long)", "overflows int64"),
        ("y = Tile(long, four)", "overflows int64"),
        ("y = Pad(long, ones)", "Pad"),
        ("s = Shape(long) twice = Add(s, s) y = ConstantOfShape(twice)", "needs 0 <= -4"),
        ("y = Slice(x, zero, four, zero, zero)", "step"),
        ("y = DepthToSpace<blocksize = 0>(image)", "blocksize"),
    ],
)
def test_bad_node(nodes, complaint):
    assert shapes(model_of(nodes), "y", "fine") == [None, (4, "N")]
    with pytest.raises(InferenceError, match=complaint):
        shapes(model_of(nodes), strict_mode=True)


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = Reshape(vast, rest)", ("?",)),
        ("y = Flatten<axis = 0>(vast)", (1, "?")),
        ("y = Slice(long, most, least, zero, least)", ("?",)),
        ("y = Transpose(long)", (LARGEST - 1,)),
        ("q = Div(least, rest) y = ConstantOfShape(q)", ("?",)),
        ("q = Mod(four, zero) y = ConstantOfShape(q)", ("?",)),
    ],
)
def test_a_size_that_overflows_is_open(nodes, shape):
    assert shapes(model_of(nodes), "y") == [shape]


def test_slices_of_an_axis_longer_than_int32():
    size, places = 5 * 2**30, [0, 7, -7, 2**31, -(2**31), 2**32, -(2**32), 2**40, -(2**40)]
    for start, end, step in itertools.product(places, places, [1, 3, 2**33]):
        bounds = f"int64[1] a = {{{start}}}, int64[1] b = {{{end}}}, int64[1] c = {{{step}}}"
        model = parse(f'(bool[{size}] x) => (y) <{bounds}> {{ y = Slice(x, a, b, "", c) }}')
        assert analyze(model).shape("y") == (len(range(size)[start:end:step]),)


@pytest.mark.parametrize(
    "data",
    [{}, {"raw_data": bytes(15)}, {"raw_data": bytes(24)}, {"int64_data": [2]}, {"float_data": [2, 2]}],
)
def test_data_that_does_not_fit_its_dims_is_not_used(data):
    model = model_of("y = Reshape(x, target)")
    model.graph.initializer.add(name="target", data_type=onnx.TensorProto.INT64, dims=[2], **data)
    assert shapes(model, "y") == [("?", "?")]


@pytest.mark.parametrize("dims", [[LARGEST], [2**32, 2**32], [-1], [-2, -1]])
def test_dims_without_data_allocate_nothing(dims):
    model = model_of("y = Reshape(x, target)")
    model.graph.initializer.add(name="target", data_type=onnx.TensorProto.INT64, dims=dims, int64_data=[2, 2])
    assert shapes(model, "y", "fine") == [None, (4, "N")]


def test_a_cycle_through_a_subgraph():
    branch = "g () => (a) { a = Identity(y) }"
    nodes = f"y = If<then_branch = {branch}, else_branch = {branch}>(c) z = Neg(x)"
    assert shapes(parse(f"(bool c, float[N] x) => (y, z) {{ {nodes} }}"), "y", "z") == [None, ("N",)]
