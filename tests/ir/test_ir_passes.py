"""The passes give what the ModelProto route gives, and keep to onnx-ir's contract."""

import subprocess
import sys

import onnx
import onnx_ir as ir
import pytest
from differential.cases import generate
from ir_support import BRANCHES, FUNCTION, MODELS, assert_same_runs, load, normal, value
from onnx_light.onnx_optim.ir_passes import InferShapesPass, SimplifyPass
from onnx_light.onnx_optim.shape_inference import (
    InferenceError,
    analyze,
    infer_shapes,
    register_rule,
    unregister_rule,
)
from onnx_light.onnx_optim.simplify import NotSimplifiedWarning, simplify
from oracle import parse

ROUTES = pytest.mark.parametrize(
    ("kind", "function"), [(InferShapesPass, infer_shapes), (SimplifyPass, simplify)]
)


def assert_agreement(kind, function, message, **options):
    model = ir.from_proto(message)
    before = ir.to_proto(model)
    result = kind(**options)(model)
    assert ir.to_proto(result.model) == normal(function(before, **options))
    assert result.modified == (ir.to_proto(result.model) != before)
    assert kind is InferShapesPass or ir.to_proto(model) == before
    return result.model


@ROUTES
@pytest.mark.parametrize("name", MODELS)
def test_agreement_with_messages(kind, function, name):
    model = assert_agreement(kind, function, parse(MODELS[name]))
    assert_same_runs(parse(MODELS[name]), model)
    assert not kind()(model).modified


@pytest.mark.filterwarnings("ignore::onnx_light.onnx_optim.simplify.NotSimplifiedWarning")
@pytest.mark.parametrize("seed", [*range(12), 252])
def test_agreement_on_random_graphs(seed):
    message = generate(seed).model
    assert_agreement(InferShapesPass, infer_shapes, message)
    assert_agreement(SimplifyPass, simplify, message)


OPTIONS = """(float[N,M] x, int64[2] s, int64[1] k) => (y, z, v) <int64[2] s = {-1, 2}, float[5,5] u> {
    y = Reshape(x, s)  u = Squeeze(x)  z = Neg(u)
    zero = Constant<value_ints = [0]>()  n = Shape<end = 1>(x)  top = Max(n, k)
    four = Constant<value_ints = [4]>()  end = Min(top, four)  v = Slice(x, zero, end) }"""


@pytest.mark.parametrize(
    ("kind", "function", "options"),
    [(InferShapesPass, infer_shapes, {name: True}) for name in ("trust_declared", "trust_defaults")]
    + [
        (SimplifyPass, simplify, options)
        for options in (
            {"dims": {"N": 6}},
            {"input_shapes": {"x": ["B", 2]}},
            {"assume": ["N >= 4"]},
            {"values": {"k": [9]}},
            {"trust_declared": True},
            {"trust_defaults": True},
        )
    ],
)
def test_each_option_has_its_effect(kind, function, options):
    model = assert_agreement(kind, function, parse(OPTIONS), **options)
    assert ir.to_proto(model) != ir.to_proto(kind()(load(OPTIONS)).model)


@pytest.mark.parametrize(("option", "node"), [("strict_mode", "MatMul(t, t)"), ("check_type", "Not(t)")])
def test_an_error_leaves_the_model_as_it_was(option, node):
    model = load(f"(float[2,3] x) => (y) {{ t = Relu(x)  y = {node} }}")
    with pytest.raises(InferenceError):
        InferShapesPass(**{option: True})(model)
    assert value(model.graph, "t").type is None
    assert InferShapesPass()(model).modified


@pytest.mark.parametrize("name", MODELS)
def test_analyze(name):
    model = load(MODELS[name])
    before = ir.to_proto(model)
    ours, theirs = analyze(model), analyze(before)
    for graph, other in zip([ours, *ours.graphs], [theirs, *theirs.graphs], strict=True):
        assert (graph.path, graph.values) == (other.path, other.values)
    assert ir.to_proto(model) == before


def test_a_pass_manager_stops_when_nothing_changes():
    turns = []

    class Count(ir.passes.InPlacePass):
        def call(self, model):
            turns.append(len(model.graph))
            return ir.passes.PassResult(model, False)

    result = ir.passes.PassManager([Count(), SimplifyPass(), InferShapesPass()], steps=9)(load(BRANCHES))
    assert (result.modified, turns) == (True, [3, 1])


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"dims": {"N": 6}, "assume": ["N >= M"]}, [6, "M"]),
        ({"dims": {"N": "M", "M": "N"}}, ["M", "N"]),
        ({"dims": {"B": 2}, "input_shapes": {"x": ["B", "C"]}}, [2, "C"]),
    ],
)
def test_options_that_change_the_inputs_apply_once_in_several_steps(options, shape):
    step = SimplifyPass(**options)
    for _ in range(2):
        result = ir.passes.PassManager([step], steps=4)(load("(float[N,M] x) => (y) { y = Relu(x) }"))
        assert result.model.graph.outputs[0].shape == shape
        assert not step(result).modified


def test_a_rule_counts_that_is_registered_after_the_pass_is_made():
    infer, model = InferShapesPass(), load("(float[N] x) => (y) { y = local.Mine(x) }")
    register_rule("local", "Mine")(lambda op: op.set_output(0, onnx.TensorProto.BOOL, [3]))
    try:
        infer(model)
    finally:
        unregister_rule("local", "Mine")
    assert (model.graph.outputs[0].dtype, model.graph.outputs[0].shape) == (ir.DataType.BOOL, [3])


def test_values_share_no_type():
    model = InferShapesPass()(load("(float[N] x) => (y) { t = Relu(x)  y = Relu(t) }")).model
    value(model.graph, "t").dtype = ir.DataType.DOUBLE
    assert model.graph.outputs[0].dtype == ir.DataType.FLOAT


@pytest.mark.parametrize("kind", [InferShapesPass, SimplifyPass])
def test_maps_stay_without_a_type(kind):
    model = load(
        "(float[N,2] x) => (y) { t = Relu(x)  y = ai.onnx.ml.ZipMap<classlabels_int64s = [0,1]>(t) }"
    )
    graph = kind()(model).model.graph
    assert (value(graph, "t").shape, graph.outputs[0].type) == (["N", 2], None)


@pytest.mark.parametrize("name", [None, "", "x", "y", "t"])
@pytest.mark.parametrize("kind", [InferShapesPass, SimplifyPass])
def test_values_need_no_names_of_their_own(kind, name):
    text = BRANCHES.replace("r = Reshape(x, s)", "p = Concat<axis = 0>(x, x)  r = Neg(p)")
    model = load(text)
    inner = [node.outputs[0] for node in model.graph.all_nodes() if node.op_type != "If"]
    for output in inner:
        output.name = name
    result = kind()(model).model
    shapes = {node.op_type: node.outputs[0].shape for node in result.graph.all_nodes()}
    assert (shapes["Neg"], shapes["Add"], shapes["Relu"]) == (["2*N", 4], ["4*N", 4], ["2*N", 4])
    assert {output.name for output in inner} == {name}
    assert [given.name for given in (*result.graph.inputs, *result.graph.outputs)] == ["x", "c", "y"]
    if kind is SimplifyPass:
        assert_same_runs(parse(text), result)


def test_a_value_that_is_read_before_its_node_is_not_mistaken_for_its_namesake():
    model = load(BRANCHES)
    value(model.graph, "r").name = "t"
    model.graph.append(model.graph[1])
    InferShapesPass()(model)
    assert [graph.outputs[0].shape for graph in model.graph.subgraphs()] == [["2*N", 4], ["N", 4]]


def test_a_graph_that_is_used_twice_is_refused():
    model = load(BRANCHES)
    branches = model.graph[-1].attributes
    branches["else_branch"] = ir.AttrGraph("else_branch", branches["then_branch"].value)
    with pytest.raises(ValueError, match="clone"):
        InferShapesPass()(model)


def described(model):
    """What can have metadata, by a key that simplifying keeps."""
    found = {"model": model}
    for graph in *model.graphs(), *model.functions.values():
        found[graph.name] = graph
        for node in graph:
            found[graph.name, "node", node.outputs[0].name] = node
        for item in (
            *graph.inputs,
            *getattr(graph, "initializers", {}).values(),
            *(n.outputs[0] for n in graph),
        ):
            found[graph.name, item.name] = item
    return found


@pytest.mark.parametrize(
    "text", [BRANCHES.replace("[A,B] y", "[A,B] z").replace("y = If", "z = If"), FUNCTION]
)
@pytest.mark.parametrize("kind", [InferShapesPass, SimplifyPass])
def test_metadata_is_kept(kind, text):
    model = load(text)
    model.producer_name, model.model_version = "me", 3
    for key, item in described(model).items():
        item.doc_string = item.metadata_props["key"] = item.meta["key"] = str(key)
    for output in model.graph.inputs[0], model.graph.outputs[0]:
        output.type.denotation = "TENSOR"
        output.shape.set_denotation(0, "DATA_BATCH")
    result = kind()(model).model
    for key, item in described(result).items():
        assert item.doc_string == item.metadata_props["key"] == item.meta["key"] == str(key)
    for output in result.graph.inputs[0], result.graph.outputs[0]:
        assert (output.type.denotation, output.shape.get_denotation(0)) == ("TENSOR", "DATA_BATCH")
    assert (result.producer_name, result.model_version) == ("me", 3)
    assert not kind()(result).modified


def test_an_inlined_branch_keeps_its_metadata_and_tensors():
    model = load(BRANCHES)
    branch = model.graph[-1].attributes["else_branch"].value
    branch[0].meta["key"] = branch[0].outputs[0].meta["key"] = 1
    (product, _) = graph = SimplifyPass(values={"c": False})(model).model.graph
    assert product.meta["key"] == product.outputs[0].meta["key"] == 1
    assert graph.initializers["two"].const_value is branch.initializers["two"].const_value


def test_a_sharding_follows_its_operand():
    model = load("(float[N,4] x) => (y) { t = Identity(x)  y = Relu(t) }")
    configuration = model.add_device_configuration("pair", num_devices=2)
    model.graph[1].shard(model.graph[1].inputs[0], configuration=configuration, axis=1, num_shards=2)
    result = SimplifyPass()(model).model
    assert result.device_configurations == (configuration,)
    assert len(result.graph[0].sharding_of(result.graph.inputs[0])) == 1


def test_quantization_annotations_stop_the_simplifier():
    message = parse(BRANCHES)
    message.graph.quantization_annotation.add(tensor_name="r").quant_parameter_tensor_names.add(
        key="S", value="w"
    )
    with pytest.warns(NotSimplifiedWarning, match="quantization") as caught:
        result = SimplifyPass()(ir.from_proto(message)).model
    assert ir.to_proto(result).graph.quantization_annotation == message.graph.quantization_annotation
    assert len(result.graph) == 3
    assert len(caught) == 1


def test_onnx_ir_is_optional():
    script = """
import sys, onnx
from onnx_light.onnx_optim import shape_inference, simplify
model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]> g (float x) => (x) {}')
shape_inference.analyze(model)
assert "onnx_ir" not in sys.modules
sys.modules["onnx_ir"] = None
import onnx_light.onnx_optim.ir_passes"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stderr.endswith("pip install onnx-ir\n"), result.stderr
