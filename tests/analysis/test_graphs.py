"""Branches, bodies and calls in an analysis; contents; dims and requirements as objects."""

import itertools

import onnx
import pytest
from onnx_light.onnx_optim.shape_inference import Dim, analyze
from oracle import RunError, Runner, parse

NESTED = """(float[N,4] x, bool c) => (y, z) <int64 three = {3}> {
    y = If(c) <then_branch = a () => (p) { p = Relu(x) },
               else_branch = b () => (q) {
        q = Loop(three, "", x) <body = step (int64 i, bool k, float[] s) => (bool again, float[] o) {
            again = Identity(k) o = local.Twice(s) }> }>
    flat = Flatten<axis=0>(x) z = local.Twice(flat)
}
<domain: "local", opset_import: ["": 21]>
Twice (v) => (w) { dims = Shape(v) both = Add(v, v) w = Reshape(both, dims) }"""


def test_each_branch_body_and_call_has_an_entry():
    analysis = analyze(parse(NESTED))
    graphs = {graph.path: graph for graph in analysis.graphs}
    inner_call = "/If0.else_branch/Loop0.body/Twice1"
    assert list(graphs) == [
        "/If0.then_branch",
        "/If0.else_branch",
        "/If0.else_branch/Loop0.body",
        inner_call,
        "/Twice2",
    ]
    assert graphs["/Twice2"].names == ["v", "dims", "both", "w"]
    assert (graphs[inner_call].shape("both"), graphs["/Twice2"].shape("both")) == (("N", 4), (1, "4*N"))
    assert graphs["/Twice2"].contents("dims") == (1, "4*N")
    assert graphs["/Twice2"].evaluate({"N": 5})["w"] == (1, 20)
    assert graphs[inner_call].dtype("dims") == onnx.TensorProto.INT64
    assert graphs["/If0.else_branch/Loop0.body"].runs == 3
    assert graphs["/If0.then_branch"].shape("x") == ("N", 4)


def test_the_model_finds_an_inner_value_whose_name_is_unique():
    analysis = analyze(parse(NESTED))
    assert analysis.shape("o") == ("N", 4)
    with pytest.raises(KeyError, match="several graphs"):
        analysis.shape("both")


def test_causes_cover_inner_values_but_not_those_of_a_dead_branch():
    analysis = analyze(
        parse("""(float[N] x) => (y) <bool yes = {1}> {
            y = If(yes) <then_branch = a () => (p) { found = NonZero(x) p = Relu(x) },
                         else_branch = b () => (q) { q = local.Mystery(x) }> }""")
    )
    assert [(cause.kind, cause.values) for cause in analysis.causes] == [("data", ["found"])]
    assert "NonZero" in analysis.explain("found")


def test_contents():
    analysis = analyze(
        parse("""(float[batch,seq,8] x, int64[1] k) => (y)
            <int64[2] heads = {2, 4}, float[2] scales = {0.5, 2}> {
            lead = Shape<end=2>(x) target = Concat<axis=0>(lead, heads) y = Reshape(x, target)
            mixed = Concat<axis=0>(k, heads)
        }""")
    )
    assert analysis.contents("target") == ("batch", "seq", 2, 4)
    assert analysis.contents("mixed") == (None, 2, 4)
    assert analysis.contents("scales") == (0.5, 2.0)
    assert analysis.contents("k") is analysis.contents("y") is None


def test_dims_are_objects_that_outlive_their_analysis():
    rows, columns = analyze(parse("(float[N,M] x) => (y) { y = Concat<axis=0>(x, x) }")).dims("y")
    area = rows * columns // 2
    assert isinstance(area, Dim)
    assert (area.evaluate({"N": 3, "M": 5}), area.evaluate({"N": 3}), area.symbols) == (15, None, ["N", "M"])
    assert rows - rows == 0
    with pytest.raises(RuntimeError, match="belongs to"):
        rows + analyze(parse("(float[N] x) => (y) { y = Neg(x) }")).dims("y")[0]


def branches(condition, then, otherwise):
    return f"""(float[N] x, float[M] v, bool c, float[3] three, float[5] five) => (y)
        <int64[1] one = {{1}}, int64[1] two = {{2}}> {{
        m = Shape(v) short = Less(m, two) single = Equal(m, one)
        y = If({condition}) <then_branch = a () => (p) {{ p = MatMul({then}) }},
                             else_branch = b () => (q) {{ q = MatMul({otherwise}) }}> }}"""


LOOPED = """(float[N] x, float[M] v, bool c, float[3] three, float[5] five) => (y) <float start = {0}> {
    trips = Size(v)
    y = Loop(trips, "", start) <body = step (int64 i, bool k, float[] s) => (bool again, float[] o) {
        again = Identity(k) o = MatMul(x, three) }> }"""


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        (branches("short", "x, three", "x, x"), ["N == 3 or M >= 2"]),
        (branches("single", "x, three", "x, five"), ["N == 3 or not (M == 1)", "N == 5 or M == 1"]),
        (branches("c", "x, three", "x, five"), ["N == 3 or not c", "N == 5 or c"]),
        (branches("short", "three, five", "x, x"), ["M >= 2"]),
        (LOOPED, ["N == 3 or M == 0"]),
    ],
)
def test_a_need_inside_binds_only_when_its_graph_runs(text, conditions):
    model = parse(text)
    analysis = analyze(model)
    assert [requirement.condition for requirement in analysis.requirements] == conditions
    for value in model.graph.input:  # or onnxruntime would not load a branch that can never run
        value.type.tensor_type.ClearField("shape")
    runner = Runner(model)
    for n, m in itertools.product(range(1, 7), range(4)):
        works = []
        for c in False, True:
            feeds = {"x": [0] * n, "v": [0] * m, "c": c, "three": [0] * 3, "five": [0] * 5}
            try:
                works.append(bool(runner.run(feeds)))
            except RunError:
                works.append(False)
            assert works[-1] == all(eval(text, {"N": n, "M": m, "c": c}) for text in conditions)
        assert any(works) == (not analysis.violations({"N": n, "M": m}))


def test_a_requirement_is_data():
    (need,) = analyze(parse(branches("short", "x, three", "x, x"))).requirements
    left, right = need.operands
    assert (need.kind, left.symbols, right) == ("equal", ["N"], 3)
    assert (need.when, need.graph, need.op_type) == ("M <= 1", "/If3.then_branch", "MatMul")


def test_no_requirement_is_lost_among_many():
    count = 120
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(count))
    nodes = " ".join(
        f"g{i} = Gather(x{i}, at) s{i + 1} = Add(s{i}, x{i}) t{i + 1} = Add(t{i}, g{i})" for i in range(count)
    )
    chained = " ".join(
        f"c{i} = Concat<axis=0>(t{count}, x{i}) far{i} = Gather(c{i}, far) near{i} = Gather(c{i}, near)"
        for i in range(count)
    )
    outputs = ", ".join(f"far{i}, near{i}" for i in range(count))
    analysis = analyze(
        parse(f"""({inputs}) => ({outputs}) <int64 at = {{2}}, int64 far = {{9}}, int64 near = {{5}},
            float[1] s0 = {{0}}, float[1] t0 = {{0}}> {{ {nodes} {chained} }}""")
    )
    enough = {f"n{i}": 9 for i in range(count)}
    assert not analysis.violations(enough)
    assert all(analysis.violations(enough | {name: 8}) for name in enough)


def test_sizes_past_the_limit_of_a_formula_are_reported():
    analysis = analyze(
        parse('(float[1,1,H,W] x) => (y) <float[4] s = {1, 1, 3, 1}> { y = Resize(x, "", s) }')
    )
    assert analysis.shape("y") == (1, 1, "3*H", "W")
    assert not analysis.requirements
    assert not analysis.violations({"H": 2**20 - 1, "W": 2**23})
    assert [broken.kind for broken in analysis.violations({"H": 2**23, "W": 1})] == ["limit"]


@pytest.mark.parametrize("ask", ["violations", "evaluate"])
def test_a_mistyped_dim_is_an_error(ask):
    analysis = analyze(parse('(float[B,"past + seq"] x) => (y) { y = Neg(x) }'), dims={"B": 1})
    getattr(analysis, ask)({"B": 1, "past": 2, "seq": 3})
    with pytest.raises(ValueError, match=r"no input dim named 'pas'; it has 'past \+ seq'"):
        getattr(analysis, ask)({"pas": 2})
