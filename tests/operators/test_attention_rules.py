"""The standard's attention operators and the other layers of a transformer."""

import pytest

from .cases import each, exact, exact_by_reference, inferred, refused

PAST = "float[B,2,P,4] pk, float[B,2,P,6] pv"
LINEAR = "float[B,T,8] q, float[B,T,8] k"


@each(
    ("float[B,H,S,D] q, float[C,G,T,E] k, float[A,G,U,V] v | y = Attention(q, k, v)", 23, 24),
    (
        f"float[B,4,S,4] q, float[B,2,T,4] k, float[B,2,T,6] v, {PAST} | "
        "y, keys, values, scores = Attention(q, k, v, , pk, pv)",
        23,
    ),
    (
        f"float[B,S,16] q, float[B,T,8] k, float[B,T,12] v, {PAST} | "
        "y, keys, values, scores = Attention<q_num_heads=4, kv_num_heads=2>(q, k, v, , pk, pv)",
        23,
    ),
    (
        "float[B,S,D] q, float[B,T,V] v, float[B,T,D] k | "
        "y = Attention<q_num_heads=2, kv_num_heads=2>(q, k, v)",
        23,
    ),
    ("float[B,H,S,4] x, float[B,S,2] c | y = RotaryEmbedding(x, c, c)", 23),
    ("float[B,S,8] x, float[99,2] c, int64[B,S] at | y = RotaryEmbedding<num_heads=2>(x, c, c, at)", 23),
    ("float[B,H,T,D] cache, float[C,G,S,E] update | y = TensorScatter(cache, update)", 24),
)
def test_against_onnxruntime(text, opset):
    # onnxruntime's kernel divides by the number of heads.
    sizes = [dict.fromkeys("ABCDEGHPSTUV", size) for size in (1, 2, 4)]
    sizes += [sizes[1] | {symbol: size} for symbol in sizes[1] for size in (1, 6)]
    exact(text, opset, sizes=[*sizes, sizes[1] | {"P": 0}, sizes[1] | {"T": 5, "U": 5}])


@each(
    ("float[N,D] a, float[N,D] b | y = SwiGLU(a, b)", 28),
    ("float[N,D] a, float[N,D] b | y = GeGLU(a, b)", 29),
    ("float[M,K] x, float[G,K,N] w, int64[M,S] at, float[G,N] b | y = GroupedMatMul(x, w, at, b)", 29),
    ("float[M,K] x, float[G,N,K] w, int64[M,S] at | y = GroupedMatMul<transB=1>(x, w, at)", 29),
    ("float[B,C,L] x, float[C,1,K] w | y, state = CausalConvWithState(x, w)", 27),
    ("float[B,C,L] x, float[C,1,K] w | y, state = CausalConvWithState<dilation=3>(x, w)", 29),
    (
        "float[B,T,16] q, float[B,T,8] k, float[B,T,6] v | "
        'y, state = LinearAttention<q_num_heads=4, kv_num_heads=2, update_rule="linear">(q, k, v)',
        27,
    ),
    (
        f"{LINEAR}, float[B,T,12] v, float[B,4,4,3] past, float[B,T,4] g | y, state, states = "
        "LinearAttention<q_num_heads=2, kv_num_heads=2, v_num_heads=4>(q, k, v, past, g, g)",
        29,
    ),
    ("float[B,4,S,D] q, float[B,2,T,D] k, float[B,2,T,V] v | y = ai.onnx.preview.FlexAttention(q, k, v)", 26),
)
def test_against_the_reference(text, opset):
    exact_by_reference(text, opset)


def test_a_score_modifier_is_annotated():
    shapes = inferred("""float[B,H,S,D] q, float[B,H,T,D] k |
        y = ai.onnx.preview.FlexAttention<score_mod = g (s) => (out) { n = Neg(s) out = Exp(n) }>(q, k, k)""")
    assert shapes["n"] == ("B", "H", "S", "T")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("float[B,S,8] x | y = Attention(x, x, x)", "q_num_heads"),
        ("float[B,3,S,8] q, float[B,2,S,8] k | y = Attention(q, k, k)", "multiple"),
        ("float[B,2,S,8] x | y = Attention(x, x, x, , x)", "together"),
        ("float[B,S,8] x, float[B,S,2] c | y = RotaryEmbedding(x, c, c)", "num_heads"),
        ("float[N,2] a, float[N,1] b | y = SwiGLU(a, b)", "2 is not 1"),
        (f"{LINEAR} | y, s = LinearAttention<q_num_heads=2, kv_num_heads=2>(q, k, k)", "needs decay"),
        ('float[N] a | y = GeGLU<approximate="fast">(a, a)', "'approximate' must be"),
        (
            "float[B,C,L] x, float[C,1,4] w, float[B,C,2] s | y, t = CausalConvWithState(x, w, , s)",
            "3 is not 2",
        ),
    ],
)
def test_refused(text, reason):
    refused(text, reason, 29)
