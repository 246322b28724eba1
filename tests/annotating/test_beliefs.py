"""How much of what a file declares is used and kept."""

import onnx
import pytest
from onnx import helper
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes, infer_shapes_model
from oracle import assert_sound, parse, written_shapes
from oracle.judge import written_dims


def shapes(text, **options):
    once = infer_shapes(parse(text), **options)
    assert infer_shapes(once, **options) == once
    return written_shapes(once)


@pytest.mark.parametrize(
    "call",
    [
        "Slice(x, zero, n)",
        "Range(nought, count, unit)",
        "Pad(x, both)",
        "Tile(x, n)",
        "Expand(first, n)",
        "ConstantOfShape(n)",
        "Reshape(x, both)",
    ],
)
def test_a_number_from_tracing_is_neither_kept_nor_spread(call):
    kind = "int64" if call.startswith("Range") else "float"
    dims = "3,3" if call.startswith("Reshape") else "3"
    text = f"""(float[N] x, int64[K] data) => ({kind}[{dims}] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64 nought = {{0}}, int64 unit = {{1}},
         {kind}[{dims}] t> {{
        n = ReduceMax(data) count = Squeeze(n) both = Concat<axis=0>(n, n) first = Slice(x, zero, one)
        t = {call} y = Neg(t)
    }}"""
    found = assert_sound(text, [{"N": size * size, "K": 1, "data": [size]} for size in (2, 3, 4)])
    assert 3 not in found["t"] + found["y"]
    assert "trust_declared" in analyze(parse(text)).explain("y")
    assert set(shapes(text, trust_declared=True)["y"]) == {3}


def test_what_no_rule_speaks_of_is_believed_unless_the_caller_says_no():
    text = "(float[N] x) => (float[N,4] y, z) { y = local.Mystery(x) z = Transpose(y) }"
    assert shapes(text) == {"y": ("N", 4), "z": (4, "N")}
    assert shapes(text, trust_declared=False)["z"] is None
    assert analyze(parse(text), trust_declared=False).dtype("z") == onnx.TensorProto.FLOAT


def test_only_the_node_that_is_fed_its_sizes_is_believed():
    found = shapes("""(float[6] x, int64[2] s) => (y) <float[2,?] t, float[2,3] u> {
        t = Reshape(x, s) u = Relu(t) y = Neg(u) }""")
    assert found["t"] == found["y"] == (2, "unk__0")


def test_a_fed_size_speaks_for_no_other_axis():
    found = shapes("""(float[N] x, int64[1] k) => (y) <int64[1,7] t, int64[1] zero = {0}> {
        found = NonZero(x) t = Slice(found, zero, k, zero) y = Neg(t) }""")
    assert found["y"] == (1, found["found"][1])


def test_a_replaced_input_shape_voids_declared_dims():
    static = infer_shapes(
        parse("""(float[1,64] x) => (y, float[1,64] z) <float[2] scales = {1, 0.7}> {
            y = Resize(x, "", scales) z = local.Mystery(x) }""")
    )
    assert written_shapes(static)["y"] == (1, 44)
    freed = analyze(static, input_shapes={"x": [1, "W"]})
    assert freed.evaluate({"W": 200})["y"] == (1, None)
    assert freed.evaluate({"W": 200})["z"] == (None, None)
    assert analyze(static, input_shapes={"x": [1, 1, "W"]}).shape("z") is None
    assert analyze(static, input_shapes={"x": [1, "W"]}, trust_declared=True).shape("z") == (1, 64)


def test_a_body_declares_only_what_one_trip_saw():
    text = """(float[N,8] x) => (y, history) <int64 trips = {1}, bool go = {1}, float undefined = {0}> {
        y, history = Loop(trips, go, undefined) <body = step (int64 i, bool c, float[D,8] before)
            => (bool again, float[] after, float[] seen) {
                seen = Neg(before) after = Relu(x) again = Identity(c) }>
    }"""
    assert shapes(text)["history"] in (None, (1,))


FUNCTION = """(float[2] a, float[{}] b) => (y, z) {{ y = local.F(a) z = local.F(b) }}
    <domain: "local", opset_import: ["": 21]>
    F (x) => (y) {{
        t = Relu(x) yes = Constant<value=bool {{1}}>()
        y = If(yes) <then_branch = p () => (float[2] u) {{ u = Neg(t) }},
                     else_branch = q () => (float[2] v) {{ v = Abs(t) }}>
    }}"""


@pytest.mark.parametrize(("size", "kept"), [(2, (2,)), (3, (None,))])
def test_a_function_keeps_what_holds_in_all_of_its_calls(size, kept):
    model = parse(FUNCTION.format(size))
    model.functions[0].value_info.append(helper.make_tensor_value_info("t", onnx.TensorProto.FLOAT, [2]))
    annotated = infer_shapes(model)
    (function,) = annotated.functions
    assert [written_dims(value.type) for value in function.value_info] == [kept]
    assert written_dims(function.node[-1].attribute[0].g.output[0].type) == kept
    assert written_shapes(annotated)["z"] == (size,)
    assert (annotated.functions == model.functions) == (size == 2)
    infer_shapes_model(model)
    assert model == annotated


def test_a_function_may_declare_the_output_of_an_unknown_operator():
    model = parse("""(float[2] a) => (y) { y = local.F(a) }
        <domain: "local", opset_import: ["": 21]> F (x) => (y) { t = local.Mystery(x) y = Transpose(t) }""")
    model.functions[0].value_info.append(helper.make_tensor_value_info("t", onnx.TensorProto.INT64, [2, 5]))
    assert written_shapes(infer_shapes(model))["y"] == (5, 2)


@pytest.mark.parametrize(
    ("names", "written"),
    [
        (("rows", "more"), ("rows", "more")),
        (("N", "M"), ("2*N", "N+M")),
        (("rows", "rows"), ("2*N", "N+M")),
        (("None", "more"), ("2*N", "more")),
    ],
)
def test_a_name_on_an_output_stays_only_if_it_cannot_be_false(names, written):
    text = """(float[N] x, float[M] w) => (float[{}] y, float[{}] z) {{
        y = Concat<axis=0>(x, x) z = Concat<axis=0>(x, w) }}"""
    found = shapes(text.format(*names))
    assert found["y"] + found["z"] in (written, (written[0], "M+N"))


def test_outputs_of_one_size_may_share_a_name():
    found = shapes("(float[N] x) => (float[n] y, float[n] z) { y = Concat<axis=0>(x, x) z = Neg(y) }")
    assert found == {"y": ("n",), "z": ("n",)}


def test_a_rank_that_the_data_can_change_is_not_kept_on_an_output():
    found = shapes("""(float[2,3] x, bool c) => (float[2,3] y) {
        t = If(c) <then_branch = a () => (p) { p = Relu(x) },
                   else_branch = b () => (q) { q = ReduceMax<keepdims=0>(x) }>
        y = Neg(t)
    }""")
    assert found["y"] is None


DEFAULTED = (
    "(float[12] x, int64[2] s) => (y) <int64[2] s = {3, 4}, float[3,4] t> { t = Reshape(x, s) y = Neg(t) }"
)


def test_a_default_may_be_replaced():
    assert_sound(DEFAULTED, [{"s": [2, 6]}, {}])
    assert "trust_defaults" in analyze(parse(DEFAULTED)).explain("y")
    assert shapes(DEFAULTED, trust_defaults=True)["y"] == (3, 4)


def test_a_default_cannot_be_replaced_before_ir_4():
    model = parse(DEFAULTED, opset=8)
    model.ir_version = 3
    assert written_shapes(infer_shapes(model))["y"] == (3, 4)
    assert written_shapes(infer_shapes(model, trust_defaults=False))["y"] != (3, 4)


def test_dims_named_none_are_unrelated():
    found = shapes("(float[None,None] x) => (y) { y = Transpose(x) }")
    assert len(set(found["y"])) == 2


@pytest.mark.parametrize("stored", [False, True])
def test_constants_may_share_a_name(stored):
    model = parse("""(float[6] x) => (y) {
        s = Constant<value_ints=[2,3]>() s = Constant<value_ints=[2,3]>() y = Reshape(x, s) }""")
    if stored:
        del model.graph.node[:2]
        model.graph.initializer.extend([helper.make_tensor("s", onnx.TensorProto.INT64, [2], [2, 3])] * 2)
    assert written_shapes(infer_shapes(model))["y"] == (2, 3)


def test_constants_that_share_a_name_and_differ_settle_only_what_they_agree_on():
    found = shapes("""(float[N] x) => (y) {
        s = Constant<value_ints=[2,3]>() s = Constant<value_ints=[2,5]>() y = ConstantOfShape(s) }""")
    assert found["y"] == (2, "unk__0")


def test_a_new_symbol_takes_no_name_from_a_subgraph_that_stays_as_it_is():
    found = shapes("""(float[N] x) => (y, z) { y = NonZero(x)
        z = local.Mystery<body = g () => (float[unk__0] o) { o = Relu(x) }>(x) }""")
    assert found["y"] == (1, "unk__1")
