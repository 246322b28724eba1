"""Small files that stand for much work, and graphs that are deep or wide: a result, or a quick refusal."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
from capped import capped, shapes
from onnx import TensorProto, helper
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes_path
from oracle import parse

MANY = 100_000
EXPANSION = "functions and loops expand the model past the limit"
MEMORY = r"shapes take more than \d+ MB, which is the limit"
HIGHEST_RANK = ",".join(f"D{axis}" for axis in range(128))


def field(number, payload):
    """Protobuf refuses to build what nests this deeply."""
    head = TensorProto(raw_data=payload).SerializeToString()[1:]
    return bytes([number << 3 | 2]) + head


def with_functions(levels, calls, leaf="y = Relu(x)", inputs="float[N] x"):
    """F0 calls F1 `calls` times, and so on. Each passes on its attribute `a`."""
    model = parse(f"({inputs}) => (y) {{ y = local.F0(x) }}")
    names = ["x", *(f"t{i}" for i in range(calls - 1)), "y"]
    for level in range(levels + 1):
        body = " ".join(f"{b} = local.F{level + 1}<a: ints = @a>({a})" for a, b in itertools.pairwise(names))
        head = '<domain: "local", opset_import: ["": 21, "local": 1]>'
        text = f"{head} F{level} <a> (x) => (y) {{ {leaf if level == levels else body} }}"
        model.functions.append(onnx.parser.parse_function(text))
    return model


def nested_loops(depth, step):
    body = f"out{depth} = {step.replace('#', f'x{depth}')}"
    for level in reversed(range(depth)):
        inner = level + 1
        graph = f"g (i{inner}, go{inner}, x{inner}) => (go{inner}, out{inner}) {{ {body} }}"
        body = f'out{level} = Loop<body = {graph}>(trips, "", x{level})'
    return parse(f"(int64 trips, float[N] x0) => (out0) {{ {body} }}")


def repeated(step, count, inputs="float[N] x, float[M] other"):
    """`step` makes the size `next` from the size `last`; `y` has the last of them, and `first` the first."""
    nodes = " ".join(
        step.replace("last", f"s{i}").replace("next", f"s{i + 1}").replace("#", str(i)) for i in range(count)
    )
    ends = f"y = ConstantOfShape(s{count}) first = ConstantOfShape(s1)"
    return parse(f"""({inputs}) => (y, first) <int64[1] one = {{1}}, int64[1] three = {{3}}> {{
        s0 = Shape(x) m = Shape(other) {nodes} {ends} }}""")


@pytest.mark.parametrize("depth", [33, 5000])
def test_deep_subgraphs(depth):
    node = helper.make_node("If", ["c"], ["y"]).SerializeToString()
    attribute = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH).SerializeToString()
    graph = b""
    for _ in range(depth):
        graph = field(1, node + field(5, attribute + field(6, graph)))
    with pytest.raises(ValueError, match="subgraphs are nested more than 32 deep"):
        shapes(parse("(bool c) => (y) {}").SerializeToString() + field(7, graph))


def test_deep_types():
    declared = b""
    for _ in range(5000):
        declared = field(4, field(1, declared))
    model = parse("(float[N] x) => (y) { y = Relu(x) }").SerializeToString()
    with pytest.raises(ValueError, match="types are nested more than 16 deep"):
        shapes(model + field(7, field(11, field(1, b"deep") + field(2, declared))))


def test_deep_groups():
    with pytest.raises(ValueError, match="groups are nested more than 100"):
        shapes(b"\x7b" * MANY)


@pytest.mark.parametrize("extension", [".onnxtxt", ".json", ".textproto"])
def test_deep_text(tmp_path, extension):
    start, level = {
        ".onnxtxt": ('<ir_version: 10, opset_import: ["": 21]> ', "g () => (y) { y = If<then_branch = "),
        ".json": ('{"graph": ', '{"node": [{"attribute": [{"g": '),
        ".textproto": ("graph {", "node { attribute { g {"),
    }[extension]
    path = tmp_path / f"deep{extension}"
    path.write_text(start + level * MANY)
    with pytest.raises(ValueError, match="not a valid ONNX model"):
        capped(lambda: infer_shapes_path(path))


def test_deep_calls():
    assert shapes(with_functions(99, 1), "y") == [("N",)]
    with pytest.raises(ValueError, match="function calls are nested more than 100 deep"):
        shapes(with_functions(5000, 1))


def test_recursion():
    with pytest.raises(onnx.checker.ValidationError, match="function 'F0' is recursive"):
        shapes(with_functions(3, 1, "y = local.F0(x)"))


HEAD = '<domain: "local", opset_import: ["": 21, "local": 1]>'
BRANCHES = "If<then_branch: graph = @g, else_branch: graph = @g>"


@pytest.mark.parametrize(
    ("call", "function"),
    [
        (
            f"local.F<g = g () => (z) {{ z = {BRANCHES}(c) }}>",
            f"{HEAD} F <g> (c) => (y) {{ y = {BRANCHES}(c) }}",
        ),
        (
            "local.F",
            f"{HEAD} F <g: graph = g () => (z) {{ z = local.F(c) }}> (c) => (y) {{ y = {BRANCHES}(c) }}",
        ),
        (
            "RotaryEmbedding",
            '<domain: "", opset_import: ["": 21]> RotaryEmbedding (c) => (y) { y = RotaryEmbedding(c) }',
        ),
    ],
    ids=["argument", "default", "operator of a later opset"],
)
def test_hidden_recursion(call, function):
    model = parse(f"(bool c) => (y) {{ y = {call}(c) }}")
    model.functions.append(onnx.parser.parse_function(function))
    with pytest.raises(ValueError, match="nested more than"):
        shapes(model)


def test_the_deepest_model_fits_a_small_stack():
    steps = " ".join(f"a{i} = Add(s{i}, one) s{i + 1} = Div(s0, a{i})" for i in range(120))
    leaf = f"one = Constant<value_int = 1>() s0 = Shape(x) {steps} y = ConstantOfShape(s120)"
    model = nested_loops(30, "local.F0(#)")
    model.functions.extend(with_functions(0, 1, leaf).functions)
    for level in range(49):
        inner = f'Loop<body = g (i, go, v) => (go, w) {{ w = Relu(v) u = local.G{level + 1}(v) }}>("", "", x)'
        model.functions.append(onnx.parser.parse_function(f"{HEAD} G{level} (x) => (y) {{ y = {inner} }}"))
    model.functions[0].name = "G49"
    model.functions.append(onnx.parser.parse_function(f"{HEAD} F0 (x) => (y) {{ y = Relu(x) }}"))

    def work():
        threading.stack_size(512 << 10)
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: analyze(content).shape("out0")).result()

    innermost = model.graph
    while innermost.node[0].attribute:
        innermost = innermost.node[0].attribute[0].g
    innermost.node.add(domain="local", op_type="G0", input=["x30"], output=["unused"])
    content = model.SerializeToString()
    assert capped(work) == ("N",)


def test_an_initializer_with_many_dims():
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[2**62] * 10 * MANY)
    with pytest.raises(ValueError, match="rank 1000000, and the limit is 128"):
        shapes(model)


def test_high_rank():
    assert len(shapes(parse(f"(float[{HIGHEST_RANK}] x) => (y) {{ y = Relu(x) }}"), "y")[0]) == 128
    with pytest.raises(ValueError, match="rank 129, and the limit is 128"):
        shapes(parse(f"(float[{HIGHEST_RANK},1] x) => (y) {{ y = Relu(x) }}"))


def test_functions_may_expand_a_long_way():
    assert shapes(with_functions(16, 2), "y") == [("N",)]


@pytest.mark.parametrize(
    "leaf",
    [
        "y = Relu(x)",
        "y = MatMul(x)",
        "y = Transpose<perm: ints = @a>(x)",
        f"y = Transpose<perm = {list(range(MANY))}>(x)",
        f"y = Sum({','.join(['x'] * MANY)})",
        f"y, {','.join(f'o{i}' for i in range(MANY))} = Unheard(x)",
        f"y = Relu<{','.join(f'b{i}: ints = @b{i}' for i in range(MANY))}>(x)",
        f"y = Unheard<g = g () => (z) {{ z = Sum({','.join(['x'] * MANY)}) }}>(x)",
        f"{'n' * MANY} = Relu(x) y = Relu({'n' * MANY})",
        "s = Shape(x) far = NonZero(s) y = Slice(x, far, far, far)",
        "t = Transpose(x) y = Add(x, t)",
    ],
    ids=lambda leaf: leaf[:30],
)
def test_functions_that_double(leaf):
    model = with_functions(60, 2, leaf, f"float[{HIGHEST_RANK}] x")
    model.graph.node[0].attribute.append(helper.make_attribute("a", [0] * MANY if "@a" in leaf else [0]))
    with pytest.raises(ValueError, match=f"{EXPANSION}|{MEMORY}"):
        capped(lambda: analyze(model))


def test_external_data_in_functions_that_double(tmp_path):
    model = with_functions(60, 2, "y = Relu(x)")
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(8))
        tensor = TensorProto(data_type=TensorProto.INT64, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="./" * 50 + name)
        model.functions[-1].node.extend(
            helper.make_node("Constant", [], [f"{name}{i}"], value=tensor) for i in range(9)
        )
    model.functions[-1].node.sort(key=lambda node: node.output[0][1:])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match=f"{EXPANSION}|{MEMORY}"):
        capped(lambda: analyze(tmp_path / "m.onnx"))


def test_weights_in_a_function_cost_nothing():
    model = with_functions(12, 2, "w = Constant<value = float[1] {0}>() y = MatMul(x, w)")
    weight = TensorProto(data_type=TensorProto.FLOAT, dims=[1000, 1000], raw_data=bytes(4_000_000))
    model.functions[-1].node[0].attribute[0].t.CopyFrom(weight)
    assert shapes(model, "y") == [(1000,)]


def test_nested_loops():
    assert shapes(nested_loops(30, "Relu(#)"), "out0") == [("N",)]
    assert shapes(nested_loops(6, "Concat<axis = 0>(#, #)"), "out0") == [("?",)]
    with pytest.raises(ValueError, match=f"{EXPANSION}|{MEMORY}"):
        shapes(nested_loops(30, "Concat<axis = 0>(#, #)"))


@pytest.mark.parametrize(
    ("step", "first"),
    [
        ("next = Add(last, last)", "2*N"),
        ("next = Mul(last, last)", "N*N"),
        ("a# = Add(last, m) next = Mul(a#, last)", "M*N+N*N"),
        ("a# = Mod(last, m) b# = Div(last, three) next = Add(a#, b#)", "N%M+N//3"),
        ("a# = Add(last, one) next = Div(m, a#)", "M//(1+N)"),
        ("a# = Mul(last, three) b# = Max(a#, m) c# = Min(last, m) next = Sub(b#, c#)", None),
        ("a# = Sub(m, last) b# = Abs(a#) next = Add(b#, last)", None),
        ("a# = Less(last, m) b# = Add(last, one) c# = Div(last, three) next = Where(a#, b#, c#)", None),
        ("a# = ConstantOfShape(last) b# = Add(a#, other) c# = Concat<axis=0>(a#, b#) next = Shape(c#)", None),
        (
            "a# = ConstantOfShape(last) b# = Slice(a#, one, m) c# = Concat<axis=0>(a#, b#) next = Shape(c#)",
            None,
        ),
    ],
)
def test_formulas_that_grow_at_each_node(step, first):
    model = repeated(step, 500)
    (start,), (end,) = shapes(model, "first", "y")
    assert start == first if first else "N" in start
    assert "unk__" in end or end == "?"
    assert capped(lambda: analyze(model).evaluate({"N": 5, "M": 2})["x"]) == (5,)


def test_shapes_that_fill_the_memory():
    model = parse(f"(float[{HIGHEST_RANK}] x, int64[128] repeats) => (y) {{}}")
    for index in range(MANY):
        model.graph.node.add(op_type="Tile", input=["x", "repeats"], output=[f"y{index}"])
    with pytest.raises(ValueError, match=MEMORY):
        shapes(model)


def test_annotations_that_fill_the_memory():
    model = parse(f"(float[{HIGHEST_RANK.replace('D', 'D' * 900)}] x) => (y) {{}}")
    for index in range(MANY):
        model.graph.node.add(op_type="Relu", input=["x"], output=[f"y{index}"])
    with pytest.raises(ValueError, match=MEMORY):
        shapes(model)


def test_long_names():
    name = "n" * 1_000_000
    model = parse(f"(float[{name},{name[:1000]}] x) => (y) {{ {name} = Relu(x) y = Transpose({name}) }}")
    assert shapes(model, "y") == [(name[:1000], "?")]


def test_many_inputs_each_with_a_symbol():
    inputs = ",".join(f"float[N{i},3] x{i}" for i in range(MANY))
    names = ",".join(f"x{i}" for i in range(MANY))
    nodes = f"y = Concat<axis = 0>({names}) z = Sum({names}) w = Concat<axis = 1>({names})"
    y, z, w = shapes(parse(f"({inputs}) => (y, z, w) {{ {nodes} }}"), "y", "z", "w")
    assert (y, z[1], w[1]) == (("?", 3), 3, 3 * MANY)


def test_many_nodes_on_a_long_sequence():
    nodes = " ".join(f"y{i} = ConcatFromSequence<axis = 0>(items)" for i in range(MANY // 4))
    items = f"items = SequenceConstruct({','.join(['x'] * 256)})"
    model = parse(f"(float[{HIGHEST_RANK}] x) => (y0) {{ {items} {nodes} }}")
    assert capped(lambda: analyze(model).shape("y0"))[:2] == ("256*D0", "D1")


def test_many_outputs():
    names = ",".join(f"y{i}" for i in range(MANY))
    model = parse(f"(float[{2 * MANY},N] x) => ({names}) {{ {names} = Split<num_outputs = {MANY}>(x) }}")
    assert shapes(model, "y0", f"y{MANY - 1}") == [(2, "N")] * 2


def test_many_carried_values():
    def names(prefix):
        return ",".join(f"{prefix}{i}" for i in range(MANY))

    defaults = ",".join(f"float w{i} = {{0}}" for i in range(MANY))
    body = f"g (i, go, {names('v')}, {names('w')}) => (go, {names('v')}) <{defaults}> {{}}"
    loop = f'{names("y")} = Loop<body = {body}>(trips, "", {",".join(["x"] * MANY)})'
    assert shapes(parse(f"(int64 trips, float[N] x) => (y0) {{ {loop} }}"), "y0") == [("N",)]


def test_many_attributes():
    attributes = ",".join(f"a{i} = {i}" for i in range(MANY))
    model = parse(f"(float[N,3] x) => (y) {{ y = Concat<{attributes}, axis = 1>({','.join(['x'] * MANY)}) }}")
    assert shapes(model, "y") == [("N", 3 * MANY)]


@pytest.mark.parametrize(
    "node", ["Squeeze<axes = #>", "ReduceSum<axes = #>", "Slice<axes = #, starts = #, ends = #>"]
)
def test_many_axes(node):
    nodes = f"y = {node.replace('#', str(list(range(5 * MANY))))}(x) z = Relu(v)"
    model = parse(f"(float[] x, float[N] v) => (y, z) {{ {nodes} }}", opset=9)
    assert shapes(model, "y", "z") == [None, ("N",)]


@pytest.mark.parametrize("varied", ["op_type", "domain", "overload"])
def test_many_operators(varied):
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    for index in range(MANY):
        model.graph.node.add(**{"op_type": "Unheard", varied: f"name{index}"})
    assert shapes(model, "y") == [("N",)]


def test_many_imports():
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    model.opset_import.extend(helper.make_opsetid(f"domain{i}", 1) for i in range(1000))
    with pytest.raises(ValueError, match="1001 opsets are imported, and the limit is 1000"):
        shapes(model)


def test_one_name_for_many_values():
    model = parse(f"(float[N] x) => (y, z) {{ {'y = Relu(y) ' * MANY} z = Relu(x) }}")
    assert shapes(model, "y", "z") == [None, ("N",)]


def test_generated_names_that_are_all_taken():
    inputs = ",".join(f"float[unk__{i}] x{i}" for i in range(MANY))
    nodes = " ".join(f"y{i} = NonZero(x{i})" for i in range(MANY))
    assert shapes(parse(f"({inputs}) => (y0) {{ {nodes} }}"), "y0") == [(1, "?")]


def test_sizes_that_a_plain_hash_would_collide_on():
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    for index in range(2 * MANY):
        dims = [index, (2 * MANY - index) * 1_000_003]
        model.graph.initializer.add(name=f"w{index}", data_type=TensorProto.STRING, dims=dims)
        model.graph.node.add(op_type="Identity", input=[f"w{index}"], output=[f"v{index}"])
    assert shapes(model, "v1") == [(1, (2 * MANY - 1) * 1_000_003)]


@pytest.mark.parametrize(("start", "shape"), [("x", ("N",)), ("v0", None)])
def test_a_long_chain_backwards_and_a_long_cycle(start, shape):
    nodes = " ".join(f"v{i} = Relu(v{i + 1})" for i in range(MANY))
    assert shapes(parse(f"(float[N] x) => (v0) {{ {nodes} v{MANY} = Relu({start}) }}"), "v0") == [shape]
