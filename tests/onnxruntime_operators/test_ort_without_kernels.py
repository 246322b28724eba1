"""Operators and layouts that the CPU build cannot run. The expectations come from their documentation."""

import pytest
from one_node import assert_schema_agrees, described, model_of

CONSTANTS = "float s = {0.5}, uint8 z = {1}, int64 five = {5}"
CACHES = "float16[B,1,P,8] pk, float16[B,1,P,8] pv, int32[B] n, int32[1] total, int32[T,K] at"
PAGES = "float16[P,16,1,8] pages, int32[B] n, int32[B,K] at"
HEADS = "num_heads=2, kv_num_heads=1"
INDEXER = "float[8] g, float[P,4] c"
PYRAMID = "float[B,K,4] boxes, float[B,C,H,W] f"

ROTARY = "float16[B,S,2,16] x, float[8] g, int64[B,S] at, float[P,4] c"
MAMBA = (
    "bfloat16[R,514] x, bfloat16[C,384,3] conv, float[C,2,128,64] ssm, bfloat16[384,4] w, bfloat16[384] b, "
    "float[2] h, float[128] g, int32[1] row"
)
ORDERED = "int8[B,S,32] x, int8[32,64] w, float[64] b"

MICROSOFT = [
    (
        ROTARY,
        "y, n = RMSNormRotary<rotary_embedding_dim=8, input_width=8>(x, g, at, c, c)",
        "bfloat16[B,S,16] float[B,S,2,8]",
    ),
    (
        ROTARY.replace("[8]", "[16]"),
        "y, n = RMSNormRotary<rotary_embedding_dim=8, flatten_batch=1, output_fp16=1>(x, g, at, c, c)",
        "float16[1,B*S,32] float[B,S,2,16]",
    ),
    (
        MAMBA,
        "y, p, q, u, v = Mamba2Verify<heads=2, n_groups=1>(x, conv, ssm, w, b, h, h, h, g, row)",
        "bfloat16[R,128] bfloat16[C,384,3] float[C,2,128,64] bfloat16[R,384] float[R,128]",
    ),
    (
        "float16[B,S,8] x, float16[8,14] w",
        "r, y = RouterGateUpProj<router_size=4>(x, w)",
        "float16[B,S,4] float16[B,S,5]",
    ),
    (
        "int64[B,4] t, int32[2] status, int64[B,16] ctl, int64[B,2] ctx, int64[B,8] pre, int64[2] ring",
        "y, u, v = SpeculativePrefixCommit<head_rows=4>(t, t, status, ctl, ctx, pre, ring)",
        "int32[B] int64[B,16] int64[B,2]",
    ),
    (
        "int32[R,C] base, int32[R] counts, int32[N] at",
        'y, n, u = PackedSparseAttentionIndexerMerge<max_output_entries=6, policy_mode="append_range">'
        "(base, counts, at, at, at)",
        "int32[N,6] int32[N] int32[N]",
    ),
    (ORDERED, "y = QOrderedMatMul<order_A=1, order_B=0, order_Y=1>(x, s, w, s, s)", "int8[B,S,64]"),
    (
        ORDERED.replace("64", "32"),
        "y = QOrderedAttention<num_heads=2, order_input=1, order_weight=0, order_output=1>"
        "(x, s, s, s, s, w, w, w, s, s, s, b, b, b, s, s, s)",
        "int8[B,S,32]",
    ),
    ("float[B,S] x", "y, shape, strides = QuantizeBFP<bfp_type=0>(x)", "uint8[?] int64[2] int64[2]"),
    ("uint8[N] x, int64[2] n", "y = DequantizeBFP<bfp_type=0>(x, n, n)", "float[?,?]"),
    (
        "float[B,S,6] x, float[6,24] w, float[24] b, float[2,B,2,P,4] past, int32[1] n",
        "y, p = DecoderMaskedSelfAttention<num_heads=2, past_present_share_buffer=1>(x, w, b, _, past, _, n)",
        "float[B,S,8] float[2,B,2,P,4]",
    ),
    (
        "float[T,6] x, float[6,24] w, float[24] b, int32[B,S] at, int32[C] n",
        "y = PackedAttention<num_heads=2, qkv_hidden_sizes=[6,6,12]>(x, w, b, at, n)",
        "float[T,12]",
    ),
    (
        "float[T,2,3,4] q, int32[B,S] at, int32[C] n",
        "y = PackedMultiHeadAttention<num_heads=2>(q, _, _, _, at, n)",
        "float[T,8]",
    ),
    (
        "float[T,8] q, float[T,6] v, int32[B,S] at, int32[C] n",
        "y = PackedMultiHeadAttention<num_heads=2>(q, q, v, _, at, n)",
        "float[T,6]",
    ),
    (
        "float16[T,32] q, " + PAGES,
        f"y, k, v = PagedAttention<{HEADS}>(q, _, _, pages, pages, n, n, at)",
        "float16[T,16] float16[P,16,1,8] float16[P,16,1,8]",
    ),
    (
        "float16[T,16] q, float16[T,8] k, " + PAGES,
        f'y = PagedAttention<{HEADS}, kv_cache_layout="LATENT", v_head_size=4>(q, k, _, pages, _, n, n, at)',
        "float16[T,8]",
    ),
    (
        "float16[T,16] q, float16[T,8] k, " + PAGES,
        f"y = SparsePagedAttention<{HEADS}>(q, k, k, pages, pages, n, n, at, _, at, n)",
        "float16[T,16]",
    ),
    (
        "float16[B,S,32] q, " + CACHES,
        f"y, k, v = DynamicSparseAttention<{HEADS}>(q, _, _, pk, pv, _, _, at, n, n, total)",
        "float16[B,S,16] float16[B,1,P,8] float16[B,1,P,8]",
    ),
    (
        "float[S,B,8] q, float[8,8] w, float[8] b, bool f",
        "y, k, v = DecoderAttention<num_heads=2>(q, q, w, w, b, _, _, _, f, f, f, f)",
        "float[S,B,8] float[B,2,?,4] float[B,2,?,4]",
    ),
    (
        "float[B,S,8] x, float[8,24] w, float[24] b, float[B,S] m, int32[B,S] g",
        "y = LongformerAttention<num_heads=2, window=2>(x, w, b, m, w, b, g)",
        "float[B,S,8]",
    ),
    (
        "float[B,S,4] e, float16[B,2,S,4] q",
        "y, k = GemmaRotaryEmbedding(e, q, q, q, q)",
        "float16[B,2,S,4] float16[B,2,S,4]",
    ),
    ("float[32,H] table", "y = RelativePositionBias<max_distance=128>(table, five, five)", "float[1,H,5,5]"),
    (
        "float[B,S,8] q, float[8] b",
        "y = GatedRelativePositionBias<num_heads=2>(q, b, b, b, b, b)",
        "float[B,2,S,S]",
    ),
    (
        "float[T,8] q, float[8] b, int32[B,S] at",
        "y = GatedRelativePositionBias<num_heads=2>(q, b, b, b, b, b, at)",
        "float[B,2,S,S]",
    ),
    (
        "float[B,S,8] x, int32[B] n",
        "y, at, sums, longest = RemovePadding(x, n)",
        "float[?,8] int32[B,S] int32[1+B] int32[1]",
    ),
    ("float[T,8] x, int32[B,S] at", "y = RestorePadding(x, at)", "float[B,S,8]"),
    (
        "float[B,S,24] q, float[B,T,8] past, " + INDEXER,
        'y, k = SparseAttentionIndexer<policy_mode="qsa", compress_ratio=4, token_budget=8>'
        "(q, _, g, g, c, c, _, past)",
        "int32[B,S,11] float[B,S+T,8]",
    ),
    (
        "float[T,24] q, int32[C] starts, int32[B] n, float[B,6,8] keys, float[B,7,8] buffer, "
        "int32[B,2] used, " + INDEXER,
        'y, counts, k, b, _, u = PackedSparseAttentionIndexer<policy_mode="qsa", compress_ratio=4, '
        "token_budget=8, state_capacity=6>"
        "(q, _, g, g, c, c, starts, n, _, _, _, _, keys, buffer, _, used)",
        "int32[T,11] int32[T] float[B,6,8] float[B,7,8] int32[B,2]",
    ),
    (
        "float[B,24] q, int32[C] starts, int32[B] n, float[B,6,8] keys, float[B,7,8] buffer, "
        "int32[B,2] used, int32[1] mode, int32[B,20] merged, int32[B] each, " + INDEXER,
        'y, counts, k, b, _, u, _, status = PackedSparseAttentionIndexer<policy_mode="qsa", '
        "compress_ratio=4, token_budget=8, state_capacity=6, max_output_entries=20>"
        "(q, _, g, g, c, c, starts, n, _, _, _, _, keys, buffer, _, used, _, _, mode, merged, each, "
        "each)",
        "int32[B,20] int32[B] float[B,6,8] float[B,7,8] int32[B,2] int32[B]",
    ),
    ("float[B,H,W,8] x, float[8] g", "y = GroupNorm<activation=1, groups=2>(x, g, g)", "float[B,H,W,8]"),
    (
        "float[B,H,W,8] x, float[8] g, float[B,8] skip",
        "y, sum = SkipGroupNorm<activation=1, groups=2>(x, g, g, skip)",
        "float[B,H,W,8] float[B,H,W,8]",
    ),
    (
        "float[B,8] x, float[8] g, float[8,3] down, float[3,8] up, float[8,2] w",
        "y, gate, streams = HyperConnectionLowRankMix<num_branches=2>(x, g, down, up, w)",
        "float[B,4] float[B,2] float[B,8]",
    ),
    ("float[B,S,8] x, float[8] b", "y = BiasAdd(x, b, x)", "float[B,S,8]"),
    ("float[B,S,8] x, float[8] b", "y = BiasSplitGelu(x, b)", "float[B,S,4]"),
    ("float[B,8] x", "y = SwiGLU(x)", "float[B,4]"),
    ("float[B,8] x", "y = SwiGLU(x, x)", "float[B,8]"),
    ("float[B,8] x, float[8] b", "y, mask = BiasDropout(x, b)", "float[B,8] bool[B,8]"),
    ("float[5,8] x", "y, mask = BitmaskDropout(x)", "float[5,8] uint32[2]"),
    ("float[B,S,K] x, float[K,N] w", "y = GemmFastGelu(x, w)", "float[B,S,N]"),
    ("float[M,K] a, float[N,K] b", "y = GemmFloat8<transB=1, dtype=10>(a, b)", "float16[M,N]"),
    (
        "float[B,32] a, uint8[3,2,8] b, float[3,2] c",
        'y = MatMulNBitsMlp<K=32, N=3, block_size=16, activation="silu">(a, _, _, b, c, _, b, c)',
        "float[B,3]",
    ),
    (
        "float[B,32] a, float[32] g, uint8[3,2,8] b, float[3,2] c",
        "q, k, v, sum = MatMulNBitsQkv<K=32, Nq=6, Nkv=3, block_size=16>(a, a, g, b, c, _, b, c, _, b, c)",
        "float[B,6] float[B,3] float[B,3] float[B,32]",
    ),
    (
        "float16[B,32] a, uint8[N,16] b, uint8[N,2] c",
        "y = MatMulBlockQuantizedFp4Weight(a, b, c, s)",
        "float16[B,N]",
    ),
    ("float[N,8] table, int64[B,S] at", "y = TorchEmbedding(table, at)", "float[B,S,8]"),
    ("uint8[B,1] a, uint8[N] b", "y = MulInteger(a, z, b, z)", "int32[B,N]"),
    ("uint8[B,S,N] x", "y = QLinearReduceMean<axes=[1], keepdims=0>(x, s, z, s, z)", "uint8[B,N]"),
    ("float[B,S,2] a, float[S,2] b", "y = ComplexMul(a, b)", "float[B,S,2]"),
    ("float[B,8] x", "y = Rfft<signal_ndim=1>(x)", "float[B,5,2]"),
    ("float[B,5,2] x", "y = Irfft<signal_ndim=1>(x)", "float[B,8]"),
    ("float[B,S] x", "y = IsAllFinite(x, x)", "bool[]"),
    ("float[B,S] x", "y = QuantizeWithOrder<order_input=1, order_output=1>(x, s)", "int8[B,S]"),
    ("int8[B,S] x", "y = DequantizeWithOrder<order_input=1, order_output=1, to=10>(x, s)", "float16[B,S]"),
    ("float[N,H,W,3] x, float[8,3,2,3] w", "y = NhwcConv<kernel_shape=[3,2]>(x, w)", "float[N,H-2,W-1,8]"),
    ("float16[N,H,W,3] x, float16[8,3,3,2] w", "y = NhwcFusedConv(x, w)", "float16[N,H-2,W-1,8]"),
]

CHANNELS_LAST = [
    ("float[N,H,W,3] x, float[8,3,3,2] w", "y = Conv(x, w)", "float[N,H-2,W-1,8]"),
    ("float[N,H,W,3] x, float[3,8,2,2] w", "y = ConvTranspose<strides=[2,2]>(x, w)", "float[N,2*H,2*W,8]"),
    ("uint8[N,H,W,3] x, uint8[8,3,3,2] w", "y = QLinearConv(x, s, z, w, s, z, s, z)", "uint8[N,H-2,W-1,8]"),
    (
        "uint8[N,H,W,3] x, uint8[3,8,2,2] w",
        "y = QLinearConvTranspose<strides=[2,2]>(x, s, z, w, s, z, s, z)",
        "uint8[N,2*H,2*W,8]",
    ),
    *(
        ("float[N,H,W,3] x", f"y = {kind}Pool<kernel_shape=[3,2]>(x)", "float[N,H-2,W-1,3]")
        for kind in ["Average", "Max", "Lp"]
    ),
    *(
        ("float[N,H,W,3] x", f"y = Global{kind}Pool(x)", "float[N,1,1,3]")
        for kind in ["Average", "Max", "Lp"]
    ),
    ("uint8[N,H,W,3] x", "y = QLinearAveragePool<kernel_shape=[3,2]>(x, s, z, s, z)", "uint8[N,H-2,W-1,3]"),
    ("float[N,H,W,3] x, float[3] g", "y = BatchNormalization(x, g, g, g, g)", "float[N,H,W,3]"),
    ("float[N,H,W,3] x, float[3] g", "y = InstanceNormalization(x, g, g)", "float[N,H,W,3]"),
    ("float[N,H,W,3] x", "y = LRN<size=3>(x)", "float[N,H,W,3]"),
    ("float[N,H,W,8] x", "y = DepthToSpace<blocksize=2>(x)", "float[N,2*H,2*W,2]"),
    ("float[N,4,6,3] x", "y = SpaceToDepth<blocksize=2>(x)", "float[N,2,3,12]"),
    ("float[N,4,6,3] x, float[N,H,W,2] grid", "y = GridSample(x, grid)", "float[N,H,W,3]"),
    (
        "float[N,H,W,3] x",
        "by = Constant<value_floats=[1.0,2.0,3.0,1.0]>()\ny = Resize(x, _, by)",
        "float[N,2*H,3*W,3]",
    ),
]

TENSORRT = [
    (
        PYRAMID,
        'y = PyramidROIAlign_TRT<pooled_size=7, plugin_version="1">(boxes, f, f, f, f)',
        "float[B,K,C,7,7]",
    ),
    (
        PYRAMID,
        'y = MultilevelCropAndResize_TRT<pooled_size=7, image_size=[9,9], plugin_version="1">'
        "(boxes, f, f, f, f)",
        "float[B,K,C,7,7]",
    ),
    (
        "float[B,K,4] boxes, float[B,K,C] scores",
        "n, b, p, c = EfficientNMS_TRT<max_output_boxes=9, background_class=-1, box_coding=0, "
        'iou_threshold=0.5, score_threshold=0.5, score_activation=0, plugin_version="1">'
        "(boxes, scores)",
        "int32[B,1] float[B,9,4] float[B,9] int32[B,9]",
    ),
]


@pytest.mark.parametrize(
    ("domain", "inputs", "node", "expected"),
    [("com.microsoft", *case) for case in MICROSOFT]
    + [("com.ms.internal.nhwc", *case) for case in CHANNELS_LAST]
    + [("", *case) for case in TENSORRT],
)
def test_documented_shapes(domain, inputs, node, expected):
    model = model_of(inputs, node, CONSTANTS, domain)
    assert described(model) == expected
    assert_schema_agrees(model)


@pytest.mark.parametrize("buffered", range(8))
@pytest.mark.parametrize("tokens", [1, 3, 9])
def test_compressing_indexer(buffered, tokens):
    inputs = (
        f"float[B,{tokens},16] q, float[B,5,8] past, float[2,B,{buffered},16] buffer, {INDEXER}, "
        f"float[4,16] bias, float[B,{tokens},2] heads, int64[B,{tokens}] at"
    )
    node = (
        'y, keys, kept = SparseAttentionIndexer<policy_mode="csa", compress_ratio=4, index_topk=3>'
        "(q, q, g, g, c, c, _, past, q, bias, heads, at, _, buffer)"
    )
    model = model_of(inputs, node)
    assert "?" not in described(model)
    assert_schema_agrees(model)


@pytest.mark.parametrize(
    ("inputs", "node", "expected"),
    [
        ("float[B,S,2,3,4] q", "y = MultiHeadAttention<num_heads=2>(q)", "float[B,S,8]"),
        ("float[B,S,8] q, float[B,L,2,2,4] kv", "y = MultiHeadAttention<num_heads=2>(q, kv)", "float[B,S,8]"),
        ("float[B,1,24] q", "y = DecoderMaskedMultiHeadAttention<num_heads=2>(q)", "float[B,1,8]"),
        (
            "float[B,S,6] x, float[6,24] w, float[2,B,2,P,4] past, int32[1] n",
            "y, p = Attention<num_heads=2, past_present_share_buffer=1>(x, w, _, _, past, _, n)",
            "float[B,S,8] float[2,B,2,P,4]",
        ),
        ("float[N,H,W,3] x, float[8,3,2,3] w", "y = NhwcConv(x, w)", "float[N,H-2,W-1,8]"),
        ("uint16[B,K] a, uint16[K,N] b", "y = MatMulInteger16(a, b)", "uint32[B,N]"),
        ("uint8[B,S,N] x", "y = ReduceSumInteger<axes=[1], keepdims=1>(x)", "uint32[B,1,N]"),
        ("float[B,S] a, int64[N] b", "c, d = AllReduce(a, b)", "float[B,S] int64[N]"),
        (
            "float[B,S] x",
            "c, y, n = PythonOp<output_tensor_types=[10,7], output_tensor_ranks=[2,0]>(x)",
            "int64[] float16[?,?] int64[]",
        ),
        (
            "float16[B,C] x, int64[B] t",
            "loss, p = SoftmaxCrossEntropyLossInternal<output_type=1>(x, t, _, five)",
            "float[] float[B,C]",
        ),
        (
            "float[B,C,S] x, int64[B,S] t",
            'loss = NegativeLogLikelihoodLossInternal<reduction="none">(x, t, _, five)',
            "float[B,S]",
        ),
    ],
)
def test_beyond_this_build(inputs, node, expected):
    assert described(model_of(inputs, node, CONSTANTS)) == expected


def test_memcpy_keeps_the_contents():
    nodes = "a = Shape(x)\nb = MemcpyToHost(a)\nc = MemcpyFromHost(b)\ny = ConstantOfShape(c)"
    assert described(model_of("float[B,S] x", nodes, domain="")) == "float[B,S]"


def test_context_nodes_keep_their_declared_outputs():
    model = model_of("float[B,3] x", "y = EPContext(x)")
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    assert described(model) == "float[B,3]"
