"""Elementwise operators, and those that make, reshape, move, cut, index or reduce a tensor."""

import numpy as np
import pytest
from onnx import numpy_helper
from oracle import assert_exact

from .cases import each, exact, exact_by_reference, model_of, refused, strictly

LAST = 2**63 - 1
ROWS = "s = Shape<end=1>(x) n = Squeeze(s)"


@each(
    ("float[A,1,C] x, float[B,D] z | y = Add(x, z)", 7, 14),
    ("float[A,1] a, float[B] b, float[C,1,1] c | y = Max(a, b, c)", 8, 13),
    ("float[A,B] a | y = Sum(a, a)", 6),
    "float[A,1] a, float[B] b | less = Less(a, b) y = Where(less, a, b)",
    "float[A,B] x, int64[B] p | y = Pow(x, p)",
    "float[A,B] x, float[C] slope | y = PRelu(x, slope)",
    "float[A] x, int32[B] like | nan = IsNaN(x) half = Cast<to=10>(x) y = CastLike(x, like)",
    ("float[A,B] x | y, mask = Dropout(x)", 10, 13),
    ("float[A,B] x | y = Clip<min=0.0>(x)", 6),
    "float[A,B] x, int64 two = {2} | s = Shape(x) h = Div(s, two) m = Mod(s, two) t = Add(h, m) "
    "y = ConstantOfShape(t)",
    "float[A,B] x, int64 k = {3} | s = Shape(x) d = Sub(s, k) q = Div(d, k) t = Abs(q) "
    "y = ConstantOfShape(t)",
    "float[A,B] x, float k = {0.25} | s = Shape(x) f = Cast<to=1>(s) g = Mul(f, k) t = Cast<to=7>(g) "
    "y = ConstantOfShape(t)",
)
def test_elementwise(text, opset):
    exact(text, opset)


@each(
    "float[A,B,C] x | s = Shape<start=-2, end=9>(x) y = ConstantOfShape<value=int32[1] {7}>(s)",
    "float[A,B] x, int64 from = {2}, int64 step = {3} | n = Size(x) y = Range(from, n, step)",
    f"float[A] x, int64 to = {{0}}, int64 step = {{-2}} | {ROWS} y = Range(n, to, step)",
    "float[A,B] x | eye = EyeLike<dtype=7>(x) coin = Bernoulli(x) y = RandomNormalLike<dtype=11>(x)",
    "| y = RandomUniform<shape=[2,3]>()",
    "float[A,3] x | y = Multinomial<sample_size=4>(x)",
    f"float[A] x, int64[B,C] at, float[2] values | {ROWS} y = OneHot<axis=1>(at, n, values)",
    '| a = Constant<value_ints=[1,2]>() b = Constant<value_string="b">() y = Expand(b, a)',
)
def test_generators(text, opset):
    exact(text, opset)


@each(
    ("float[A,B,6] x, int64[3] to = {0,-1,2} | y = Reshape(x, to)", 5, 21),
    "float[A,B] x | y = Flatten<axis=0>(x)",
    ("float[A,B,C] x | y = Flatten<axis=2>(x)", 9, 21),
    ("float[A,1,B] x | s = Squeeze<axes=[1]>(x) y = Unsqueeze<axes=[3,0]>(s)", 7, 11),
    "float[A,C,B] x, int64[1] axes = {-2} | s = Squeeze(x, axes) y = Unsqueeze(s, axes)",
    "float[A,B,C] x | back = Transpose(x) y = Transpose<perm=[1,2,0]>(x)",
    ("float[A,B] a, float[A,C] b | y = Concat<axis=1>(a, b, a)", 7, 13),
    "float[A,1] x, float[C,D,B] like | s = Shape(like) y = Expand(x, s)",
    "float[A,B] x | s = Shape(x) y = Tile(x, s)",
    ("float[A,B] x | y = Pad<pads=[1,0,2,3]>(x)", 7),
    "float[A,B] x, int64[2] pads = {3,-1}, int64[1] axes = {-1} | y = Pad(x, pads, , axes)",
    "float[A,B] x, float[C] like | s = Shape(like) y = CenterCropPad<axes=[1]>(x, s)",
    "float[N,C,H,W] x | y = DepthToSpace<blocksize=2>(x)",
    "float[N,C,H,W] x | y = SpaceToDepth<blocksize=2>(x)",
    "float[A,B] x, int64[B] lengths | t = Trilu(x) y = ReverseSequence(t, lengths)",
)
def test_reshaping_and_layout(text, opset):
    exact(text, opset)


@pytest.mark.parametrize("step", [1, 3, -1, -2])
@pytest.mark.parametrize("end", [0, 4, -2, -LAST])
@pytest.mark.parametrize("start", [0, 2, -3, LAST])
def test_slice(start, end, step):
    bounds = f"int64[1] a = {{{start}}}, int64[1] b = {{{end}}}, int64[1] c = {{{step}}}"
    exact(f"float[N] x, {bounds} | y = Slice(x, a, b, , c)")


@each(
    ("float[A,B] x | y = Slice<starts=[1], ends=[-1], axes=[1]>(x)", 9),
    "float[A,B] x, float[C] z, int64[1] zero = {0} | end = Shape(z) y = Slice(x, zero, end)",
    ("float[A,B] x | y, z = Split<axis=1>(x)", 7, 13),
    ("float[A,B] x | y, z = Split<split=[1,3]>(x)", 11),
    "float[A,B] x | y, z, rest = Split<num_outputs=3>(x)",
    "float[A,B,C] x, int64[D,E] at | y = Gather<axis=1>(x, at)",
    "float[A,B] x, int64[C,D] at | y = GatherElements(x, at)",
    "float[A,B,C] x, int64[A,D,1] at | y = GatherND<batch_dims=1>(x, at)",
    "float[A,B] x, int64[C,1] at, float[C,B] new | y = ScatterND(x, at, new)",
    "float[A,B] x, int64[C,B] at, float[C,B] new | y = ScatterElements(x, at, new)",
    ("float[A,B] x | y, at = TopK<k=2, axis=0>(x)", 9),
    "float[A,B] x, float[K] like | k = Shape(like) y, at = TopK(x, k)",
    "int64[5] x = {3,1,3,0,1} | y, first, inverse, counts = Unique(x)",
    "float[1] x | y = Unique(x)",
    "float[4,B] x, bool[3] keep = {1,0,1} | y = Compress<axis=0>(x, keep)",
)
def test_cutting_and_indexing(text, opset):
    exact(text, opset)


def test_a_count_is_one_symbol():
    shapes = exact("float[A,B] x | y, first, inverse, counts = Unique(x)", but=["y", "first", "counts"])
    assert shapes["y"] == shapes["first"] == shapes["counts"] == ("unk__0",)
    shapes = exact("float[A,B] x | at = NonZero(x) y = Concat<axis=1>(at, at)", but=["at", "y"])
    assert shapes["y"] == (2, "2*unk__0")


@each(
    ("float[A,B,C] x | y = ReduceMean<axes=[0,-1], keepdims=0>(x)", 11, 13),
    "float[A,B,C] x, int64[1] axes = {1} | all = ReduceL2(x) y = ReduceMax(x, axes)",
    "float[A,B] x | y = ReduceSum<noop_with_empty_axes=1>(x)",
    "float[A,B] x | s = Shape(x) n = ReduceProd(s) y = Reshape(x, n)",
    "float[A,B] x, int64 axis = {0} | s = Shape(x) ends = CumSum(s, axis) y = ConstantOfShape(ends)",
    "float[A,B] x | low = ArgMin<axis=-1>(x) y = ArgMax<keepdims=0>(x)",
    ("float[A,B,C] x | y = Softmax(x)", 11, 13),
    "float[A,1,M,K] a, float[B,L,N] b | y = MatMul(a, b)",
    "float[K] v, float[B,K,K] m | left = MatMul(v, m) right = MatMul(m, v) y = MatMul(v, v)",
    ("float[K,M] a, float[N,L] b, float[C] c | y = Gemm<transA=1, transB=1>(a, b, c)", 7, 13),
    "uint8[M,K] a, uint8[K,N] b | y = MatMulInteger(a, b)",
    "float[B,2,2] x | y = Det(x)",
    'float[B,I,J] a, float[J,K] b | y = Einsum<equation="...ij,jk->...ki">(a, b)',
    'float[J,I] a, float[K] b | y = Einsum<equation="ji,k">(a, b)',
)
def test_reductions_and_products(text, opset):
    exact(text, opset)


@each(
    ("float[A,K,M] a, float[N,K] b, float[N] c | y = Gemm<transA=1, transB=1>(a, b, c)", 29),
    ("float[K] a, float[K,N] b | y = Gemm<transA=1>(a, b)", 29),
    ("float[A,B] x | y = LogCumSumExp<axis=-1>(x)", 29),
    ("float[A,B] x, int64 axis = {0} | y = CumProd(x, axis)", 26),
)
def test_newest_opsets(text, opset):
    exact_by_reference(text, opset)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("float[2] a, float[3] b | y = Add(a, b)", "broadcast"),
        ("float[2,3] x, int64[2] to = {4,-1} | y = Reshape(x, to)", "multiple"),
        ("float[N] x, int64 to | y = Reshape(x, to)", "rank 1"),
        ("float[A,B] x | y = Transpose<perm=[0,0]>(x)", "permute"),
        ("float[N,2] a, float[N,3] b | y = Concat<axis=0>(a, b)", "2 is not 3"),
        ("float[3] x, int64 at = {3} | y = Gather(x, at)", "index"),
        ("float[N,2] a, float[3,M] b | y = MatMul(a, b)", "inner"),
        ("float[1,1,N] x | y = MaxPool<kernel_shape=[2], pads=[-1,0]>(x)", "negative"),
        ("float[B,M,K] a, float[K,N] b | y = Gemm(a, b)", "rank 2"),
    ],
)
def test_refused(text, reason):
    refused(text, reason)


@pytest.mark.parametrize("source", ["initializer", "raw", "attribute"])
def test_a_split_into_more_parts_than_contents_hold(source):
    sizes = [1 + i % 3 for i in range(300)]
    listed, names = ", ".join(map(str, sizes)), ", ".join(f"p{i}" for i in range(len(sizes)))
    stored = "" if source == "attribute" else f", int64[300] sizes = {{{listed}}}"
    given = f"sizes = Constant<value_ints=[{listed}]>()" if source == "attribute" else ""
    model = model_of(f"float[B,{sum(sizes)}] x{stored} | {given} {names} = Split<axis=1>(x, sizes)")
    if source == "raw":
        model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array(sizes), "sizes"))
    assert assert_exact(model, [{"B": 0}, {"B": 1}], engine=strictly)["p299"] == ("B", 3)


def test_a_split_without_a_count_is_even():
    assert exact("float[N,4] x | a, b = Split(x)", 18)["b"] == ("N//2", 4)
