"""What becomes of the annotations, inputs and defaults that a file already has."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.shape_inference import InferenceError
from onnx_light.onnx_optim.shape_inference import infer_shapes, infer_shapes_model
from oracle import assert_exact, parse, written_shapes


def shapes(text, **options):
    """The written shapes, once it is checked that inputs stay and that a second inference changes nothing."""
    model = parse(text) if isinstance(text, str) else text
    once = infer_shapes(model, **options)
    assert once.graph.input == model.graph.input
    assert infer_shapes(once, **options) == once
    return written_shapes(once)


def test_stale_entries_are_replaced():
    found = shapes(
        "(float[N,3] x) => (float[7,3] y) <float[1,old,2] t> { t = Relu(x) y = Concat<axis=0>(t, t) }"
    )
    assert found == {"t": ("N", 3), "y": ("2*N", 3)}


def test_a_plain_name_on_an_output_stays_and_does_not_spread():
    found = shapes("(float[N,3] x) => (float[rows,columns] y, z) { y = Concat<axis=0>(x, x) z = Relu(y) }")
    assert found == {"y": ("rows", 3), "z": ("2*N", 3)}


def test_a_formula_on_an_output_is_replaced():
    assert shapes('(float[N] x) => (float["N + 1"] y) { y = Relu(x) }') == {"y": ("N",)}


def test_declared_dims_stand_in_for_an_unknown_operator():
    found = shapes("(float[N] x) => (y) <float[N,k,?] t> { t = local.Mystery(x) y = Flatten(t) }")
    assert found == {"t": ("N", "k", "unk__0"), "y": ("N", "k*unk__0")}


def test_a_traced_count_is_not_believed():
    found = shapes(
        "(float[N] x) => (int64[5,1] y) <int64[1,5] t, float[unk__0] r>"
        "{ r = Relu(x) t = NonZero(r) y = Transpose(t) }"
    )
    assert found == {"r": ("N",), "t": (1, "unk__0"), "y": ("unk__0", 1)}


def test_two_counts_never_share_a_declared_name():
    found = shapes(
        "(float[N] x, float[N] z) => (int64[1,unk__3] a, int64[1,unk__3] b) { a = NonZero(x) b = NonZero(z) }"
    )
    assert found["a"][1] != found["b"][1]


def test_a_traced_branch_is_not_believed():
    found = shapes("""(float[2] x, bool c) => (float[2] y) {
        y = If(c) <then_branch = a () => (p) { p = Relu(x) },
                   else_branch = b () => (q) { q = Concat<axis=0>(x, x) }>
    }""")
    assert found["y"] == ("unk__0",)


@pytest.mark.parametrize("dim", ["?", "-1", '"?"', '"-1"', '""'])
def test_each_unnamed_input_dim_is_a_symbol_of_its_own(dim):
    found = shapes(f"(float[{dim}] a, float[{dim}] b) => (y, z) {{ y = Relu(a) z = Concat<axis=0>(a, b) }}")
    assert found == {"y": ("unk__0",), "z": ("unk__0+unk__1",)}


def test_a_label_is_opaque():
    text = """(float[a] x, float[b] y, float["a+b"] z) => (s, t) {
        s = Concat<axis=0>(x, y) t = Concat<axis=0>(z, z)
    }"""
    found = assert_exact(text, sizes=[{"a": 1, "b": 2, "a+b": 7}])
    assert found["s"] != ("a+b",)
    assert found["t"] == ("2*(a+b)",)


def test_a_long_formula_becomes_a_symbol_and_later_ones_recover():
    inputs = ", ".join(f"float[length_of_part_{i}] x{i}" for i in range(20))
    names = ", ".join(f"x{i}" for i in range(20))
    found = shapes(f"""({inputs}) => (y) {{
        all = Concat<axis=0>({names}) rest = Concat<axis=0>({names[4:]})
        a = Shape(all) b = Shape(rest) n = Sub(a, b) y = ConstantOfShape(n)
    }}""")
    assert (found["all"], found["rest"], found["y"]) == (("unk__0",), ("unk__1",), ("length_of_part_0",))


BAD_NODE = "(float[N,3] x, float[4,5] w) => (y, z) { [product] y = MatMul(x, w) z = Relu(x) }"


def test_a_bad_node_leaves_only_its_own_outputs_open():
    found = shapes(BAD_NODE)
    assert found.get("y") is None
    assert found["z"] == ("N", 3)


def test_strict_mode_names_the_node_its_inputs_and_the_need():
    with pytest.raises(
        InferenceError, match=r"MatMul node 'product' \(float\[N,3\], float\[4,5\]\).*3 is not 4"
    ):
        infer_shapes(parse(BAD_NODE), strict_mode=True)


@pytest.mark.parametrize("declared", ["float[N,4]", "float[N]", "int64[N,3]"])
def test_strict_mode_raises_on_a_provable_conflict(declared):
    with pytest.raises(InferenceError, match="declared as"):
        infer_shapes(parse(f"(float[N,3] x) => ({declared} y) {{ y = Relu(x) }}"), strict_mode=True)


def test_strict_mode_accepts_what_may_be_true():
    assert shapes("(float[N,3] x) => (float[8,3] y) { y = Relu(x) }", strict_mode=True) == {"y": ("N", 3)}


def test_type_constraints_are_checked_on_request():
    model = parse("(float[N] x, int64[N] i) => (y) { y = Add(x, i) }")
    assert shapes(model) == {"y": ("N",)}
    with pytest.raises(InferenceError, match="B has inconsistent type int64"):
        infer_shapes(model, check_type=True)


def test_untidy_graphs():
    model = parse('(float[N,8] x) => (z) { z = Transpose(y) y = com.microsoft.Gelu(t) t = Clip(x, "", "") }')
    del model.opset_import[1:]
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    model.opset_import[0].version = 99
    assert shapes(model) == {"t": ("N", 8), "y": ("N", 8), "z": (8, "N")}


@pytest.mark.parametrize("elements", [4, 4096, 1 << 20])
@pytest.mark.parametrize("holder", ["initializer", "constant", "branch"])
def test_every_way_in_gives_the_same_model(holder, elements):
    """Large weights take a way of their own, on which they are not serialized."""
    model = parse("""(float[N,1] x, bool c) => (y) {
        y = If(c) <then_branch = a () => (p) { p = Mul(x, w) },
                   else_branch = b () => (q) { q = Mul(x, other) }>
    }""")
    for name in ("w", "other"):
        weights = onnx.helper.make_tensor(
            name, onnx.TensorProto.FLOAT, [elements], bytes(4 * elements), raw=True
        )
        if holder == "constant":
            model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [name], value=weights))
        elif holder == "branch":
            model.graph.node[0].attribute[name == "other"].g.initializer.append(weights)
        else:
            model.graph.initializer.append(weights)
    before = model.SerializeToString()
    copied = infer_shapes(model)
    assert model.SerializeToString() == before
    assert written_shapes(copied)["y"] == written_shapes(copied)["p"] == ("N", elements)
    assert infer_shapes(before) == copied
    output = model.graph.output[0]
    assert infer_shapes_model(model) is None
    assert model == copied
    assert output == copied.graph.output[0]


@pytest.mark.parametrize("junk", [b"not a model", b"\x08", b"\x08\x0a"])
def test_bytes_that_are_no_model(junk):
    with pytest.raises(ValueError, match="not a valid ONNX model"):
        infer_shapes(junk)


def test_a_name_declared_in_a_body_is_not_the_same_size_in_every_trip():
    found = shapes("""(float[2,3] a, float[2,5] b) => (y) {
        items = SequenceConstruct(a, b)
        y = SequenceMap(items) <body = each (item) => (float[width] out) { out = local.Mystery(item) }>
    }""")
    assert found["y"] == (None,)


def test_old_branches_that_disagree_still_load_in_onnxruntime():
    text = """(float[2,3] x, bool c) => (y) { y = If(c) <
        then_branch = a () => (float[] p) { s = Shape(x) p = Reshape(x, s) },
        else_branch = b () => (float[] q) { n = Size(x) r = Unsqueeze<axes=[0]>(n) q = Reshape(x, r) }>
    }"""
    runtime = onnxruntime.InferenceSession(infer_shapes(parse(text, opset=10)).SerializeToString())
    assert runtime.run(None, {"x": np.zeros((2, 3), np.float32), "c": np.array(False)})[0].shape == (6,)


def test_strict_mode_accepts_a_branch_whose_condition_contradicts_its_operand():
    model = parse("""(float[N,2] x, bool[1] flag) => (y) <int64[1] one = {1}> {
        square = MatMul(x, x) n = Shape<end=1>(x) is_row = Equal(n, one) c = And(is_row, flag)
        y = If(c) <then_branch = a () => (float[] o) { o = Neg(square) },
                   else_branch = b () => (float[] q) { q = Abs(square) }> }""")
    assert written_shapes(infer_shapes(model, strict_mode=True))["square"] == ("N", 2)
