"""The peak against real runs. The differential test does the same on random graphs."""

import itertools
import random
from pathlib import Path

import onnx.inliner
import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import Runner, evaluate, make_feeds, parse
from oracle.liveness import alive_bytes
from oracle.runtime import describe

EXAMPLE = onnx.parser.parse_model((Path(__file__).parents[2] / "docs/example.onnxtxt").read_text())


def real_bytes(model, sizes):
    inputs = {name: describe(data) for name, data in make_feeds(model, sizes).items()}
    return alive_bytes(model.graph, inputs | Runner(model).run(sizes).values)


def test_each_node_has_the_bytes_that_are_alive_in_a_run():
    analysis = analyze(EXAMPLE)
    formula = analysis.cost(reuse=False).peak_bytes
    for batch, seq, past in itertools.product([1, 300], [1, 90], [0, 400]):
        sizes = {"batch": batch, "seq": seq, "past": past}
        real, cost = real_bytes(EXAMPLE, sizes), analysis.cost(sizes, reuse=False)
        assert [node.peak_bytes for node in cost.nodes] == real
        assert (
            cost.peak_bytes == evaluate(str(formula), sizes) == sum(cost.peak_tensors.values()) == max(real)
        )
        assert cost.peak_node == cost.nodes[real.index(max(real))].name


def spikes(lines):
    """One short-lived tensor of `slope*n + start` bytes for each line."""
    nodes = "".join(
        f"""a{i} = Constant<value_ints = [{slope}]>() b{i} = Constant<value_ints = [0, {start}]>()
        t{i} = Tile(x, a{i}) p{i} = Pad(t{i}, b{i}) """
        for i, (slope, start) in enumerate(lines)
    )
    return parse(f"(uint8[n] x) => (y) {{ {nodes} y = Identity(x) }}")


def test_the_formula_has_just_the_candidates_that_can_win():
    chance = random.Random(0)
    for _ in range(40):
        lines = {(chance.randint(1, 9), chance.randint(0, 90)) for _ in range(5)}
        cost = analyze(spikes(lines)).cost(reuse=False)
        table = [{line: (2 * line[0] + 1) * n + line[1] for line in lines} for n in range(1, 100)]
        assert [evaluate(str(cost.peak_bytes), {"n": n}) for n in range(1, 100)] == [
            max(row.values()) for row in table
        ]
        ties = {line for row in table for line in lines if row[line] == max(row.values())}
        assert len(cost.peaks) <= len(ties), (lines, cost.peak_bytes)


def test_views_and_elementwise_operators_share_memory():
    analysis = analyze(
        parse("""(float[n,4] x) => (y) <int64[1] flat = {-1}> {
        a = Relu(x) b = Reshape(a, flat) c = Sigmoid(b) d = Tanh(c) y = Mul(c, d) }""")
    )
    # The caller's input is not overwritten, and nor is a value that is read again.
    assert [node.peak_bytes for node in analysis.cost({"n": 1}).nodes] == [32, 16, 16, 32, 32]
    assert [node.peak_bytes for node in analysis.cost({"n": 1}, reuse=False).nodes] == [32, 32, 32, 32, 48]


@pytest.mark.parametrize("reuse", [False, True])
def test_a_function_costs_what_its_nodes_would(reuse):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18, "local": 1]>
        g (float[n,2] x) => (float[n,2] y) { a = local.F(x) y = local.F(a) }
        <domain: "local", opset_import: ["": 18]>
        F (x) => (y) { w = Constant<value = float[2,2] {1, 2, 3, 4}>()
            h = MatMul(x, w) r = Relu(h) y = Add(r, h) }""")
    called, inlined = (
        analyze(m).cost(reuse=reuse) for m in (model, onnx.inliner.inline_local_functions(model))
    )
    assert (str(called.macs), str(called.peak_bytes)) == (str(inlined.macs), str(inlined.peak_bytes))
    assert (called.parameters, called.weight_bytes, len(called.nodes[1].inner)) == (4, 16, 4)


def test_a_body_keeps_what_it_reads_from_outside():
    cost = analyze(
        parse("""(float[100] x, float[t,1] steps) => (ys) {
        kept = Relu(x)
        ys = Scan(steps) <num_scan_inputs = 1, body = b (float[1] step) => (float[1] y) {
            wide = Add(kept, step) wider = Concat<axis = 0>(wide, wide) y = ReduceSum(wider) }> }""")
    ).cost({"t": 3})
    assert cost.peak_tensors == {
        "steps": 12,
        "kept": 400,
        "ys": 12,
        "/Scan1.body/wide": 400,
        "/Scan1.body/wider": 800,
    }


def test_the_largest_size_that_fits():
    analysis, chance = analyze(EXAMPLE), random.Random(1)

    def needs(seq):
        cost = analysis.cost({"batch": 3, "past": 100, "seq": seq})
        return cost.peak_bytes + cost.weight_bytes

    for memory in [
        needs(1) - 1,
        needs(1),
        needs(412),
        2**40,
        *(chance.randint(needs(1), needs(412)) for _ in range(5)),
    ]:
        expected = max((seq for seq in range(1, 413) if needs(seq) <= memory), default=None)
        assert analysis.largest("seq", memory, {"batch": 3, "past": 100}) == expected


def test_the_largest_size_is_legal_and_may_lie_past_one_that_does_not_fit():
    sawtooth = analyze(
        parse("""(uint8[n] x) => (y) <int64[1] period = {50}, int64[1] width = {100}> {
        size = Shape(x) rest = Mod(size, period)
        target = Concat<axis = 0>(rest, width) y = ConstantOfShape(target) }"""),
        assume=["n % 2 == 0"],
    )
    fits = [
        n for n in range(2, 1200, 2) if (c := sawtooth.cost({"n": n})).peak_bytes + c.weight_bytes <= 1000
    ]
    assert sawtooth.largest("n", "1 kB") == max(fits) > 900


def test_no_size_fits_though_the_terms_of_the_peak_cancel():
    model = parse("""(float[0,n] x) => (y) <int64[1] period = {50}, int64[1] least = {1000}> {
        size = Shape<start = 1>(x) rest = Mod(size, period) more = Add(rest, least)
        y = ConstantOfShape(more) }""")
    assert analyze(model).largest("n", 3000) is None


def test_refusals():
    analysis = analyze(EXAMPLE)
    with pytest.raises(ValueError, match=r"cannot run at seq=600, past=0: it needs past\+seq <= 512"):
        analysis.cost({"seq": 600, "past": 0})
    with pytest.raises(ValueError, match="sq"):
        analysis.cost({"sq": 1})
    with pytest.raises(ValueError, match="also depends on past"):
        analysis.largest("batch", "1GiB", {"seq": 1})
    with pytest.raises(ValueError, match="no amount of memory"):
        analysis.largest("batch", "8G")
    with pytest.raises(ValueError, match="the size of 'y' is not"):
        analyze(parse("(float[n] x) => (y) { y = local.Mystery(x) }")).largest("n", 100)
    with pytest.raises(ValueError, match="every size of 'm' fits"):
        analyze(parse("(float[m,0] x) => (y) { y = Relu(x) }")).largest("m", 100)
    assert analysis.cost({"batch": 2**61, "seq": 512, "past": 0}).macs is None


def test_dims_that_follow_from_others_need_no_size():
    model = parse("""(float[seq] x, float[past] cache, float[total] mask, float["past + seq"] other)
        => (y, z) { both = Concat<axis = 0>(cache, x) y = MatMul(both, mask) z = Relu(other) }""")
    for sizes in ({"past": 3, "seq": 2}, {"total": 5, "seq": 2}):
        assert analyze(model).cost(sizes).input_bytes == 4 * (2 + 3 + 5 + 5)


def test_a_label_is_not_believed_because_the_model_fixes_its_part():
    model = parse("""(float[1,M] x, float["M + 1"] z) => (y, w) <float[3,1] k = {1, 2, 3}> {
        y = MatMul(x, k) w = Neg(z) }""")
    assert analyze(model).cost().input_bytes.evaluate({"M": 3, "M + 1": 7}) == 4 * (3 + 7)
    assert analyze(model).cost({"M": 3}).input_bytes == 4 * (3 + 4)


def test_the_result_of_an_undecided_branch_makes_the_peak_a_bound():
    analysis = analyze(
        parse("""(float[K] x) => (y) <int64[1] three = {3}> { s = Shape(x) c = Equal(s, three)
        v = If(c) <then_branch = a () => (p) { p = Identity(x) },
                   else_branch = b () => (q) { q = Identity(x) }>
        y = Concat<axis = 0>(v, x) }""")
    )
    assert analysis.cost().peak_bytes.evaluate({"K": 13}) > analysis.cost({"K": 13}).peak_bytes
    assert "peak_bytes" in analysis.cost().bounds
