"""Attention and stateful layers, against their CPU kernels."""

import numpy as np
import onnxruntime
import pytest
from one_node import QUANTIZATION, described, exact, model_of
from oracle import Runner, make_feeds

PROJECTED = "float[B,S,6] x, float[6,24] w, float[24] b"
QKV = "float[B,S,16] q, float[B,S,8] k, float[B,S,8] v"
CACHES = "float[B,1,P,8] pk, float[B,1,P,8] pv"
CROSS = "float[B,S,8] q, float[B,L,8] k, float[B,L,12] v"
PAST = "float[B,2,P,4] pk, float[B,2,P,4] pv"
STEPS = [
    {"B": b, "S": s, "P": p, "L": s + 2}
    for b, s, p in [(1, 1, 0), (1, 3, 0), (2, 1, 5), (1, 4, 2), (3, 2, 0)]
]


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        (PROJECTED, "y = Attention<num_heads=2>(x, w, b)"),
        (PROJECTED, "y, present = Attention<num_heads=2>(x, w, b)"),
        (PROJECTED, "y = Attention<num_heads=2, qkv_hidden_sizes=[6,6,12]>(x, w, b)"),
        (PROJECTED + ", float[2,B,2,P,4] past", "y, present = Attention<num_heads=2>(x, w, b, _, past)"),
        (CROSS, "y = MultiHeadAttention<num_heads=2>(q, k, v)"),
        (CROSS, "y, nk, nv, qk = MultiHeadAttention<num_heads=2>(q, k, v)"),
        (
            "float[B,S,8] q, float[B,2,L,4] k, float[B,2,L,4] v",
            "y, nk, nv, qk = MultiHeadAttention<num_heads=2>(q, k, v)",
        ),
        (
            "float[B,S,8] q, float[B,L,8] k, float[B,L,8] v, " + PAST,
            "y, nk, nv, qk = MultiHeadAttention<num_heads=2>(q, k, v, _, _, _, pk, pv)",
        ),
        ("float[B,S,16] x, int64[B,S] at, float[9,4] c", "y = RotaryEmbedding(x, at, c, c)"),
        ("float[B,2,S,8] x, int64[1] at, float[9,4] c", "y = RotaryEmbedding(x, at, c, c)"),
        (
            "float[B,2,S,8] x, int64[3,B,S] at, float[9,4] c",
            "y = MRotaryEmbedding<mrope_section=[2,1,1]>(x, at, c, c)",
        ),
    ],
)
def test_attention(inputs, node):
    exact(inputs, node, sizes=STEPS)


def test_quantized_attention():
    inputs = "uint8[B,S,6] x, uint8[6,24] w, float[24] b, float[2,B,2,P,4] past"
    exact(
        inputs,
        "y, present = QAttention<num_heads=2>(x, w, b, s, s, _, z, z, past)",
        QUANTIZATION,
        sizes=STEPS,
    )


@pytest.mark.parametrize(
    "call",
    [
        "MultiHeadAttention<num_heads=2>(q, q, q, _, _, _, pk, pv, used, beams)",
        "DecoderMaskedMultiHeadAttention<num_heads=2, past_present_share_buffer=1, output_qk=1>"
        "(q, q, q, _, _, pk, pv, used)",
    ],
)
def test_decoding_into_a_buffer(call):
    inputs = f"float[B,1,8] q, {PAST}, int32[B,1,P] beams"
    exact(
        inputs, "y, nk, nv, qk = " + call, "int32[1] used = {2}", sizes=[{"B": 1, "P": 3}, {"B": 2, "P": 7}]
    )


def test_masked_cross_attention():
    inputs = "float[B,1,8] q, float[B,2,L,4] k, float[B,2,L,4] v"
    exact(
        inputs,
        "y, _, _, qk = DecoderMaskedMultiHeadAttention<num_heads=2, output_qk=1>(q, k, v)",
        sizes=STEPS,
    )


def grouped(inputs, node, totals):
    """The total length T is that of a mask, as in generated language models."""
    nodes = f"t = Shape(mask)\ntotal = Cast<to=6>(t)\n{node}"
    sizes = [step | {"T": total} for step in STEPS for total in totals(step)]
    return exact(
        inputs + ", float[T] mask, int32[B] last",
        nodes,
        sizes=sizes,
        feeds=lambda at: {"last": [at["T"] - 1] * at["B"]},
    )


@pytest.mark.parametrize(("inputs", "qkv"), [(QKV, "q, k, v"), ("float[B,S,32] q", "q, _, _")])
def test_grouped_cache_grows_or_is_a_buffer(inputs, qkv):
    node = (
        "y, nk, nv, qk = GroupQueryAttention<num_heads=2, kv_num_heads=1, qk_output=1>"
        f"({qkv}, pk, pv, last, total)"
    )
    shapes = grouped(f"{inputs}, {CACHES}", node, lambda at: (at["S"], at["S"] + 1, at["S"] + at["P"]))
    assert shapes["nk"] == ("B", 1, "max(P,T)", 8)


def test_grouped_without_a_past():
    node = "y, nk, nv = GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, k, v, _, _, last, total)"
    grouped(QKV, node, lambda at: [at["S"]])


def test_grouped_with_a_window_cache():
    node = (
        "y, nk, nv = GroupQueryAttention<num_heads=2, kv_num_heads=1, sliding_window_cache=1, "
        "local_window_size=2>"
        "(q, k, v, pk, pv, last, total)"
    )
    grouped(f"{QKV}, {CACHES}", node, lambda at: [at["S"] + 9])


@pytest.mark.parametrize(("bits", "cache"), [(8, "int8[B,1,P,8]"), (4, "uint8[B,1,P,4]")])
def test_grouped_with_a_quantized_cache(bits, cache):
    node = (
        f"y, nk, nv = GroupQueryAttention<num_heads=2, kv_num_heads=1, kv_cache_bit_width={bits}, "
        'k_quant_type="PER_TENSOR", v_quant_type="PER_TENSOR">'
        "(q, k, v, pk, pv, last, total, _, _, _, _, _, s, s)"
    )
    grouped(f"{QKV}, {cache} pk, {cache} pv, float[1] s", node, lambda at: [at["S"] + at["P"]])


def test_sparse_attention_writes_into_its_buffers():
    inputs = f"float[B,S,32] q, {CACHES}, int32[1,2] rows, int32[1,1] columns, int32[1] total, int32[B] n"
    node = (
        "y, nk, nv = SparseAttention<num_heads=2, kv_num_heads=1, sparse_block_size=16>"
        "(q, _, _, pk, pv, rows, columns, total, n)"
    )
    model = model_of(inputs, node)
    runner = Runner(model)
    feeds = make_feeds(model, {"B": 2, "S": 3, "P": 7, "rows": [[0, 1]], "total": [3], "n": [3, 3]})
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in feeds.items()}
    binding = runner.session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y")
    binding.bind_ortvalue_output("nk", values["pk"])
    binding.bind_ortvalue_output("nv", values["pv"])
    runner.session.run_with_iobinding(binding)
    assert [value.shape() for value in binding.get_outputs()] == [[2, 3, 16], [2, 1, 7, 8], [2, 1, 7, 8]]
    assert described(model) == "float[B,S,16] float[B,1,P,8] float[B,1,P,8]"


def test_grouped_total_that_is_data_stays_open():
    node = "y, nk, nv = GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, k, v, pk, pv, last, total)"
    model = model_of(f"{QKV}, {CACHES}, int32[B] last, int32 total", node)
    assert described(model) == "float[B,S,16] float[B,1,max(P,?),8] float[B,1,max(P,?),8]"


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        *(
            (
                f"float[B,S,{4 * heads}] q, float[B,S,{4 * kv_heads}] k, float[B,S,{3 * kv_heads}] v",
                f"y, state = LinearAttention<q_num_heads={heads}, kv_num_heads={kv_heads}, "
                'update_rule="linear">(q, k, v)',
            )
            for heads, kv_heads in [(2, 2), (4, 2), (1, 2)]
        ),
        ("float[B,S,3] a, float[3] h", "decay, beta = LinearAttentionGate(a, h, h, a)"),
        ("float[B,3,S] x, float[3,1,4] w", "y, state = CausalConvWithState(x, w)"),
        (
            "float[B,3,S] x, float[3,1,4] w, float[B,3,6] past",
            "y, state = CausalConvWithState<dilation=2>(x, w, _, past)",
        ),
        ("float[B,S,2,3] x, float[6,1,4] w", "y, state = CausalConvWithState<channels_last=1>(x, w)"),
        (
            "float[B,S,2,4] q, float[B,S,4,3] v, float[B,4,3,4] h",
            'y, state, update = GatedDeltaNet<update_rule="linear">(q, q, v, _, _, _, h)',
        ),
        (
            "float[B,S,28] q, float[B,4,3,4] h",
            'y, state = GatedDeltaNet<update_rule="linear">(q, _, _, _, _, _, h)',
        ),
        (
            "float[S,28] q, float[1,4,3,4] h",
            'y, state = GatedDeltaNet<update_rule="linear">(q, _, _, _, _, _, h)',
        ),
        (
            "float[S,B,3] x, uint8[2,3,20] w, uint8[2,5,20] r, float[2] s, uint8[2] z",
            'y, h, c = DynamicQuantizeLSTM<hidden_size=5, direction="bidirectional">'
            "(x, w, r, _, _, _, _, _, s, z, s, z)",
        ),
        (
            "float[S,B,3] x, float[1,20,7] w, float[1,20,5] r, float[1,5,2] qw, float[1,4,2] mw, "
            "float[1,2] v, float[B,L,4] m",
            "y, h, c = AttnLSTM<hidden_size=5>(x, w, r, _, _, _, _, _, qw, mw, v, m)",
        ),
    ],
)
def test_stateful_layers(inputs, node):
    exact(inputs, node, sizes=STEPS)


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("float[S,2,4] q, float[S,4,3] v", 'y, state = GatedDeltaNet<update_rule="linear">(q, q, v, starts)'),
        (
            "float[S,3] x, float[3,1,4] w, float[B,3,3] h",
            "y, state, update = VarlenCausalConvWithState(x, w, starts, _, h)",
        ),
        (
            "int64[S] x, int64[3] m, int64[4] sizes, int32[S] parts",
            "y, ids, segments, update = VarlenNGramHashMapping<max_ngram_size=3, n_head_per_ngram=2, "
            "pad_id=0>(x, m, sizes, starts, _, _, _, parts)",
        ),
    ],
)
def test_ragged_batches(inputs, node):
    sizes = [
        {"S": s, "B": b, "C": b + 1, "starts": np.linspace(0, s, b + 1)} for s, b in [(1, 1), (5, 2), (7, 3)]
    ]
    exact(inputs + ", int32[C] starts", node, sizes=sizes, feeds={"sizes": [7] * 4})
