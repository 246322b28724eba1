"""An annotated model behaves as its original, also where onnx or onnxruntime would trip over a true shape."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes
from oracle import Runner, assert_sound, backend_cases, make_feeds, ours, parse, written_shapes
from oracle.harm import find_harm, harm_when_embedded

# We know that h has the dims of x, and onnx does not.
HIDDEN = "sx = Shape(x) hx = Mul(sx, one) h = Reshape(x, hx)"


def harmless(text, sizes=({"B": 2}, {"B": 1}), opset=18):
    """Returns the written shapes, once they are found true, harmless and stable."""
    model = parse(text, opset)
    annotated = infer_shapes(model)
    assert find_harm(model, annotated, [signed(make_feeds(model, entry)) for entry in sizes]) is None
    assert infer_shapes(annotated) == annotated
    return assert_sound(model, list(sizes))


def signed(feeds):
    return {name: a - np.float32(1.5) if a.dtype == np.float32 else a for name, a in feeds.items()}


def squeezed_if_one(value):
    """As torch exports `squeeze(-1)`."""
    return f"""s = Shape({value}) d = Gather(s, last) e = Equal(d, one)
        y = If(e) <then_branch = drop () => (float[] a) {{ a = Squeeze({value}, last) }},
                   else_branch = keep () => (float[] b) {{ b = Identity({value}) }}>"""


CONSTANTS = "int64[1] one = {1}, int64[1] last = {-1}"


def test_a_number_that_a_dead_branch_cannot_take_is_written_as_text():
    text = f"(float[B,3,5] x) => (float[?,?,?] y) <{CONSTANTS}> {{ {HIDDEN} {squeezed_if_one('h')} }}"
    shapes = harmless(text)
    assert (shapes["h"], shapes["y"]) == (("B", 3, "5"), ("B", 3, 5))
    assert analyze(parse(text, 18)).shape("h") == ("B", 3, 5)


def test_only_the_values_that_lead_onnx_to_the_number_lose_it():
    shapes = harmless(f"""(float[B,3,4] x) => (float[?,?,?] y) <{CONSTANTS}> {{
        early = Relu(x) sx = Shape(early) hx = Mul(sx, one) h = Reshape(early, hx)
        t = Transpose<perm=[0,2,1]>(h) aside = Neg(t) c = Concat<axis=2>(t, t) {squeezed_if_one("c")}
    }}""")
    assert (shapes["early"], shapes["aside"]) == (("B", 3, 4), ("B", 4, 3))
    assert (shapes["h"], shapes["t"], shapes["c"]) == (("B", "3", 4), ("B", 4, "3"), ("B", 4, "6"))


def test_a_rank_goes_where_it_would_let_onnx_take_the_number_from_a_weight():
    shapes = harmless(
        f"""(float[B,2] x) => (float[?,?] y) <{CONSTANTS}, float[2,3] w = {{1, 2, 3, 4, 5, 6}}> {{
            {HIDDEN} p = MatMul(h, w) {squeezed_if_one("p")}
        }}""",
        opset=13,
    )
    assert (shapes["h"], shapes["p"], shapes["y"]) == (None, ("B", "3"), ("B", 3))


def test_a_body_that_makes_no_trip():
    harmless(f"""(float[B,5] x) => (float[?,?] y) <{CONSTANTS}, int64 n = {{0}}> {{ {HIDDEN}
        y = Loop(n, "", h) <body = step (int64 i, bool k, float[] p) => (bool again, float[] o) {{
            again = Identity(k) o = Squeeze(h, one) }}>
    }}""")


def test_a_dead_branch_inside_a_function():
    shapes = harmless(f"""(float[B,5] x) => (float[?,?] z) <{CONSTANTS}> {{ {HIDDEN} z = local.F(h) }}
        <domain: "local", opset_import: ["": 18]>
        F (v) => (y) {{ one = Constant<value_ints=[1]>() last = Constant<value_ints=[-1]>()
                        {squeezed_if_one("v")} }}""")
    assert shapes["h"] == ("B", "5")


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


@pytest.mark.parametrize(
    ("nodes", "dead"),
    [
        ("n = Shape(h) to = Concat<axis=0>(n, n) p = Identity(h)", "Tile(p, to)"),
        ('p = Pad(h, pads, "", axis)', "Transpose<perm=[1,0]>(p)"),
    ],
)
def test_onnx_derives_nothing_from_sizes_that_it_does_not_see(nodes, dead):
    text = f"""(float[4] x, float[B] w) => (y) <{CONSTANTS}, int64[2] pads = {{0, 2}}> {{
        {HIDDEN.replace("h = Reshape(x, hx)", "flat = Reshape(x, hx) h = Reshape(flat, last)")}
        sw = Shape(w) axis = Sub(sw, sw) never = Less(sw, axis) {nodes}
        y = If(never) <then_branch = a () => (float[] o) {{ o = {dead} }},
                       else_branch = b () => (float[] q) {{ q = Identity(p) }}>
    }}"""
    harmless(text)


def either(dead, live):
    return f"""y = If(c) <then_branch = a () => (float[] o) {{ {dead} }},
                         else_branch = b () => (float[] q) {{ q = Identity({live}) }}>"""


def test_onnxruntime_moves_the_numbers_of_a_shape_without_its_optimizer():
    dead = "s = Shape(p) n = Gather(s, one) o = Tile(p, n)"
    text = f"""(float[12] x, bool c) => (y) <{CONSTANTS}, int64[2] to = {{-1, 4}}> {{
        {HIDDEN} p = Reshape(h, to) {either(dead, "p")} }}"""
    harmless(text, sizes=({"c": False},))


def test_onnxruntime_gives_no_shape_to_frames_of_a_replaceable_length():
    text = f"""(float[B,8,1] x, int64 step, int64[1] end) => (y)
        <{CONSTANTS}, int64 step = {{2}}, int64[1] end = {{4}},
         int64[3] start = {{1, 2, 2}}, int64[1] three = {{3}}> {{
        f = STFT(x, step, "", step) s = Shape(f) tail = Slice(s, three, end)
        to = Concat<axis=0>(start, tail) y = Resize(f, "", "", to) }}"""
    harmless(text, opset=21)


def test_the_checker_takes_defaults_for_constants():
    dead = "k = Constant<value_ints=[-2]>() o = ReduceSum(p, k)"
    text = f"""(float[4] x, bool c, int64[1] axes) => (float[?] y)
        <{CONSTANTS}, int64[1] axes = {{0}}, int64 trips = {{2}}> {{
        row = Unsqueeze(x, axes) flat = Squeeze(row, axes) again = Unsqueeze(flat, axes)
        h = Loop(trips, "", x) <body = b (int64 i, bool on, float[] s) => (bool go, float[] t) {{
            go = Identity(on) t = Neg(s) }}>
        wide = Squeeze(again) rows = Unsqueeze(wide, axes) p = MatMul(rows, h) {either(dead, "p")} }}"""
    harmless(text, sizes=({"c": False},))


def test_a_loader_may_derive_less_from_the_bare_file_than_we_expect():
    text = f"""(float[2] x) => (y) <{CONSTANTS}, int64 place = {{-2}}> {{
        both = SequenceConstruct(x, x) h = SequenceAt(both, place) {squeezed_if_one("h")} }}"""
    harmless(text, sizes=({},), opset=13)


def test_onnx_finds_a_window_in_an_empty_axis():
    text = """(float[0,1,0] x) => (float[?,?,?] y) {
        p = MaxPool<auto_pad="SAME_LOWER", kernel_shape=[1], strides=[2]>(x) y = Neg(p) }"""
    harmless(text, sizes=({},))


def test_a_pad_that_names_an_axis_twice_rules_out_no_branch():
    text = f"""(float[3,B,K] x) => (z)
        <{CONSTANTS}, int64[4] pads = {{0, 1, 0, 2}}, int64[2] axes = {{-1, 1}}>
        {{ {squeezed_if_one("x")} z = Pad(y, pads, "", axes) }}"""
    assert_sound(parse(text, 19), [{"B": 2, "K": 1}, {"B": 2, "K": 3}])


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


@pytest.mark.parametrize(
    "dead",
    [
        # onnx takes the rank of the indices, and we that of the data.
        "s = Shape(h) n = Gather(s, two) to = Concat<axis=0>(n, n) "
        "i = ConstantOfShape<value=int64[1]{0}>(to) g = GatherElements(h, i) o = Neg(g)",
        # It derives a negative size, and refuses the next node.
        "pads = Constant<value_ints=[0, -9]>() p = Pad(h, pads) o = Add(p, h)",
        "s = Shape(h) n = Neg(s) o = ConstantOfShape(n)",
    ],
)
def test_what_follows_a_bad_node_in_a_dead_branch(dead):
    text = f"""(float[6] x, bool c) => (float[?] y) <{CONSTANTS}, int64[1] two = {{2}}> {{
        sx = Shape(x) hx = Mul(sx, one) r = Reshape(x, hx) h = Squeeze(r) {either(dead, "h")} }}"""
    harmless(text, sizes=({"c": False},), opset=13)


def test_an_optimizer_may_derive_less_from_the_bare_file_than_we_expect():
    text = f"""(float[3] w, bool c) => (y) <{CONSTANTS}> {{
        x = Slice<axes=[0], starts=[-4], ends=[2]>(w) {HIDDEN}
        {either("o = Upsample<scales=[1.0, 1.0, 1.0]>(h)", "h")} }}"""
    harmless(text, sizes=({"c": False},), opset=7)


def test_an_old_if_takes_a_number_from_either_branch():
    text = f"""(float[B,1] x, float[B,4] w, bool c) => (z) <{CONSTANTS}> {{
        {HIDDEN} {either("o = ReduceMax<axes=[1]>(h)", "h")}
        z = If(c) <then_branch = d () => (float[] u) {{ u = Neg(y) }},
                   else_branch = e () => (float[] v) {{ v = Neg(w) }}> }}"""
    harmless(text, sizes=({"c": False}, {"c": True}), opset=10)


@pytest.mark.parametrize("outputs", ["y, n", "n, y"])
def test_a_twin_does_not_show_what_is_withheld(outputs):
    text = f"""(float[B,3,2] x, bool c) => ({outputs})
        <{CONSTANTS}, int64 k = {{1}}, float[2] scales = {{1, 2}}> {{
        g = Loop(k, "", x) <body = b (int64 i, bool on, float[] s) => (bool go, float[] t) {{
            go = Identity(on) t = Neg(s) }}>
        {HIDDEN.replace("(x", "(g")} {either('o = Resize(h, "", scales)', "h")}
        twin = Shape(g) n = Neg(twin) }}"""
    harmless(text, sizes=({"c": False},), opset=16)


def test_a_scan_that_never_runs_and_whose_state_would_grow():
    dead = """last_state, o = Scan<num_scan_inputs=1,
        body = b (float[] s, float[] row) => (float[] t, float[] u) {
        t = Add(s, row) u = Neg(row) }>(first, h)"""
    text = f"""(float[2,7] x, float[1] first, bool c) => (y) <{CONSTANTS}>
        {{ {HIDDEN} {either(dead, "h")} }}"""
    harmless(text, sizes=({"c": False},), opset=13)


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
