"""An annotated model behaves as its original, also where onnx or onnxruntime would trip over a true shape."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx_light.onnx_optim.shape_inference import infer_shapes
from oracle import Runner, backend_cases, make_feeds, ours, parse, written_shapes
from oracle.harm import harm_when_embedded

from .harmless import CONSTANTS, HIDDEN, either, harmless, squeezed_if_one

MISCOUNTED = [
    ("1,5", "MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(h)", "", (1, 3)),
    ("1,6", "AveragePool<kernel_shape=[1], strides=[3], ceil_mode=1>(h)", "", (1, 2)),
    ("1,2", "PRelu(h, w)", "float[3,2] w = {1, 2, 3, 4, 5, 6}", (3, 2)),
    ("1,2", 'Einsum<equation="bij,ij->bij">(h, w)', "float[3,2] w = {1, 2, 3, 4, 5, 6}", (3, 2)),
    (
        "1,3",
        'ConvTranspose<auto_pad="SAME_UPPER", strides=[2], output_padding=[1]>(h, w)',
        "float[1,1,3] w = {1, 2, 3}",
        (1, 6),
    ),
]


@pytest.mark.parametrize("source", [HIDDEN, "h = Neg(x)"])
@pytest.mark.parametrize(("dims", "call", "weights", "sizes"), MISCOUNTED)
def test_a_size_that_onnx_miscounts(source, dims, call, weights, sizes):
    shapes = harmless(f"""(float[B,{dims}] x) => (float[?,?,?] y, int64[?] n)
        <{CONSTANTS}{", " if weights else ""}{weights}> {{ {source} p = {call} y = Relu(p) n = Shape(y) }}""")
    assert tuple(map(int, shapes["y"][1:])) == sizes
    # Where onnx sees the operand only through us, it is enough to keep that from it.
    assert (shapes["y"][1:] == sizes) == (source == HIDDEN)


@pytest.mark.parametrize("source", [HIDDEN, "h = Neg(x)"])
def test_a_rank_that_onnx_miscounts(source):
    call = "ConvTranspose<output_shape=[3, 2], strides=[2, 2]>(h, w)"
    harmless(f"""(float[B,1,2,3] x) => (int64[?] n) <{CONSTANTS}, float[1,1,1,1] w = {{1}}>
        {{ {source} p = {call} y = Relu(p) n = Shape(y) }}""")


def test_a_pool_that_onnx_counts_right_keeps_its_numbers():
    text = "(float[B,1,6] x) => (y) { y = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x) }"
    assert harmless(text)["y"] == ("B", 1, 3)


@pytest.mark.parametrize(
    ("dims", "call", "constants"),
    [
        ("1,8", 'MaxPool<kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER">(h)', ""),
        ("1,10", 'Resize(h, "", scales)', ", float[3] scales = {1, 1, 0.7}"),
        ("1,4", "Slice(h, last, far, last, last)", ", int64[1] far = {9223372036854775807}"),
    ],
)
def test_a_size_on_which_runtimes_disagree(dims, call, constants):
    harmless(f"""(float[B,{dims}] x) => (int64[?] n) <{CONSTANTS}{constants}> {{
        {HIDDEN} p = {call} n = Shape<start=2>(p) }}""")


NORMALIZED = 'ai.onnx.ml.Normalizer<norm="L2">'


@pytest.mark.parametrize("dims", ["B,2", "3,2", "B", '"a + b",2'])
def test_a_normalizer_never_runs_in_place(dims):
    text = f"""(float[{dims}] x) => (y) {{
        a = Neg(x) b = {NORMALIZED}(a) c = Identity(b) d = {NORMALIZED}(c) y = Neg(d) }}"""
    shapes = harmless(text, [{"B": 3, "a + b": 2}])
    assert shapes["a"] == shapes["c"] == shapes["y"]
    assert len({shapes[name] for name in "abd"}) == 3


def test_a_normalizer_that_ends_a_function():
    harmless(f"""(float[B,2] x) => (y) {{ a = Neg(x) b = local.F(a) y = Neg(b) }}
        <domain: "local", opset_import: ["ai.onnx.ml": 1]>
        F (v) => (w) {{ w = {NORMALIZED}(v) }}""")


def test_tree_ensembles_may_run_in_place():
    """With as many targets as features, their output is spelt like their input."""
    trees = range(100)
    attributes = {
        "nodes_treeids": [tree for tree in trees for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * 100,
        "nodes_featureids": [tree % 2 for tree in trees for _ in range(3)],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"] * 100,
        "nodes_values": [0.0] * 300,
        "nodes_truenodeids": [1, 0, 0] * 100,
        "nodes_falsenodeids": [2, 0, 0] * 100,
        "target_treeids": [tree for tree in trees for _ in range(2)],
        "target_nodeids": [1, 2] * 100,
        "target_ids": [tree // 50 for tree in trees for _ in range(2)],
        "target_weights": [5.0, -3.0] * 100,
    }
    model = parse("(float[B,2] x) => (y) { y = ai.onnx.ml.Scaler(x) }")
    model.opset_import[1].version = 3
    model.graph.node[0].CopyFrom(
        helper.make_node(
            "TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", n_targets=2, **attributes
        )
    )
    for rows in 1, 7, 1000:
        Runner(model).run({"B": rows})
        assert harm_when_embedded(model, make_feeds(model, {"B": rows}), ours) is None


def test_every_operator_of_the_standard_in_the_middle_of_a_model():
    forms = {}
    for case in backend_cases.all_cases():
        node, *others = case.model.graph.node
        if not others and all(isinstance(data, np.ndarray) and data.size for data in case.data_sets[0][0]):
            forms.setdefault((node.op_type, len(node.input), *(a.name for a in node.attribute)), case)
    assert len(forms) > 300
    for case in forms.values():
        model, _ = backend_cases.prepare(case, "static")
        given = dict(zip((value.name for value in case.model.graph.input), case.data_sets[0][0], strict=True))
        feed = {value.name: given[value.name] for value in model.graph.input}
        assert harm_when_embedded(model, feed, ours) is None, case.name


def test_a_scan_keeps_the_ranks_that_onnxruntime_needs():
    model = parse("""(float[2,6] x, int64[K] s) => (y) <float[3,4] t> { c = Abs(s) t = Reshape(x, c)
        y = Scan<num_scan_inputs=1, body = b (float[] i) => (float[] o) { o = Relu(i) }>(t) }""")
    annotated, feed = infer_shapes(model), make_feeds(model, {"s": [3, 4]})
    assert written_shapes(annotated)["t"] == (None, None)
    assert onnxruntime.InferenceSession(annotated.SerializeToString()).run(None, feed)[0].shape == (3, 4)


@pytest.mark.parametrize("condition", ['""', "go"])
def test_a_loop_keeps_the_rank_of_its_first_condition(condition):
    harmless(f"""(float[B] x) => (y) <int64 n = {{5}}, bool go = {{1}}, int64[1] two = {{2}}> {{
        y = Loop(n, {condition}, x) <body = step (int64 i, bool k, float[] p) => (bool[] again, float[] o) {{
            again = Less(i, two) o = Cast<to=1>(k) }}>
    }}""")


def test_an_output_keeps_the_rank_that_the_checker_needs():
    text = "(float[6] x, int64[K] s) => (float[rows,3] y{}) {{ c = Abs(s) y = Reshape(x, c) z = Neg(y) }}"
    annotated = infer_shapes(parse(text.format("")))
    onnx.checker.check_model(annotated, full_check=True)
    assert written_shapes(annotated) == {"c": ("K",), "y": ("rows", None), "z": None}
    assert written_shapes(infer_shapes(parse(text.format(", float[] z"))))["y"] is None


def test_a_shape_of_an_inner_if_that_onnxruntime_inlines():
    text = f"""(float[2,3,1] x, float[B] w) => (r, m) <{CONSTANTS}, bool[1] c = {{1}}> {{
        sb = Shape(w) go = Equal(sb, one)
        r, m = If(go) <then_branch = u () => (float[] o, int64[] n) {{
                           {squeezed_if_one("x")} n = Shape(y) o = Neg(y) }},
                       else_branch = v () => (float[] p, int64[] q) {{ p = Neg(x) q = Shape(x) }}>
    }}"""
    harmless(text)


def test_an_expand_to_nothing_that_onnxruntime_would_drop():
    harmless(
        f"""(float[B,1] x) => (y) <{CONSTANTS}, int64[2] to = {{1, 0}}> {{
        {HIDDEN} e = Expand(h, to) y = Neg(e) }}""",
        opset=13,
    )


def test_a_target_that_onnxruntime_would_give_a_minus_one():
    text = f"""(float[B,K] x) => (y) <{CONSTANTS}, int64[1] copy = {{0}}, int64[1] two = {{2}}> {{
        {HIDDEN} s = Shape(h) k = Slice(s, one, two) to = Concat<axis=0>(copy, k) y = Reshape(h, to) }}"""
    harmless(text, sizes=({"B": 0, "K": 2}, {"B": 2, "K": 3}), opset=13)


def test_empty_scales_that_a_caller_may_replace():
    text = f"""(float[B] x, float[0] scales) => (y)
        <{CONSTANTS}, float[0] scales = {{}}, int64[1] to = {{8}}> {{
        {HIDDEN} y = Resize(h, "", scales, to) }}"""
    harmless(text, opset=13)


def test_onnxruntime_gives_no_shape_to_frames_of_a_replaceable_length():
    text = f"""(float[B,8,1] x, int64 step, int64[1] end) => (y)
        <{CONSTANTS}, int64 step = {{2}}, int64[1] end = {{4}},
         int64[3] start = {{1, 2, 2}}, int64[1] three = {{3}}> {{
        f = STFT(x, step, "", step) s = Shape(f) tail = Slice(s, three, end)
        to = Concat<axis=0>(start, tail) y = Resize(f, "", "", to) }}"""
    harmless(text, opset=21)


def test_onnx_finds_a_window_in_an_empty_axis():
    text = """(float[0,1,0] x) => (float[?,?,?] y) {
        p = MaxPool<auto_pad="SAME_LOWER", kernel_shape=[1], strides=[2]>(x) y = Neg(p) }"""
    harmless(text, sizes=({},))


def test_a_resize_to_a_list_of_unknown_length():
    text = """(float[3,2] x, int64[1] axis) => (y)
        <int64[1] axis = {0}, int64 zero = {0}, int64[2] sides = {2, 5}> {
        p = Unsqueeze(x, axis) s = Shape(p) n = Gather(s, zero) m = Unsqueeze(n, axis)
        to = Concat<axis=0>(m, sides) y = Resize(p, "", "", to) }"""
    harmless(text, sizes=({},), opset=16)


def test_a_resize_after_a_node_that_onnx_gives_up_on():
    text = """(float[2,1,B] x, float[4,1,B] w, int64[1] end) => (y)
        <int64[1] end = {3}, int64[1] start = {0}> {
        p = Conv(x, w) s = Shape(p) to = Slice(s, start, end) y = Resize(p, "", "", to) }"""
    harmless(text, opset=17)


def test_a_prelu_stretches_a_dim_that_comes_from_a_default():
    text = """(int64[4] i, float[4] slope, int64 depth) => (float[?,?] y)
        <int64 depth = {1}, float[2] v = {0, 1}> {
        hot = OneHot(i, depth, v) y = PRelu(hot, slope) }"""
    harmless(text, sizes=({},), opset=11)


def test_a_node_after_a_rank_that_onnx_miscounts():
    text = f"""(float[B,1,2,3] x, float[2,4] m) => (float[?,?,?,?] y)
        <{CONSTANTS}, float[1,1,1,1] w = {{1}}> {{
        p = ConvTranspose<output_shape=[1, 2]>(x, w) {HIDDEN.replace("(x", "(m")} y = MatMul(p, h) }}"""
    harmless(text, opset=13)


def test_an_old_if_takes_a_number_from_either_branch():
    text = f"""(float[B,1] x, float[B,4] w, bool c) => (z) <{CONSTANTS}> {{
        {HIDDEN} {either("o = ReduceMax<axes=[1]>(h)", "h")}
        z = If(c) <then_branch = d () => (float[] u) {{ u = Neg(y) }},
                   else_branch = e () => (float[] v) {{ v = Neg(w) }}> }}"""
    harmless(text, sizes=({"c": False}, {"c": True}), opset=10)


@pytest.mark.parametrize(("measured", "condition"), [("g", "Identity(yes)"), ("x", "Greater(rows, one)")])
def test_a_value_that_only_an_inlined_if_and_a_shape_read(measured, condition):
    text = f"""(float[6,4] x) => (z, n) <{CONSTANTS}, bool[1] yes = {{1}}, int64 trips = {{1}}> {{
        g = Loop(trips, "", x) <body = b (int64 i, bool on, float[] s) => (bool go, float[] t) {{
            go = Identity(on) t = Neg(s) }}>
        sg = Shape<end=1>(g) rows = Neg(sg)
        v = Neg({measured}) sv = Shape(v) n = Neg(sv) c = {condition}
        {either("o = Abs(v)", "v")} z = Neg(y) }}"""
    harmless(text, sizes=({},))


def test_an_ellipsis_that_is_stretched_to_nothing():
    text = """(float[1,2] x, float[0,2] w) => (float[?] y) {
        p = Einsum<equation="...j,...j">(x, w) y = Neg(p) }"""
    harmless(text)


def test_a_prelu_whose_slope_onnx_does_not_see():
    text = f"""(float[B,1,2] w, float[B,3,2] x) => (float[?,?,?] y) <{CONSTANTS}> {{
        {HIDDEN} p = PRelu(w, h) y = Neg(p) }}"""
    harmless(text, opset=13)


def test_a_false_size_that_meets_an_open_one():
    text = """(float[B,1,6] x, int64[1] end) => (float[?,?,?] y) <int64[1] start = {0}, int64[1] two = {2}> {
        p = AveragePool<kernel_shape=[1], strides=[3], ceil_mode=1>(x)
        q = Slice(p, start, end, two) r = Add(p, q) y = Neg(r) }"""
    harmless(text, sizes=({"B": 2, "end": [9]},))


def test_a_crop_to_a_negative_size():
    harmless("""(float[B,4] x) => (float[?,?] y) <int64[1] to = {-3}> {
        p = CenterCropPad<axes=[-1]>(x, to) y = Neg(p) }""")


def test_a_compress_of_a_scalar():
    harmless("""(float[B] x, bool[1] keep) => (y) { parts = SplitToSequence<keepdims=0>(x)
        y = SequenceMap(parts) <body = b (float[] item) => (float[] o) { o = Compress(item, keep) }> }""")


def test_a_kernel_without_a_tap():
    text = f"""(float[B,1,0] w, float[4,1,0] x) => (y) <{CONSTANTS}> {{ {HIDDEN}
        a = Cast<to=2>(w) b = Cast<to=2>(h) p = ConvInteger(a, b) y = Neg(p) }}"""
    harmless(text, opset=13)


def test_a_rank_that_we_work_out_after_a_disputed_one():
    harmless("""(float[2,B,4] x) => (int64[?] n) <int64 size = {3}, int64[3] t = {1, 1, 2}> {
        parts = SplitToSequence<axis=1, keepdims=0>(x, size) p = ConcatFromSequence<axis=1, new_axis=1>(parts)
        times = Abs(t) y = Tile(p, times) n = Shape(y) }""")


def test_a_false_size_passes_through_an_einsum():
    harmless("""(float[4,1] x, float[1] k, float[4] w) => (float[?,?] y) {
        p = Einsum<equation="Bi,k,ki->Bik">(x, k, x) y = Einsum<equation="iBk,kB,k->kB">(p, x, w) }""")
