import gc
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
from onnx import TensorProto, defs, helper
from onnx_light.onnx_optim import shape_inference
from onnx_light.onnx_optim.shape_inference import (
    InferenceError,
    OptimTensor,
    ShapesContext,
    analyze,
    infer_node_outputs,
    infer_shapes,
)
from onnx_light.onnx_optim.symbolic_shape_infer import SymbolicShapeInference
from oracle import evaluate

HEADER = '<ir_version: 10, opset_import: ["" : 21, "my" : 3]> g '
ONE_NODE = "(float[N,M] x) => (y) { [mine] y = my.Op(x) }"


def parse(text):
    return onnx.parser.parse_model(HEADER + text)


def dims(model):
    return [d.dim_param or d.dim_value for d in model.graph.output[0].type.tensor_type.shape.dim]


@pytest.fixture
def rule():
    yield shape_inference.register_rule("my", "Op")
    shape_inference.unregister_rule("my", "Op")


@pytest.fixture
def schema():
    made = defs.OpSchema(
        "Op",
        "my",
        2,
        inputs=[defs.OpSchema.FormalParameter("x", "T"), defs.OpSchema.FormalParameter("k", "tensor(int64)")],
        outputs=[defs.OpSchema.FormalParameter("y", "T")],
        type_constraints=[("T", ["tensor(float)"], "")],
    )

    def infer(context):
        result = context.get_input_type(0)
        result.tensor_type.shape.dim.add().dim_value = onnx.numpy_helper.to_array(context.get_input_data(1))
        context.set_output_type(0, result)

    made.set_type_and_shape_inference_function(infer)
    defs.register_schema(made)
    yield made
    defs.deregister_schema("Op", 2, "my")


def test_dims_compute_as_integers_do(rule):
    def formulas(n, m, larger, smaller):
        return [
            2 * n + m,
            (n + 3) // 2,
            n % 3,
            40 - -m,
            99 // (m + 1),
            7 % (1 + n),
            larger(n - m, 0),
            smaller(n, 4),
        ]

    rule(lambda op: op.set_output(0, TensorProto.FLOAT, formulas(*op.inputs[0].shape, op.max, op.min)))
    written = dims(infer_shapes(parse(ONE_NODE)))
    for n, m in (0, 0), (1, 5), (9, 2):
        assert [evaluate(dim, {"N": n, "M": m}) for dim in written] == formulas(n, m, max, min)


def test_contents_and_attributes_inside_a_function(rule):
    @rule
    def scale(op):
        assert op.opset == 3
        sizes = op.inputs[0]
        op.set_output(0, sizes.dtype, sizes.shape, [size * op.attributes["by"] for size in sizes.contents])

    model = parse("""(float[N,2] x) => (y) { s = Shape(x)  t = my.F<k = 3>(s)  y = ConstantOfShape(t) }
        <domain: "my", opset_import: ["my" : 3]> F <k> (a) => (b) { b = my.Op<by: int = @k>(a) }""")
    assert dims(infer_shapes(model)) == ["3*N", 6]


def test_needs_become_requirements_and_errors(rule):
    @rule
    def square(op):
        rows, columns = op.inputs[0].shape
        op.set_output(0, 1, [*op.broadcast([op.unify(rows, columns)], [1, 1]), op.new_count(rows), None])

    assert dims(infer_shapes(parse(ONE_NODE)))[:2] == [1, "N"]
    assert analyze(parse(ONE_NODE)).violations({"N": 2, "M": 3})[0].node == "mine"
    bad = parse(ONE_NODE.replace("N,M", "2,3"))
    assert dims(infer_shapes(bad)) == []
    with pytest.raises(InferenceError, match=r"'mine' \(float\[2,3\]\).*2 is not 3"):
        infer_shapes(bad, strict_mode=True)


def test_sequences_have_items_and_a_length(rule):
    @rule
    def twice_as_many_pairs(op):
        item = op.item(0)
        op.set_sequence(0, item.dtype, [*item.shape, 2], 2 * op.length(0))

    model = parse("""(float[N,M] x) => (z) {
        s = SplitToSequence<keepdims = 0>(x)  t = my.Op(s)
        z = ConcatFromSequence<axis = 0, new_axis = 1>(t) }""")
    assert dims(infer_shapes(model)) == ["2*N", "M", 2]


def test_bounds(rule):
    @rule
    def several(op):
        op.require_at_most(3, op.inputs[0].shape[0])
        count = op.new_count()
        op.assume_at_most(2, count)
        op.set_output(0, 1, [count, 1])

    analysis = analyze(parse("(float[N] x) => (z) { y = my.Op(x)  z = Squeeze(y) }"))
    assert len(analysis.shape("z")) == 1  # a count that may be 1 would leave no rank
    assert [len(analysis.violations({"N": n})) for n in (2, 3)] == [1, 0]
    assert len(analysis.requirements) == 1


def test_the_opset_chooses_among_rules(rule):
    rule(lambda op: op.set_output(0, 1, [0]))
    for since, expected in (4, 0), (3, 3), (2, 3):
        shape_inference.register_rule("my", "Op", since)(lambda op, n=since: op.set_output(0, 1, [n]))
        assert dims(infer_shapes(parse(ONE_NODE))) == [expected]
    for since, expected in (3, 2), (2, 0), (4, 0):
        shape_inference.unregister_rule("my", "Op", since)
        assert dims(infer_shapes(parse(ONE_NODE))) == [expected]
    with pytest.raises(KeyError):
        shape_inference.unregister_rule("my", "Op", 4)


def test_the_symbolic_script_runs_a_rule_once(rule):
    calls = []
    rule(lambda op: calls.append(op.set_output(0, 1, [op.inputs[0].shape[1]])))
    assert dims(SymbolicShapeInference.infer_shapes(parse(ONE_NODE))) == ["M"]
    assert len(calls) == 1


def test_a_context_follows_the_registry():
    ctx, node = ShapesContext(), helper.make_node("Op", ["x"], ["y"], domain="my")
    ctx["x"] = OptimTensor(1, ["N"])
    ctx.compute_shape_node(node)
    assert ctx["y"].shape is None
    shape_inference.register_rule("my", "Op")(lambda op: op.set_output(0, 1, [op.inputs[0].shape[0] * 2]))
    try:
        ctx.compute_shape_node(node)
    finally:
        shape_inference.unregister_rule("my", "Op")
    assert ctx["y"].shape == ("2*N",)


def test_sequences_go_by_type(rule):
    rule(lambda op: op.set_output_type(0, helper.make_sequence_type_proto(op.input_type(0))))
    model = parse("""(float[N] x, int64 i) => (z) {
        c = Concat<axis = 0>(x, x)  s = my.Op(c)  y = SequenceAt(s, i)  z = Concat<axis = 0>(y, x) }""")
    assert dims(infer_shapes(model)) == ["3*N"]


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyError("boom"), KeyError), (OSError(2, "boom"), RuntimeError), (TypeError("boom"), TypeError)],
)
def test_exception_names_the_node(rule, error, raised):
    @rule
    def fail(op):
        raise error

    with pytest.raises(raised, match=r"my\.Op node 'mine'.*boom"):
        infer_shapes(parse(ONE_NODE))


def test_kept_dims_are_harmless(rule):
    kept = []
    rule(lambda op: kept.extend([op, op.inputs[0].shape[0] + 1]))
    infer_shapes(parse(ONE_NODE))
    gc.collect()
    context, dim = kept
    assert str(dim) == "1+N"
    for use in (lambda: dim * 2, lambda: -dim, lambda: context.set_output(0, 1), lambda: context.max(1, 2)):
        with pytest.raises(RuntimeError, match="after the rule has returned"):
            use()
    rule(lambda op: op.set_output(0, 1, [dim]))
    with pytest.raises(RuntimeError, match="belongs to"):
        infer_shapes(parse(ONE_NODE))


@pytest.mark.parametrize("arguments", [(-1, 1), (0, 1, [1.5]), (0, 1, ["N"]), (0, 1, [2**70]), (0, 1, 3)])
def test_bad_outputs_raise(rule, arguments):
    rule(lambda op: op.set_output(*arguments))
    with pytest.raises((TypeError, IndexError, OverflowError), match="mine"):
        infer_shapes(parse(ONE_NODE))


def test_rules_run_from_several_threads(rule):
    rule(lambda op: op.set_output(0, 1, [op.inputs[0].shape[0] + 1]))
    chain = " ".join(f"v{i + 1} = my.Op(v{i})" for i in range(300))
    model = parse(f"(float[N] v0) => (v300) {{ {chain} }}")
    with ThreadPoolExecutor(4) as pool:
        assert [dims(result) for result in pool.map(infer_shapes, [model] * 8)] == [["300+N"]] * 8


def test_a_rule_overrides_a_built_in_one_until_it_is_removed():
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    shape_inference.register_rule("ai.onnx", "Relu")(lambda op: op.set_output(0, 1, [7]))
    try:
        assert dims(infer_shapes(model)) == [7]
    finally:
        shape_inference.unregister_rule("", "Relu")
    assert dims(infer_shapes(model)) == ["N"]


SCHEMA_USER = """(float[N] x) => (z) {
    c = Concat<axis = 0>(x, x)  k = Constant<value_int = 5>()  y = my.Op(c, k)  z = Flatten<axis = 0>(y) }"""


def test_registered_schema_takes_part_in_formulas(schema):
    assert dims(infer_shapes(parse(SCHEMA_USER))) == [1, "10*N"]


def test_registered_schema_checks_types_on_request(schema):
    model = parse(SCHEMA_USER.replace("float", "double"))
    assert dims(infer_shapes(model, strict_mode=True)) == [1, "10*N"]
    with pytest.raises(InferenceError, match="double"):
        infer_shapes(model, check_type=True)


def test_schema_serves_a_lone_node_without_being_registered(schema):
    node = helper.make_node("Other", ["x", "k"], ["y"], domain="my")
    types = {"x": helper.make_tensor_type_proto(1, ["N"]), "k": helper.make_tensor_type_proto(7, [])}
    result = infer_node_outputs(schema, node, types, {"k": helper.make_tensor("k", 7, [], [4])})
    assert result == {"y": helper.make_tensor_type_proto(1, ["N", 4])}
