"""Products, normalizations, and elementwise and text operators, against their CPU kernels."""

import itertools

import numpy as np
import onnxruntime
import pytest
from one_node import QUANTIZATION, described, exact, model_of
from oracle import RunError, Runner, assert_exact

IDS = "int32[B,S] ids, float[9,4] w, float[16,4] p, float[4] g"
NOT_EMPTY = [{"B": 1, "S": 1, "N": 1}, {"B": 2, "S": 5, "N": 3}, {"B": 3, "S": 2, "N": 7}]


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        *(
            ("float[B,S,4] x", f"y = {name}(x)")
            for name in [
                "Gelu",
                "FastGelu",
                "QuickGelu",
                "ScaledSiLU",
                "SampleOp",
                "Trilu",
                "BranchwiseRMSNorm",
            ]
        ),
        *(("float[B,S,4] x, float[4] b", f"y = {name}(x, b)") for name in ["BiasGelu", "FastGelu"]),
        ("float[B,S,4] x, float[B,S,1] g", "y = GatedAdd(x, x, g)"),
        ("float[B,S,4] x, float[2] g", "y = GatedRMSNorm(x, g, x)"),
        ("float[B,3,3] x", "y = Inverse(x)"),
        (
            "float[B,S,4] x, float[S,4] skip, float[4] g",
            "y, mean, deviation, sum = SkipLayerNormalization(x, skip, g, g, g)",
        ),
        ("float[B,4] x, float[4] g", "y, mean, deviation, sum = SkipSimplifiedLayerNormalization(x, x, g)"),
        ("float16[B,S,4] x, float16[4] g", "y, _, _, sum = SkipSimplifiedLayerNormalization(x, x, g)"),
        (IDS, "y, lengths, sum = EmbedLayerNormalization(ids, ids, w, p, w, g, g, ids)"),
        (IDS, "y, lengths = EmbedLayerNormalization(ids, _, w, p, _, g, g)"),
        (
            IDS.replace("float", "uint8"),
            "y, lengths = QEmbedLayerNormalization(ids, _, w, p, _, g, g, ids, s, s, _, s, s, z, z, _, z, z)",
        ),
        ("float[B,S,2,4] k, float[B,S,4] v, float[2,4] g", "y, normed = EngramGate(k, k, v, g, g, g)"),
        ("float[B,S,2,4] x, float[B,S,2] mix", "y = HyperConnectionPreMix(x, mix)"),
        ("float[B,S,8] x, float[B,S,2] mix", "y = HyperConnectionPreMix<num_branches=2>(x, mix)"),
        ("float[B,2,4] x, float[B,4] h, float[B,2] mix", "y = HyperConnectionPostMix(x, h, mix)"),
        ("float[B,S,N] a, float[N] b", "y = FusedMatMul<transB=1>(a, b)"),
        ("float[N] a, float[B,N,S] b", "y = FusedMatMul<transA=1>(a, b)"),
        ("float[B,N,S] a, float[N,3] b", "y = TransposeMatMul<transA=1>(a, b)"),
        ("float[N,B] a, float[S,N] b", 'y = FusedGemm<transA=1, transB=1, activation="Relu">(a, b)'),
        ("float[B,S,N] a, uint8[N,3] b", "y = DynamicQuantizeMatMul(a, b, s, z)"),
        ("uint8[B,S,N] a, uint8[N,3] b", "y = MatMulIntegerToFloat(a, b, s, s)"),
        ("int16[B,S,N] a, int16[N,3] b", "y = MatMulInteger16(a, b)"),
        ("uint8[B,N] a, uint8[S,N] b", "y = QGemm<transB=1>(a, s, z, b, s, z)"),
        ("uint8[N,B] a, uint8[N,S] b", "y = QGemm<transA=1>(a, s, z, b, s, z, _, s, z)"),
        *(
            (
                f"float[{dims}] a, uint8[3,2,8] b, float[3,2] c",
                "y = MatMulNBits<K=32, N=3, block_size=16>(a, b, c)",
            )
            for dims in ["32", "B,32", "B,S,32"]
        ),
        (
            "float[B,S,32] a, uint8[48] b, float[6] c",
            "y = MatMulBnb4<K=32, N=3, block_size=16, quant_type=1>(a, b, c)",
        ),
        (
            "float[B,3] a, uint8[16] b, float[1] c",
            "y = MatMulBnb4<K=6, N=3, transB=0, block_size=32, quant_type=1>(a, b, c)",
        ),
        (
            "uint8[N,18] table, int64[B,S] at",
            "y = GatherPacked<K=32, packed_type=2, output_dtype=1>(table, at)",
        ),
        (
            "float[B,4] x, float[B,2] r, uint8[2,8,2] up, float[2,8] us, uint8[2,4,2] down, float[2,4] ds",
            'y = QMoE<activation_type="swiglu", swiglu_fusion=1>(x, r, up, us, _, down, ds)',
        ),
        ("float[B,N] a, float[S,N] b", "y = CDist(a, b)"),
        ("float[B,4] x, float[B,2] r, float[2,8,4] up, float[2,4,8] down", "y = MoE(x, r, up, _, down)"),
        ("float[B,S,4] x, float[4] b", "y = MoEGroupRouter<top_k=2>(x, b)"),
        *(
            ("uint8[B,1,S] a, uint8[N,1] b", f"y = {name}(a, s, z, b, s, z, s, z)")
            for name in ["QLinearAdd", "QLinearMul"]
        ),
        *(
            ("uint8[B,S] x", f"y = {name}(x, s, z, s, z)")
            for name in ["QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax<opset=13>"]
        ),
        ("bool[B,1,1] c, uint8[S,1] a, uint8[N] b", "y = QLinearWhere(c, a, s, z, b, s, z, s, z)"),
        ("uint8[B,S] a, uint8[B,N] b", "y = QLinearConcat<axis=-1>(s, z, a, s, z, b, s, z, a, s, z)"),
        ("float[B,S] x", "y = QuantizeLinear(x, s)"),
        ("float[B,3] x, float[3] scale, int16[3] zero", "y = QuantizeLinear<axis=1>(x, scale, zero)"),
        ("uint8[B,S] x", "y = DequantizeLinear(x, s, z)"),
        ("float[B,S,3] x, int64[N,2] at", "y = GatherND(x, at)"),
        ("float[B,S] x", "y = UnfoldTensor<dim=0, size=3, step=2>(x)"),
        ("float[B,S] x", "y = UnfoldTensor<size=2>(x)"),
        ("int32[B,S] x", "y = MurmurHash3(x)"),
        ("string[B] x", "y = MurmurHash3<positive=0>(x)"),
        ("int64[B,S] ids, float[B,9] scores", "y = NGramRepeatBlock<ngram_size=2>(ids, scores)"),
        ("int32[S,5] x, float[6,1,2,3] w, float[6] b, float[9,3] c", "y = WordConvEmbedding(x, w, b, c)"),
    ],
)
def test_exact(inputs, node):
    exact(inputs, node, QUANTIZATION)


@pytest.mark.parametrize(
    ("inputs", "node", "constants"),
    [
        ("float[B,S] x", "y = ExpandDims(x, axis)", "int32 axis = {-1}"),
        ("float[B,S] x", "y = ExpandDims(x, axis)", "int32 axis = {1}"),
        ("float[B,S] x", "y = Pad(x, pads)", "int64[4] pads = {1, 0, 2, 3}"),
        ("float[B,S] x", "y = Pad(x, pads)", "int64[1,4] pads = {1, 0, 2, 3}"),
        ("float[N] x", "n = Size(x)\ny = Range(two, n)", "int64 two = {2}"),
        ("float[N] x", "n = Shape(x)\ny = Range(two, n, two)", "int64[1] two = {2}"),
        (
            "int64[B,S] x",
            "y, ids = NGramHashMapping<max_ngram_size=2, n_head_per_ngram=3, pad_id=0>(x, m, n)",
            "int64[2] m = {3, 5}, int64[3] n = {7, 7, 7}",
        ),
    ],
)
def test_exact_with_constants(inputs, node, constants):
    exact(inputs, node, constants)


def test_a_product_with_packed_weights():
    try:
        exact("float[B,32] a, uint8[63] b", "y = MatMulFpQ4(a, b, dims)", "int64[2] dims = {32, 3}")
    except RunError as error:
        if "not yet supported on this hardware" not in str(error):
            raise
        pytest.skip("onnxruntime has this kernel only for some processors")


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("float[B,S,4] x, float[4] g", "y, deviation = SimplifiedLayerNormalization(x, g)"),
        ("float[B,3,4] x, float[3,4] g", "y, deviation = SimplifiedLayerNormalization<axis=1>(x, g)"),
        ("float[B,S] x", "y = Affine<alpha=2.0, beta=1.0>(x)"),
        ("float[B,S] x", "y = ParametricSoftplus<alpha=2.0, beta=1.0>(x)"),
        ("float[B,S] x", "y = ScaledTanh<alpha=2.0, beta=1.0>(x)"),
        ("float[B,S] x", "y = Scale<scale=2.0>(x)"),
        ("float[B,1,S,N] x", "y = ImageScaler<scale=2.0, bias=[1.0]>(x)"),
        ("float[B,1,S,N] x", "y = Crop<border=[1,0,2,1]>(x)"),
        ("float[B,1,S,N] x", "y = Crop<border=[1,0,0,0], scale=[2,3]>(x)"),
        ("float[B,S] x", "y = DynamicSlice(x, one, four, one)"),
    ],
)
def test_in_the_default_domain(inputs, node):
    model = model_of(inputs, node, "int64[1] one = {1}, int64[1] four = {4}", domain="")
    model.opset_import[0].version = 9
    assert_exact(model)


@pytest.mark.parametrize("flags", list(itertools.product((0, 1), repeat=4)))
def test_fused_matmul_transposes(flags):
    def stored(rows, columns, swaps_matrix, swaps_batch):
        first, last = (columns, rows) if swaps_matrix else (rows, columns)
        return f"{first},B,2,{last}" if swaps_batch else f"B,2,{first},{last}"

    inputs = f"float[{stored('S', 'K', *flags[:2])}] a, float[{stored('K', 'N', *flags[2:])}] b"
    attributes = "transA={}, transBatchA={}, transB={}, transBatchB={}".format(*flags)
    assert exact(inputs, f"y = FusedMatMul<{attributes}>(a, b)")["y"] == ("B", 2, "S", "N")


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("indices", ["int64[B,S]", "int32"])
def test_gather_of_packed_bytes(bits, indices):
    inputs = f"uint8[5,{4 * bits}] data, {indices} at, float[5,2] scales"
    assert (
        exact(inputs, f"y = GatherBlockQuantized<bits={bits}, block_size=16>(data, at, scales)")["y"][-1]
        == 32
    )


def test_gather_of_nibbles():
    node = "y = GatherBlockQuantized<gather_axis=1, quantize_axis=2, block_size=16>(data, at, scales)"
    nibbles = f"int4[1,2,16] data = {{{', '.join('0' * 16)}}}"
    exact("int64[B,S] at, float16[1,2,1] scales", node, nibbles)


def test_counts_that_depend_on_data():
    shapes = exact("float[N] x", "y, at, counts = Unique(x)", but=["y", "counts"])
    assert shapes["y"] == shapes["counts"]
    assert exact("float[B,S] x", "y = DynamicTimeWarping(x)", sizes=NOT_EMPTY, but=["y"])["y"][0] == 2
    tokens = "int64[N] source, int64[S] current, int64[1] at"
    exact(tokens, "y, next = BifurcationDetector(source, current, at)", sizes=NOT_EMPTY)


@pytest.mark.parametrize(
    ("dims", "expected"),
    [
        ("3", "string[3,?]"),
        ("2,3", "string[2,3,?]"),
        ("2,0", "string[2,0]"),
        ("0,2", "string[0,0]"),
        ("N", "string"),
    ],
)
def test_tokenizer_adds_no_axis_to_an_empty_input(dims, expected):
    call = (f"string[{dims}] x", 'y = Tokenizer<mark=0, mincharnum=1, pad_value="#", separators=[" "]>(x)')
    exact(*call, but=["y"])
    assert described(model_of(*call)) == expected


DECODER = (
    """decoder = step (int32[b,s] input_ids, int32[b,s] position_ids, int32[b,t] attention_mask,
    float[2,b,1,p,4] past_0) => (float[b,s,5] logits, float[2,b,1,t,4] present_0)
    <float[5,5] table = {%s}, float[4,12] w = {%s}, float[12] bias = {%s}, float[5,4] embedding = {%s}> {
    logits = Gather(table, input_ids) x = Gather(embedding, input_ids)
    y, present_0 = com.microsoft.Attention<num_heads=1, unidirectional=1>(x, w, bias, attention_mask, past_0)
}, eos_token_id=4, pad_token_id=3, vocab_size=5""".replace("\n", " ")
    % tuple(", ".join(str(i % 7) for i in range(count)) for count in (25, 48, 12, 20))
)


@pytest.mark.parametrize(
    "node",
    [
        "y = GreedySearch<DECODER>(ids, length)",
        "y = Sampling<DECODER>(ids, length)",
        "y, final, scores = BeamSearch<DECODER>(ids, length, returned, beams, returned, penalty)",
    ],
)
def test_generation(node):
    constants = "int32[1] length = {9}, int32[1] beams = {3}, int32[1] returned = {2}, float[1] penalty = {1}"
    exact("int32[B,S] ids", node.replace("DECODER", DECODER), constants, sizes=NOT_EMPTY)


def test_sparse_times_dense():
    model = model_of("sparse_tensor(float[K,M]) a, float[K,N] b", "y = SparseToDenseMatMul<transA=1>(a, b)")
    assert described(model) == "float[M,N]"
    entries, at = np.ones(1, np.float32), np.zeros((1, 2), np.int64)
    a = onnxruntime.SparseTensor.sparse_coo_from_numpy(
        [2, 3], entries, at, onnxruntime.OrtDevice.make("cpu", 0)
    )
    feeds = {
        "a": onnxruntime.OrtValue.ort_value_from_sparse_tensor(a),
        "b": onnxruntime.OrtValue.ortvalue_from_numpy(np.ones((2, 5), np.float32)),
    }
    assert Runner(model).session.run_with_ort_values(["y"], feeds)[0].shape() == [3, 5]


@pytest.mark.parametrize("stopwords", ["", ', stopwords=["0"]'])
def test_normalized_strings_are_never_empty_for_the_tokenizer(stopwords):
    nodes = (
        f'words = StringNormalizer<locale="C"{stopwords}>(x)\n'
        'y = Tokenizer<mark=0, mincharnum=1, pad_value="#", separators=[" "]>(words)'
    )
    shapes = exact("string[N] x", nodes, but=["words", "y"])
    assert shapes["y"][:-1] == shapes["words"]
