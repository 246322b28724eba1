"""Existing models as parts of new graphs."""

import numpy as np
import onnx
import onnxruntime
import pytest
from eager_support import evaluate, floats, ml, op, run, shape_of, tensor
from onnx import helper, numpy_helper
from onnx_light.onnx_optim.eager import InferenceError, InferenceWarning, Tensor, build, inline, opset
from oracle import assert_exact


def parse(text, version=17, **domains):
    imports = "".join(f', "{name.replace("_", ".")}" : {number}' for name, number in domains.items())
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {version}{imports}]> g {text}')


DOUBLED = parse("(float[N,2] a) => (float[M,2] b) { b = Concat<axis = 0>(a, a) }")
AFFINE = parse("""(float[N,2] x, float[2] bias) => (float[N,2] y)
    <float[2] bias = {1, 2}, float[2,2] w = {0, 1, 1, 0}> { t = MatMul(x, w)  y = Add(t, bias) }""")


def test_formulas_flow_through():
    x, doubled = tensor("M", "N"), inline(DOUBLED)
    pairs = op.reshape(op.concat([x, x], axis=1), op.const([-1, 2]))
    y = doubled(a=doubled(pairs)["b"])["b"]
    assert shape_of(y) == ("4*M*N", 2)
    assert repr(y) == "<Var from inline('g')->b of float32[4*M*N][2]>"
    model = build({"a": x}, {"b": y})
    assert_exact(model, engine=lambda _: model)
    assert run(model, a=floats(1, 1))[0].shape == (4, 2)


def test_contents_flow_through():
    sizes = inline(parse("(float[A,B] x) => (int64[2] s) { s = Shape(x) }"))(tensor("N", 3))["s"]
    assert shape_of(op.expand(op.const(1), sizes)) == ("N", 3)


def test_weights_are_stored_once_and_defaults_may_be_left_out():
    x, affine = tensor("K", 2), inline(AFFINE)
    y = affine(affine(x)["y"], bias=op.const([10, 20], np.float32))["y"]
    model = build({"x": x}, {"y": y})
    assert len(model.graph.initializer) == 2 and len(model.graph.input) == 1
    assert run(model, x=floats(1, 2))[0].tolist() == [[12, 22]]


def test_constants_give_values():
    assert inline(AFFINE)(op.const(floats(1, 2)))["y"].value.tolist() == [[2, 2]]
    assert inline(parse("() => (float[1] y) { y = RandomUniform<shape = [1]>() }"))()["y"].value is None


def test_outputs_may_be_inputs_weights_or_repeated():
    model = parse(
        "(float[N] x) => (float[N] x, float w, float[N] y, float[N] y) <float w = {7}> { y = Neg(x) }"
    )
    x = tensor(2)
    outputs = run(build({"in": x}, inline(model)(x)), **{"in": floats(2)})
    assert [output.tolist() for output in outputs] == [[0, 1], 7, [0, -1]]


def test_stale_declarations_are_neither_used_nor_written():
    model = parse("""(float[N] x, bool c) => (float[3] y) <float[3] t> {
        t = NonZero(x)
        y = If(c) <then_branch = a () => (float[3] p) { p = Neg(x) },
                   else_branch = b () => (float[3] q) { q = Concat<axis = 0>(x, x) }> }""")
    x, c = tensor("K"), tensor(dtype=bool)
    y = inline(model)(x, c)["y"]
    built = build({"x": x, "c": c}, {"y": y})
    assert shape_of(y) == (None,) and "dim_value: 3" not in str(built)
    assert run(built, x=floats(2), c=np.array(False))[0].shape == (4,)


def test_a_body_keeps_its_own_names_and_its_counter():
    model = parse("""(int64[1] a, int64[1] b, int64 n) => (int64[K] y) {
        y = Loop(n, , a) <body = body (int64[1] i, bool go, int64[L] a) => (bool more, int64[M] longer) {
            more = Identity(go)
            longer = Concat<axis = 0>(a, b, i) }> }""")
    x = tensor(1, dtype=int)
    y = inline(model)(x, x, op.const(2))["y"]
    assert shape_of(y) == (5,)
    assert evaluate(y, x=(x, np.array([9]))).tolist() == [9, 9, 0, 9, 1]


def test_it_works_inside_a_body_and_is_guarded():
    x, first = tensor("N"), inline(parse("(float[N] x) => (float y) <int64 i = {0}> { y = Gather(x, i) }"))
    before, is_filled = first(x)["y"], op.greater(op.size(x), op.const(0))
    (y,) = op.if_(
        is_filled,
        then_branch=lambda: op.add(before, first(x)["y"]),
        else_branch=lambda: op.const(-1, "float32"),
    )
    assert [evaluate(y, x=(x, floats(count) + 2)) for count in (0, 2)] == [-1, 4]


def test_older_opsets_are_converted():
    model = parse(
        """(float[N,2,2] x, bool c) => (float[N,4,2] y) {
        s = Softmax(x)
        y = If(c) <then_branch = a () => (float[N,4,2] p) { p = Pad<pads = [0, 1, 0, 0, 1, 0]>(s) },
                   else_branch = b () => (float[N,4,2] q) { q = Concat<axis = 1>(s, s) }> }""",
        version=10,
    )
    x, c = tensor("B", 2, 2), tensor(dtype=bool)
    y = opset(21).identity(inline(model)(x, c)["y"])
    assert shape_of(y) == ("B", 4, 2)
    for condition in map(np.array, (False, True)):
        (expected,) = run(model, x=floats(3, 2, 2), c=condition)
        np.testing.assert_allclose(evaluate(y, x=(x, floats(3, 2, 2)), c=(c, condition)), expected, rtol=1e-6)


def test_local_functions_of_one_name_stay_apart():
    def model_with(op_type):
        return parse(
            f"""(float[N] x) => (float[N] y) {{ y = local.F(x) }}
            <domain: "local", opset_import: ["" : 17]> F (a) => (b) {{ b = {op_type}(a) }}""",
            local=1,
        )

    x = tensor("K")
    y = inline(model_with("Neg"))(inline(model_with("Sqrt"))(x)["y"])["y"]
    assert shape_of(y) == ("K",) and evaluate(y, x=(x, floats(2) * 4)).tolist() == [0, -2]


def test_functions_keep_their_defaults():
    header = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'
    model = parse(
        f"""(float[N] x) => (float[N] y, float[N] t) {{ t = local.Outer(x)  y = local.Inner<slope = 3.0>(x) }}
        {header} Outer <slope> (a) => (b) {{ b = local.Inner<slope: float = @slope>(a) }}
        {header} Inner <slope: float = 2.0> (a, low) => (b) {{
            t = LeakyRelu<alpha: float = @slope>(a)
            b = Clip(t, low) }}""",
        local=1,
    )
    x = tensor("K")
    assert [y.item() for y in run(build({"x": x}, inline(model)(x)), x=floats(1) - 1)] == [-3, -2]
    model.functions[0].node[0].op_type = "Outer"
    with pytest.raises(ValueError, match="calls itself"):
        inline(model)


def test_an_operator_without_a_rule_keeps_its_declared_numbers():
    model = parse("(float[N] x) => (float[N,3] y) { t = com.example.Mystery(x)  y = Neg(t) }", com_example=1)
    model.graph.value_info.append(helper.make_tensor_value_info("t", onnx.TensorProto.FLOAT, ["N", 3]))
    x, other = tensor("K"), tensor("N")
    y = inline(model)(x)["y"]
    assert y.type == Tensor(np.float32, (None, 3))
    built = build({"x": x, "other": other}, {"y": y})
    onnx.checker.check_model(built, full_check=True)
    assert "N" not in {d.dim_param for i in built.graph.value_info for d in i.type.tensor_type.shape.dim}
    del model.graph.value_info[:]
    with pytest.warns(InferenceWarning, match="rank is unknown of y") as caught:
        inline(model)(x)
    assert caught[0].filename == __file__
    trusted = inline(model, trust_declared=True)(x)["y"]
    assert trusted.type == y.type
    onnx.checker.check_model(build({"x": x}, {"z": op.abs(trusted)}), full_check=True)


def test_sparse_and_external_weights(tmp_path):
    model = parse("(float[4] x) => (float[4] y) { y = Sum(x, few, far) }")
    values, indices = numpy_helper.from_array(np.float32([9]), "few"), numpy_helper.from_array(np.array([2]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    model.graph.initializer.append(numpy_helper.from_array(floats(4), "far"))
    onnx.save(model, tmp_path / "part.onnx", save_as_external_data=True, size_threshold=0, location="data")
    y = inline(onnx.load(tmp_path / "part.onnx", load_external_data=False))(op.const(floats(4)))["y"]
    assert y.value is None
    onnx.save(build({}, {"y": y}), tmp_path / "whole.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "whole.onnx").run(None, {})[0].tolist() == [0, 2, 13, 6]


def test_a_converted_pipeline():
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    data = np.random.default_rng(0).random((20, 3), np.float32)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(data, data[:, 0].round().astype(int))
    x = tensor("N", 3)
    labels, _ = inline(to_onnx(pipeline, data))(op.concat([x, x], axis=0)).values()
    names = ml.label_encoder(labels, keys_int64s=[0, 1], values_strings=["no", "yes"])
    assert shape_of(names) == ("2*N",)
    assert evaluate(names, x=(x, data)).tolist() == [["no", "yes"][k] for k in pipeline.predict(data)] * 2


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda f, x: f(), r"needs \['x'\]"),
        (lambda f, x: f(x, x, x), "2 inputs, not 3"),
        (lambda f, x: f(x, x=x), "given twice"),
        (lambda f, x: f(x, w=x), "no input 'w'"),
        (lambda f, x: f(1), "must be a Var"),
        (lambda f, x: f(tensor("N", 3)), r"must be float32\[N\]\[2\], not float32\[N\]\[3\]"),
        (lambda f, x: f(tensor("N", 2, dtype=int)), "must be float32"),
        (lambda f, x: f(op.sequence_construct([x])), "must be float32"),
        (lambda f, x: inline("model.onnx"), "expected a ModelProto"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(TypeError, match=message):
        call(inline(AFFINE), tensor("N", 2))


def test_bad_models():
    add = inline(parse("(float[N] a, float[M] b) => (float[N] c) { c = Add(a, b) }"))
    with pytest.raises(InferenceError, match=r"inline\('g'\)\(a: float32\[2\], b: float32\[3\]\): Add node"):
        add(tensor(2), tensor(3))
    with pytest.raises(InferenceError, match="'missing' is not defined"):
        inline(parse("() => (float y) { y = Neg(missing) }"))()
    with pytest.raises(ValueError, match="does not import nowhere"):
        inline(parse("() => (float y) { y = nowhere.Op() }"))
    with pytest.raises(ValueError, match="nothing computes"):
        inline(parse("(float x) => (float y) { z = Neg(x) }"))
