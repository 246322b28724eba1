"""Weights are not read unless they are folded, and stay the objects that they are."""

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from ir_support import assert_same_runs, load, value
from onnx_light.onnx_optim.ir_passes import InferShapesPass, SimplifyPass
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes
from oracle import parse

PASSES = pytest.mark.parametrize("kind", [InferShapesPass, SimplifyPass])
WEIGHT = np.random.default_rng(0).random((4, 300), np.float32)
W = "<float[1] w = {0}>"
PLACES = {
    "initializer": f"(float[N,4] x) => (y) {W} {{ t = Identity(x)  y = MatMul(t, w) }}",
    "constant": "(float[N,4] x) => (y) { w = Constant<value = float[1] {0}>()  y = MatMul(x, w) }",
    "branch": f"""(float[N,4] x, bool c) => (y) {{ y = If(c) <
        then_branch = a () => (p) {W} {{ p = MatMul(x, w) }},
        else_branch = b () => (q) {{ q = Neg(x) }}> }}""",
    "function": """(float[N,4] x) => (y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 21]>
        F (a) => (b) { w = Constant<value = float[1] {0}>()  t = Identity(a)  b = MatMul(t, w) }""",
}


class Lazy(ir.LazyTensor):
    def __init__(self, array):
        self.calls = 0
        self.tensor = ir.tensor(array)
        super().__init__(self.compute, self.tensor.dtype, self.tensor.shape)

    def compute(self):
        self.calls += 1
        return self.tensor


def graphs(model):
    return [*model.graphs(), *(function.graph for function in model.functions.values())]


def with_tensor(text, tensor):
    """The model with this tensor as `w`."""
    model = load(text)
    for graph in graphs(model):
        if w := graph.initializers.get("w"):
            w.const_value, w.shape, w.dtype = tensor, tensor.shape, tensor.dtype
        for node in graph:
            if node.outputs[0].name == "w":
                node.attributes["value"] = ir.AttrTensor("value", tensor)
    return model


def tensors(model):
    found = [w.const_value for graph in graphs(model) for w in graph.initializers.values()]
    return found + [n.attributes["value"].value for g in graphs(model) for n in g if n.op_type == "Constant"]


@PASSES
@pytest.mark.parametrize("place", PLACES)
def test_a_lazy_weight_stays_lazy(kind, place):
    weight = Lazy(WEIGHT)
    model = with_tensor(PLACES[place], weight)
    analyze(model)
    result = kind()(model).model
    assert not kind()(result).modified
    (kept,) = tensors(result)
    assert (kept is weight, weight.calls, weight.metadata_props) == (True, 0, {})
    assert place == "branch" or result.graph.outputs[0].shape == ["N", 300]
    assert_same_runs(ir.to_proto(with_tensor(PLACES[place], weight)), result)


@PASSES
@pytest.mark.parametrize("make", [ir.tensor, lambda a: ir.from_proto(onnx.numpy_helper.from_array(a))])
@pytest.mark.parametrize("columns", [2, 100, 300])
def test_a_tensor_in_memory_is_shared(kind, make, columns):
    weight = make(WEIGHT[:, :columns])
    (kept,) = tensors(kind()(with_tensor(PLACES["initializer"], weight)).model)
    assert kept is weight


@pytest.mark.parametrize("start", [W + " {", "{ w = Constant<value = float[1] {0}>()"])
def test_a_lazy_weight_is_computed_to_be_folded(start):
    text = f"(float[N,4] x) => (y) {start} t = Neg(w)  y = MatMul(x, t) }}"
    weight = Lazy(WEIGHT)
    result = SimplifyPass()(with_tensor(text, weight)).model
    assert (weight.calls, [node.op_type for node in result.graph]) == (1, ["MatMul"])
    np.testing.assert_array_equal(tensors(result)[0].numpy(), -WEIGHT)


def test_a_new_constant_is_not_taken_for_the_dropped_one_whose_name_it_has():
    text = """(float[N,4] x) => (y) <int64[3] simplified_0 = {7, 7, 7}, float[1] e = {0.7}> {
        f = Exp(e)  two = Cast<to = 7>(f)  n = Shape<end = 1>(x)
        s = Concat<axis = 0>(n, two, two)  y = Reshape(x, s) }"""
    result = SimplifyPass()(load(text)).model
    assert list(result.graph.initializers) == ["simplified_0"]
    assert_same_runs(parse(text), result)


RESHAPE = f"(float[N,4] x) => (y) {W} {{ y = Reshape(x, w) }}"


def test_a_small_lazy_tensor_is_read():
    model = with_tensor(RESHAPE, Lazy(np.array([-1, 2])))
    assert InferShapesPass()(model).model.graph.outputs[0].shape == ["2*N", 2]


@PASSES
@pytest.mark.parametrize("tensor", [None, ir.LazyTensor(lambda: 1 / 0, ir.DataType.INT64, ir.Shape([2]))])
def test_a_tensor_without_data_has_unknown_contents(kind, tensor):
    model = with_tensor(
        RESHAPE.replace("y = Reshape(x, w)", "t = Neg(w)  y = Reshape(x, t)"), ir.tensor([1, 2])
    )
    model.graph.initializers["w"].const_value = tensor
    graph = kind()(model).model.graph
    assert graph.initializers["w"].const_value is tensor
    assert [str(dim)[:5] for dim in graph.outputs[0].shape] == ["unk__", "unk__"]


@PASSES
@pytest.mark.parametrize("has_file", [True, False])
def test_external_tensors_stay_external(kind, has_file, tmp_path):
    text = (
        f"(float[N,4] x) => (y) {W[:-1]}, int64[2] s = {{-1, 100}}> {{ t = MatMul(x, w)  y = Reshape(t, s) }}"
    )
    original = with_tensor(text, ir.tensor(WEIGHT))
    ir.save(original, tmp_path / "m.onnx", external_data="m.data", size_threshold_bytes=0)
    model = ir.load(tmp_path / "m.onnx")
    if not has_file:
        (tmp_path / "m.data").unlink()
    result = kind()(model).model
    assert list(map(id, tensors(result))) == list(map(id, tensors(model)))
    assert [tensor.raw for tensor in tensors(result)] == [None, None]
    assert value(result.graph, "t").shape == ["N", 300]
    assert (result.graph.outputs[0].shape == ["3*N", 100]) == has_file
    if has_file:
        assert_same_runs(ir.to_proto(original), ir.external_data.load_to_model(result))


def test_an_external_tensor_is_not_looked_for_in_the_folder_of_another(tmp_path):
    model = load(
        """(float[N,4] x) => (y, z) <int64[2] a = {0,0}, int64[2] b = {0,0}> {
        y = Reshape(x, a)  z = Reshape(x, b) }"""
    )
    for name, columns in ("a", 2), ("b", 1):
        (tmp_path / name).mkdir()
        np.array([-1, columns]).tofile(tmp_path / name / "data")
        model.graph.initializers[name].const_value = ir.ExternalTensor(
            "data", 0, 16, ir.DataType.INT64, shape=ir.Shape([2]), name=name, base_dir=tmp_path / name
        )
    y, z = InferShapesPass()(model).model.graph.outputs
    assert (y.shape[1], z.shape.is_dynamic(1)) == (2, True)


def test_a_long_list_of_sizes_is_read_beside_heavy_weights():
    message = parse("(float[N,2200] x) => (y0) { y0 = Split<axis = 1>(x, sizes) }")
    message.graph.node[0].output.extend(f"y{index}" for index in range(1, 1100))
    arrays = {"sizes": np.full(1100, 2), "weight": np.zeros(10**6, np.float32)}
    message.graph.initializer.extend(onnx.numpy_helper.from_array(a, name) for name, a in arrays.items())
    for model in InferShapesPass()(ir.from_proto(message)).model, ir.from_proto(infer_shapes(message)):
        assert model.graph.outputs[0].shape == ["N", 2]
