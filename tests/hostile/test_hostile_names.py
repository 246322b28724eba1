"""Names with control codes, or that are not UTF-8, pass through the interface and stay off the terminal."""

import json

import onnx
import pytest
from onnx import ModelProto
from onnx_light.onnx_optim import shape_inference
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.shape_inference import InferenceError, analyze, infer_shapes, infer_shapes_model
from onnx_light.onnx_optim.symbolic_shape_infer import IncompleteInference, SymbolicShapeInference
from oracle import parse

MARK = b"ZZZZZZZZ"
NAMES = [
    b"\x1b[2J\x07\r\n\0",
    b'"\\\t\x7f',
    "\x9b\u202e\u2028".encode(),
    b"\xff\xfe\xc3(",
    b"\xed\xa0\x80\x9b",
]
GOOD = "@t = Transpose(@x) @y = MatMul(@t, @w)"
BAD = "@u = local.@Op(@x) @b = Concat<axis = 5>(@x, @x) @c = Relu(@absent)"


@pytest.fixture(params=NAMES, ids=ascii)
def name(request):
    return request.param.ljust(len(MARK), b"_")


def model_with(name, nodes=f"{GOOD} {BAD}"):
    """The name is part of every value's, dim's and node's name, and of an operator's."""
    model = parse(f"(float[@N,3] @x, float[@K,4] @w) => (@y) {{ {nodes} }}".replace("@", MARK.decode()))
    for node in model.graph.node:
        node.name = node.output[0]
    return model.SerializeToString().replace(MARK, name)


def plain(content, name):
    return content.replace(name, MARK)


def test_the_names_come_back_as_they_were(name, tmp_path):
    content, expected = model_with(name), infer_shapes(model_with(MARK)).SerializeToString()
    edited = ModelProto.FromString(content)
    infer_shapes_model(edited)
    for result in edited, infer_shapes(content), infer_shapes(ModelProto.FromString(content)):
        assert plain(result.SerializeToString(), name) == expected
    (tmp_path / "m.onnx").write_bytes(content)
    shape_inference.infer_shapes_path(tmp_path / "m.onnx")
    assert plain(onnx.load(tmp_path / "m.onnx").SerializeToString(), name) == expected


def test_with_large_weights(name):
    def inferred(name):
        model = ModelProto.FromString(model_with(MARK, f"{GOOD} @k = Constant<value = float[1] {{0}}>()"))
        weight = onnx.TensorProto(name=f"{MARK.decode()}v", data_type=1, dims=[2000], raw_data=bytes(8000))
        model.graph.initializer.append(weight)
        model.graph.node[-1].attribute[0].t.CopyFrom(weight)
        model.graph.node.add(op_type="Relu", input=[weight.name], output=["z"])
        return infer_shapes(ModelProto.FromString(model.SerializeToString().replace(MARK, name)))

    assert plain(inferred(name).SerializeToString(), name) == inferred(MARK).SerializeToString()


def test_analysis_takes_the_names_that_it_gives(name):
    analysis = analyze(model_with(name))
    rows, inner = analysis.input_dims
    shapes = analysis.evaluate({rows: 2, inner: 2})
    assert [shapes[value] for value in analysis.names[:4]] == [(2, 3), (2, 4), (3, 2), (3, 4)]
    assert (analysis.shape(analysis.names[3]), analysis.dtype(analysis.names[3])) == ((3, 4), 1)
    assert "no rule" in analysis.explain(analysis.names[4])
    assert len(analysis.violations({rows: 2, inner: 3})) == 1


def test_inputs_are_changed_by_the_names_that_protobuf_gives(name):
    given = ModelProto.FromString(model_with(name)).graph.input[0]
    rows = given.type.tensor_type.shape.dim[0].dim_param
    assert analyze(model_with(name), dims={rows: 7}).values[2].shape == (3, 7)
    assert analyze(model_with(name), input_shapes={given.name: [5, 6]}).values[2].shape == (6, 5)


def test_messages_can_be_printed(name):
    with pytest.raises(InferenceError, match="axis 5") as raised:
        infer_shapes(model_with(name), strict_mode=True)
    assert [line.isprintable() for line in str(raised.value).split("\n")] == [True, True]


def test_the_symbolic_script(name):
    result = SymbolicShapeInference.infer_shapes(ModelProto.FromString(model_with(name, GOOD)))
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [3, 4]
    with pytest.raises(IncompleteInference) as raised:
        SymbolicShapeInference.infer_shapes(ModelProto.FromString(model_with(name)))
    assert str(raised.value).replace("\n", "").isprintable()


def test_one_node(name):
    graph = ModelProto.FromString(model_with(name)).graph
    types = {value.name: value.type for value in graph.input}
    outputs = shape_inference.infer_node_outputs(onnx.defs.get_schema("Transpose"), graph.node[0], types)
    dims = outputs[graph.node[0].output[0]].tensor_type.shape.dim
    assert list(dims) == list(graph.input[0].type.tensor_type.shape.dim)[::-1]


def test_one_long_name_does_not_widen_every_row(tmp_path, capsys):
    nodes = " ".join(f"v{i} = Relu(x)" for i in range(100))
    onnx.save(
        parse(f"(float[N] x) => (v0) {{ {'n' * 50_000} = {'O' * 50_000}(x) {nodes} }}"), tmp_path / "m.onnx"
    )
    assert main(["show", str(tmp_path / "m.onnx")]) == 0
    assert 100_000 < len(capsys.readouterr().out) < 200_000


@pytest.mark.parametrize(
    ("words", "status", "lines"),
    [
        ("show", 0, 10),
        ("show --json", 0, 1),
        ("explain", 0, 3),
        ("infer", 0, 1),
        ("infer --strict", 1, 1),
        ("show --dim absent=1", 1, 1),
        ("show --input absent=1", 1, 1),
        ("check", 1, 1),
    ],
)
def test_the_command(name, words, status, lines, tmp_path, capfdbinary):
    path = tmp_path / "\x1b[2J.onnx"
    path.write_bytes(model_with(name))
    assert main([*words.split(), str(path)]) == status
    printed = b"".join(capfdbinary.readouterr()).decode().removesuffix("\n")
    assert [line.isprintable() for line in printed.split("\n")] == [True] * lines
    if "--json" in words:
        assert [value["name"] for value in json.loads(printed)["values"]] == analyze(path).names
