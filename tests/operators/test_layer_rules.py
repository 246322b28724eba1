"""Normalization, quantization, packing, recurrent layers and training."""

import pytest

from .cases import each, exact, exact_by_reference, inferred, refused

STATISTICS = "float[K] s, float[K] b, float[K] m, float[K] v"


@each(
    ("float[B,S,D] x, float[E] s, float[E] b | y, mean, dev = LayerNormalization(x, s, b)", 13, 17),
    "float[B,D] x, float[4] s | y = LayerNormalization(x, s)",
    "float16[B,S,D] x, float16[S,D] s | y, mean, dev = LayerNormalization<axis=1>(x, s)",
    ("float[B,S,D] x, float[E] s | y = RMSNormalization(x, s)", 23),
    (f"float[N,C,H] x, {STATISTICS} | y = BatchNormalization(x, s, b, m, v)", 7, 9, 15),
    f"float[N] x, {STATISTICS} | y = BatchNormalization(x, s, b, m, v)",
    ("float[N,C,H] x, float[C,H] s | y = BatchNormalization<spatial=0>(x, s, s, s, s)", 7),
    ("float[N,C,H] x, float[K] s | y = InstanceNormalization(x, s, s)", 6, 22),
    "float[N,C,H] x, float[K] s | y = GroupNormalization<num_groups=2>(x, s, s)",
    "float[N,C,2,2] x | y = LRN<size=3>(x)",
    "float[N,C] x | y = LpNormalization(x)",
    "float[N,C,H,W] x | y = MeanVarianceNormalization(x)",
    ("float[N,C] x, float s = {2} | q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)", 10, 13, 21),
    "float16[N,C] x, float16[C] s, int8[C] z | q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)",
    "float[N,C] x, float s = {2} | y = QuantizeLinear<output_dtype=5>(x, s)",
    "float[N,C] x | y, scale, zero = DynamicQuantizeLinear(x)",
    ("float[N,C] x | y = BitCast<to=6>(x)", 26),
    'float[N,C,D] x, int64[M,E] t | y = NegativeLogLikelihoodLoss<reduction="none">(x, t)',
    "float[N,C] x, int64[N] t, float[C] w | y = NegativeLogLikelihoodLoss(x, t, w)",
    'float[N,C,D] x, int64[N,D] t | y, log = SoftmaxCrossEntropyLoss<reduction="none">(x, t)',
)
def test_against_onnxruntime(text, opset):
    exact(text, opset)


def test_batch_normalization_in_training():
    text = f"float[N,C,H] x, {STATISTICS} | y, mean, var = BatchNormalization<training_mode=1>(x, s, b, m, v)"
    exact(text, sizes=[{"N": n, "C": c, "K": c, "H": 2} for n, c in [(1, 1), (2, 3)]])


@pytest.mark.parametrize("opset", [7, 14, 22])
@pytest.mark.parametrize(("direction", "count"), [("reverse", 1), ("bidirectional", 2)])
@pytest.mark.parametrize(
    ("op", "gates", "outputs"), [("RNN", 1, "y, h"), ("GRU", 3, "y, h"), ("LSTM", 4, "y, h, c")]
)
def test_recurrent(op, gates, outputs, direction, count, opset):
    weights = f"float[{count},{2 * gates},E] w, float[{count},{2 * gates},2] r, float[{count},M,2] first"
    node = f'{op}<hidden_size=2, direction="{direction}">(x, w, r, , , first)'
    sizes = [{"S": s, "N": n, "M": m, "D": 3, "E": 3} for s, n, m in [(1, 1, 1), (5, 3, 3), (2, 3, 1)]]
    exact(f"float[S,N,D] x, {weights} | {outputs} = {node}", opset, sizes=sizes)


@each(
    ("float[N,S,D] x, float[1,8,D] w, float[1,8,2] r | y, h = LSTM<hidden_size=2, layout=1>(x, w, r)", 22),
    ("uint8[N,K] x | y = Pack<bits=3>(x)", 29),
    ("uint8[K,N] x | y = Pack<bits=5, axis=0, output_type=12>(x)", 29),
    (
        "uint8[N,K] x, int64 last = {1} | p = Pack<radix=4, group_size=5>(x) "
        "s = Shape(x) k = Gather(s, last) y = Unpack<radix=4, group_size=5>(p, k)",
        29,
    ),
    ('uint8[36] x | y = DequantizePacked<format="gguf:q4_0", shape=[2,32], output_dtype=10>(x)', 29),
    "float r = {1}, int64 t = {1}, float[N] a, float[M,2] b | "
    "a1, b1, va, vb, ha, hb = ai.onnx.preview.training.Adam(r, t, a, b, a, b, a, b, a, b)",
    "float r = {1}, int64 t = {1}, float[N] a | y, h = ai.onnx.preview.training.Adagrad(r, t, a, a, a)",
)
def test_against_the_reference(text, opset):
    exact_by_reference(text, opset)


def test_gradients_have_the_shapes_of_their_tensors():
    gradient = 'ai.onnx.preview.training.Gradient<xs=["a", "b"], y="c">(a, b)'
    shapes = inferred(f"float[N,3] a, float[3] b | c = Add(a, b) da, db = {gradient}")
    assert (shapes["da"], shapes["db"]) == (("N", 3), (3,))


def test_weights_tell_what_the_input_does_not():
    assert inferred("float[N,?] x, float[8] s | y = LayerNormalization(x, s)")["y"] == ("N", 8)
    shapes = inferred("float[] x, float[1,5,3] w, float[1,5,5] r, float[1,N,5] h | y = RNN(x, w, r, , , h)")
    assert shapes["y"][1:] == (1, "N", 5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("float[N,3] x, float[3] s | y = LayerNormalization<axis=2>(x, s)", "axis 2"),
        ("float[N,3] x, float[4] s | y = BatchNormalization(x, s, s, s, s)", "3 is not 4"),
        ("float[N,3] x, float[3] s | y, m, v = BatchNormalization(x, s, s, s, s)", "training_mode"),
        ("float[N,3] x, float[3] s | y = GroupNormalization<num_groups=2>(x, s, s)", "multiple"),
        ("float[N] x, float s, int8 z | y = QuantizeLinear<output_dtype=2>(x, s, z)", "zero.point"),
        ("float[S,N,3] x, float[1,2,4] w, float[1,2,2] r | y = RNN(x, w, r)", "3 is not 4"),
        ("float[N] x | y = BitCast<to=7>(x)", "width"),
        ("uint8[N] x | y = Pack<radix=3, group_size=99>(x)", "63 bits"),
        ("uint8[2] x, int64 k = {8} | y = Unpack<bits=3>(x, k)", "3 words"),
        ('uint8[17] x | y = DequantizePacked<format="gguf:q4_0", shape=[32]>(x)', "17 is not 18"),
        ("float[2,C] x, int64[3] t | y = NegativeLogLikelihoodLoss(x, t)", "labels"),
    ],
)
def test_refused(text, reason):
    refused(text, reason, 29)


@each(
    ("float16[N,3] x, float[3] gain | y = LayerNormalization<axis=-1>(x, gain)", 14),
    ("float[N,3] x, float16[3] gain | y = LayerNormalization<axis=-1>(x, gain)", 14),
    ("float16[N,3] x, float[3] gain | y = SimplifiedLayerNormalization<axis=-1>(x, gain)", 14, 21),
)
def test_onnxruntimes_own_layer_normalizations_have_the_type_of_their_scale(text, opset):
    exact(text, opset)
