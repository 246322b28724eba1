"""An annotated model loads, though onnx infers its branches that never run."""

import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import assert_sound, parse

from .harmless import CONSTANTS, HIDDEN, either, harmless, squeezed_if_one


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


def test_onnxruntime_moves_the_numbers_of_a_shape_without_its_optimizer():
    dead = "s = Shape(p) n = Gather(s, one) o = Tile(p, n)"
    text = f"""(float[12] x, bool c) => (y) <{CONSTANTS}, int64[2] to = {{-1, 4}}> {{
        {HIDDEN} p = Reshape(h, to) {either(dead, "p")} }}"""
    harmless(text, sizes=({"c": False},))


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


def test_a_pad_that_names_an_axis_twice_rules_out_no_branch():
    text = f"""(float[3,B,K] x) => (z)
        <{CONSTANTS}, int64[4] pads = {{0, 1, 0, 2}}, int64[2] axes = {{-1, 1}}>
        {{ {squeezed_if_one("x")} z = Pad(y, pads, "", axes) }}"""
    assert_sound(parse(text, 19), [{"B": 2, "K": 1}, {"B": 2, "K": 3}])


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


def test_the_operand_gives_way_that_onnx_cannot_derive_by_itself():
    text = f"""(float[6] x, bool c) => (y) <int64 six = {{6}}> {{
        n = Cast<to=6>(six) r = Range(n, n, n) h = Cast<to=1>(r)
        {either("s = Shape(x) o = Expand(h, s)", "h")} }}"""
    harmless(text, sizes=({"c": False},))


def test_onnx_does_not_tell_a_rank_from_the_pads():
    text = f"""(float[2] x, bool c) => (y) <{CONSTANTS}, int64 place = {{-2}}, int64[2] pads = {{0, 1}}> {{
        both = SequenceConstruct(x, x) h = SequenceAt(both, place)
        p = Pad(h, pads) {either("o = Transpose<perm=[1,0]>(p)", "p")} }}"""
    harmless(text, sizes=({"c": False},), opset=13)
