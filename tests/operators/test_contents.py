"""Sizes that travel as the contents of a small tensor. Each model shows them as the dims of `y`."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.shape_inference import InferenceError
from onnx_light.onnx_optim.shape_inference import infer_shapes
from oracle import Runner, assert_exact, parse, written_shapes

from .cases import each, exact, model_of, strictly

CONSTANTS = (
    "int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}, int64[2] square = {2, 2}, "
    "int64 i0 = {0}, int64 i1 = {1}, int64 i3 = {3}"
)


def shown(nodes, constants=""):
    """`nodes` make `r` from the list `s` = [A, B], the table `t` = [[A, B], [3, A]] or its floats `f`."""
    return (
        f"float[A,B] x, {CONSTANTS}, int64[1] three = {{3}}, {constants} | s = Shape(x) a = Shape<end=1>(x) "
        f"row = Concat<axis=0>(s, three, a) t = Reshape(row, square) f = Cast<to=1>(t) {nodes} "
        "whole = Cast<to=7>(r) flat = Reshape(whole, rest) dims = Concat<axis=0>(zero, flat) "
        "y = ConstantOfShape(dims)"
    )


@each(
    shown("r = ReduceMax(f, one)"),
    shown("r = ReduceMin<keepdims=0>(f, zero)"),
    shown("d = Cast<to=11>(t) r = ReduceSum(d)"),
    shown("d = Cast<to=11>(t) r = ReduceProd(d, one)"),
    shown("d = Cast<to=11>(t) r = ReduceMean(d, one)"),
    shown("r = ReduceMean(t)"),
    shown("n = Sub(t, three) r = ReduceL1(n, one)"),
    shown("r = ReduceSumSquare(t, zero)"),
    shown("r = ArgMax<axis=1>(f)"),
    shown("r = ArgMin<select_last_index=1>(t)"),
    shown("r = CumSum<reverse=1, exclusive=1>(t, i1)"),
    shown("r, at = TopK<axis=1>(t, one)"),
)
def test_reductions(text, opset):
    exact(text, opset)


@each(
    shown("r = OneHot(one, i3, s)"),
    shown("r = Pad(f, pads)", "int64[4] pads = {0, 1, -1, 0}"),
    *(
        shown(f'r = Pad<mode="{m}">(t, pads)', "int64[4] pads = {0, 1, 1, 0}")
        for m in ("edge", "reflect", "wrap")
    ),
    shown("r = CenterCropPad(t, box)", "int64[2] box = {1, 5}"),
    shown("r = GatherND(f, at)", "int64[2,2] at = {1, -1, 0, 1}"),
    shown("r = GatherND<batch_dims=1>(t, at)", "int64[2,1] at = {1, 0}"),
    shown("r = GatherElements<axis=1>(t, at)", "int64[2,1] at = {-1, 0}"),
    shown("odd = Mod(s, square) r = Gather(s, odd)"),
    shown("u = Unsqueeze(s, zero) r = ScatterND(t, at, u)", "int64[1,1] at = {1}"),
    shown('r = ScatterElements<axis=1, reduction="add">(t, at, t)', "int64[2,2] at = {0, 0, 1, 0}"),
    shown("r = Compress<axis=1>(f, keep)", "bool[2] keep = {0, 1}"),
    shown("r = Compress(t, keep)", "bool[4] keep = {0, 1, 1, 0}"),
    shown("r = NonZero(m)", "float[2,2] m = {0, 0.5, 2, 0}"),
    shown("r = Unique<sorted=0>(m)", "int64[4] m = {5, 2, 5, 3}"),
    shown("r = Trilu<upper=0>(t)"),
    shown("e = EyeLike(t) r = MatMul(t, e)"),
    shown("r = ReverseSequence(t, square)"),
    shown("d = Reshape(f, deep) r = DepthToSpace<blocksize=2>(d)", "int64[4] deep = {1, 4, 1, 1}"),
    shown("d = Reshape(f, wide) r = SpaceToDepth<blocksize=2>(d)", "int64[4] wide = {1, 1, 2, 2}"),
)
def test_moves(text, opset):
    exact(text, opset)


@each(
    shown("r = BitwiseAnd(t, three)"),
    shown("low = BitwiseNot(three) r = BitwiseAnd(t, low)"),
    shown("p = BitwiseOr(t, three) r = BitwiseXor(p, one)"),
    shown('u = Cast<to=12>(t) r = BitShift<direction="RIGHT">(u, by)', "uint32 by = {2}"),
    shown("r = Mean(f, f)"),
)
def test_arithmetic(text, opset):
    exact(text, opset)


RANGE = "n = Gather(s, i0) range = Range(i0, n, i1) real = Cast<to=1>(range)"


@each(
    shown(f"{RANGE} r = Gather(real, rest)"),
    shown(
        "n = Gather(s, i0) m = Cast<to=1>(n) real = Range(f0, m, f1) r = Gather(real, rest)",
        "float f0 = {0}, float f1 = {1}",
    ),
    shown(f"{RANGE} r = ReduceSum(range)"),
    shown(f"{RANGE} joined = Concat<axis=0>(s, range) r = Gather(joined, at)", "int64[3] at = {0, 1, -1}"),
    shown("ones = ConstantOfShape<value=int64[1]{1}>(a) up = CumSum(ones, i0) r = Gather(up, rest)"),
    shown("ones = ConstantOfShape<value=int64[1]{1}>(s) rows = ReduceSum(ones, one) r = Gather(rows, zero)"),
)
def test_lists_of_any_length(text, opset):
    exact(text, opset, sizes=[{"A": a, "B": b} for a in (1, 2, 7) for b in (0, 1, 4)])


@pytest.mark.parametrize("indices", [[0, 2], [[0], [2]]], ids=["flat", "coordinates"])
def test_a_sparse_initializer(indices):
    model = model_of("float[A,B,C] x | s = Shape(x) more = Add(s, extra) y = ConstantOfShape(more)")
    values = helper.make_tensor("extra", onnx.TensorProto.INT64, [2], [4, 7])
    places = numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [3]))
    assert assert_exact(model, engine=strictly)["y"] == ("4+A", "B", "7+C")


def test_the_largest_side_is_padded_to_a_multiple_in_floats():
    found = exact(
        "float[H] a, float[W] b, float stride = {32}, int64[1] zero = {0} | sa = Shape(a) sb = Shape(b) "
        "both = Concat<axis=0>(sa, sb) real = Cast<to=1>(both) largest = ReduceMax(real) "
        "blocks = Div(largest, stride) whole = Ceil(blocks) rounded = Mul(whole, stride) "
        "size = Cast<to=7>(rounded) extra = Sub(size, sa) "
        "pads = Concat<axis=0>(zero, extra) y = Pad(a, pads)",
        sizes=[{"H": h, "W": w} for h in (0, 1, 32, 33) for w in (0, 1, 65)],
    )
    assert found["y"] == ("32*max((31+H)//32,(31+W)//32)",)


def test_only_strict_mode_refuses_the_negative_index_of_an_old_one_hot():
    text = """(float[3] x) => (y) <int64[1] four = {4}, int64[2] values = {0, 1}> {
        s = Shape(x) at = Sub(s, four) y = OneHot(at, four, values) }"""
    model = parse(text, 9)
    assert written_shapes(infer_shapes(model))["y"] == Runner(model).run({}).values["y"].shape == (1, 4)
    with pytest.raises(InferenceError, match="cannot be negative"):
        infer_shapes(model, strict_mode=True)
