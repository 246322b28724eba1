"""Sequences, optionals, control flow and local functions."""

import onnx
import pytest
from oracle import assert_sound

from .cases import each, exact, model_of, positive_sizes, refused, strictly

ROWS = "s = Shape<end=1>(x) n = Squeeze(s)"
BODY = "body = g (int64 i, bool go, float[] state)"
HEADER = '<domain: "local", opset_import: ["": 21, "local": 1]'


def either(then, otherwise):
    return f"If<then_branch = t () => (a) {{ a = {then} }}, else_branch = e () => (b) {{ b = {otherwise} }}>"


@each(
    "float[A,2] a, float[A,2] b, int64 at = {0} | s = SequenceConstruct(a, b) t = SequenceErase(s, at) "
    "y = ConcatFromSequence<axis=-1, new_axis=1>(t)",
    "float[A,B] x | none = SequenceEmpty() s = SequenceInsert(none, x) y = ConcatFromSequence<axis=0>(s)",
    "float[A,B] x | s = SplitToSequence<keepdims=0>(x) y = ConcatFromSequence<axis=1, new_axis=1>(s)",
    "float[A,B] x, int64 zero = {0}, int64 one = {1} | s = SplitToSequence<axis=1>(x) n = SequenceLength(s) "
    "y = Range(zero, n, one)",
    "float[A,B] x | o = Optional(x) has = OptionalHasElement(o) y = OptionalGetElement(o)",
    "float[A,B] x, float[C,1] z | s = SplitToSequence(x) "
    "m = SequenceMap<body = g (float[] item, float[] other) => (float[] out) { out = Add(item, other) "
    "}>(s, z) "
    "y = ConcatFromSequence<axis=0>(m)",
)
def test_sequences_and_optionals(text, opset):
    exact(text, opset)


def test_items_keep_their_own_shapes():
    text = (
        "float[A,2] a, float[B,2] b, int64 at = {-1} | s = SequenceConstruct(a, b) last = SequenceAt(s, at)"
    )
    shapes = exact(text + " y = ConcatFromSequence<axis=0>(s)", but=["s"])
    assert shapes["s"] == (None, 2)


def test_if_takes_the_branch_that_must_run():
    condition = "s = Shape<start=1>(x) c = Equal(s, three)"
    exact(f"float[N,3] x, int64 three = {{3}} | {condition} y = {either('Transpose(x)', 'Neg(x)')}(c)")


def test_if_on_a_size_gives_a_formula():
    branches = either("Concat<axis=0>(x, x)", "Neg(x)")
    exact(f"float[N,3] x, int64 four = {{4}} | {ROWS} c = Less(n, four) y = {branches}(c)")


def test_if_keeps_what_both_branches_agree_on():
    text = f"float[N,M] x, bool c | y = {either('Concat<axis=0>(x, x)', 'Neg(x)')}(c)"
    shapes = exact(text, sizes=[{"N": 2, "M": 3, "c": c} for c in (False, True)], but=["y"])
    assert (shapes["y"], shapes["a"], shapes["b"]) == (("unk__0", "M"), ("2*N", "M"), ("N", "M"))


def test_a_branch_sees_outer_contents_and_keeps_its_needs():
    branches = either("MatMul(x, w)", "Expand(one, s)")
    text = (
        f"float[N,K] x, float[3,K] w, bool c, float one = {{1}} | s = Shape(x) y = {branches}(c) z = Neg(x)"
    )
    sizes = [{"N": 2, "K": 3, "c": True}, {"N": 2, "K": 5, "c": False}]
    assert exact(text, sizes=sizes)["z"] == ("N", "K")


def test_branches_of_different_types_are_refused():
    refused(f"float[N] x, bool c | y = {either('Neg(x)', 'Shape(x)')}(c)", "different types")


@each(
    (
        f"float[N,M] x, float[K,M] z, bool yes = {{1}} | s = Shape(x) n = ReduceMin<keepdims=0>(s) "
        f"y, all = Loop<{BODY} => (bool on, float[] next, float[] item) "
        "{ on = Identity(go) next = Concat<axis=0>(state, z) item = Neg(z) }>(n, yes, x)",
        11,
        21,
    ),
    f"float[N,M] x | {ROWS} y = Loop<{BODY} => (bool on, float[] next) "
    "{ on = Identity(go) next = Neg(state) }>(n, , x)",
    f"float[N,M] x | {ROWS} none = SequenceEmpty() "
    "rows = Loop<body = g (int64 i, bool go, seq(float[]) state) => (bool on, seq(float[]) next) "
    "{ on = Identity(go) row = Gather(x, i) next = SequenceInsert(state, row) }>(n, , none) "
    "y = ConcatFromSequence<axis=1, new_axis=1>(rows)",
    "float[5] x, int64 n = {5}, int64[1] one = {1} | "
    "y = Loop<body = g (int64 i, bool go) => (bool on, float[] item) "
    '{ on = Identity(go) from = Reshape(i, one) to = Add(from, one) item = Slice(x, from, to) }>(n, "")',
)
def test_loops(text, opset):
    exact(text, opset)


def test_a_loop_that_stops_on_its_data():
    text = f"""float[N,2] x, int64 most = {{6}}, bool yes = {{1}}, float limit = {{9}} |
        y, sums = Loop<{BODY} => (bool on, float[] next, float[] sum) {{
            next = Concat<axis=0>(state, x) sum = ReduceSum<keepdims=0>(next) on = Less(sum, limit)
        }}>(most, yes, x)"""
    assert exact(text, but=["y", "sums"])["sums"] == ("unk__0",)


def test_a_dim_that_doubles_stays_open():
    text = f"""float[N,M] x, int64 n = {{3}} |
        y = Loop<{BODY} => (bool on, float[] next) {{
            on = Identity(go) next = Concat<axis=0>(state, state)
        }}>(n, , x)"""
    assert exact(text, but=["y"])["y"][1] == "M"


SCAN_BODY = (
    "body = g (float[] sum, float[] row) => (float[] next, float[] item) "
    "{ next = Add(sum, row) item = Neg(row) }"
)


@each(
    (f"float[D] h, float[T,D] x | y, all = Scan<num_scan_inputs=1, {SCAN_BODY}>(h, x)", 9, 21),
    f"float[D] h, float[D,T] x | y, all = Scan<num_scan_inputs=1, scan_input_axes=[-1], "
    f"scan_output_axes=[1], {SCAN_BODY}>(h, x)",
    (f'float[B,D] h, float[B,T,D] x | y, all = Scan<num_scan_inputs=1, {SCAN_BODY}>("", h, x)', 8),
)
def test_scans(text, opset):
    exact(text, opset, sizes=positive_sizes(text))


def test_functions_nest_and_pass_contents():
    functions = f"""{HEADER}> Sizes (x) => (s) {{ s = Shape(x) }}
        {HEADER}> Like (x, other) => (y) {{ s = local.Sizes(other) y = Expand(x, s) }}"""
    text = "float[A,B] a, float[C] c, float x = {1} | first = local.Like(x, a) y = local.Like(x, c)"
    exact(text, functions=functions)


def test_attribute_references_and_defaults():
    functions = f"""{HEADER}> Twice <along: int = 1> (x) => (y) {{ y = Concat<axis: int = @along>(x, x) }}
        {HEADER}> Outer <k> (x) => (y) {{ y = local.Twice<along: int = @k>(x) }}"""
    shapes = exact("float[A,B] x | wide = local.Twice(x) y = local.Outer<k=0>(x)", functions=functions)
    assert (shapes["wide"], shapes["y"]) == (("A", "2*B"), ("2*A", "B"))


def test_overloads():
    functions = f"""{HEADER}, overload: "turn"> F (x) => (y) {{ y = Transpose(x) }}
        {HEADER}, overload: "flat"> F (x) => (y) {{ y = Flatten<axis=0>(x) }}"""
    exact("float[A,B] x | t = local.F:turn(x) y = local.F:flat(x)", functions=functions)


def test_an_omitted_argument_is_omitted_in_the_body():
    functions = f"{HEADER}> Total (x, axes) => (y) {{ y = ReduceSum(x, axes) }}"
    text = "float[A,B] x, int64[1] axes = {0} | all = local.Total(x) y = local.Total(x, axes)"
    exact(text, functions=functions)


def test_recursion_is_an_error():
    functions = f"{HEADER}> F (x) => (y) {{ y = local.G(x) }} {HEADER}> G (x) => (y) {{ y = local.F(x) }}"
    with pytest.raises(onnx.checker.ValidationError, match="recursive"):
        strictly(model_of("float[N] x | y = local.F(x)", functions=functions))


def test_a_condition_comes_back_in_the_shape_that_the_body_gave_it():
    text = (
        "float x, int64 n, bool go = {1}, int64[1] two = {2} | y = Loop(n, go, x) <body = g "
        "(int64 i, bool k, float[] p) => (bool[] again, float[] o) "
        "{ again = Less(i, two) o = Cast<to=1>(k) }>"
    )
    shapes = assert_sound(model_of(text), [{"n": n} for n in (0, 1, 2)], engine=strictly)
    assert shapes["y"] is None
