"""Multiply-adds and parameters, against torch's counter."""

import io
import random

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from dynamic_axes.tiny_models import build
from onnx_light.onnx_optim.shape_inference import analyze, register_rule, unregister_rule
from onnxruntime import quantization
from oracle import parse
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.filterwarnings("ignore")


def torch_macs(work, *inputs):
    # The counter does not see into fused kernels.
    unfused = (
        torch.backends.mkldnn.flags(enabled=False),
        nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH),
    )
    with torch.no_grad(), unfused[0], unfused[1], FlopCounterMode(display=False) as counter:
        work(*inputs)
    return counter.get_total_flops() // 2


def export(module, inputs, axes):
    file = io.BytesIO()
    torch.onnx.export(
        module, inputs, file, input_names=list(axes), dynamic_axes=axes, dynamo=False, opset_version=17
    )
    return onnx.load_from_string(file.getvalue())


def assert_counts(model, module, axes, input_sets):
    analysis = analyze(model)
    formula = analysis.cost()
    assert not formula.uncounted
    for inputs in input_sets:
        sizes = {
            dim: x.shape[axis]
            for x, own in zip(inputs, axes.values(), strict=True)
            for axis, dim in own.items()
        }
        cost = analysis.cost(sizes)
        assert cost.macs == formula.macs.evaluate(sizes) == torch_macs(module, *inputs) > 0
        assert sum(node.macs for node in cost.nodes) == cost.macs


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Linear(6, 5), ["n", 6]),
        (lambda: nn.Linear(6, 5), ["n", "t", 6]),
        (lambda: nn.Conv1d(4, 6, 3, stride=2, groups=2), ["n", 4, "t"]),
        (lambda: nn.Conv2d(4, 4, (3, 2), padding=1, dilation=2, groups=4), ["n", 4, "t", 9]),
        (lambda: nn.Conv3d(2, 3, 2), ["n", 2, "t", 4, 5]),
        (lambda: nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, groups=2), ["n", 4, "t", 5]),
        (lambda: nn.RNN(6, 5), ["t", "n", 6]),
        (lambda: nn.GRU(6, 5, num_layers=2), ["t", "n", 6]),
        (lambda: nn.LSTM(6, 5, bidirectional=True, batch_first=True), ["n", "t", 6]),
    ],
)
def test_layers(make, shape):
    module, axes = make().eval(), {"x": {axis: dim for axis, dim in enumerate(shape) if isinstance(dim, str)}}
    inputs = [(torch.randn([{"n": n, "t": t}.get(dim, dim) for dim in shape]),) for n, t in ((2, 7), (1, 12))]
    model = export(module, inputs[0], axes)
    assert_counts(model, module, axes, inputs)
    if not isinstance(module, nn.RNNBase):  # whose export stores its first state too
        assert analyze(model).cost().parameters == sum(p.numel() for p in module.parameters())


def test_random_einsums(monkeypatch):
    monkeypatch.setattr(torch.backends.opt_einsum, "enabled", False)
    chance = random.Random(0)
    for _ in range(150):
        sizes = {letter: chance.randint(2, 5) for letter in "abcde"}
        terms = ["".join(chance.sample("abcde", chance.randint(1, 3))) for _ in range(chance.randint(1, 3))]
        result = "".join(letter for letter in sorted(set("".join(terms))) if chance.random() < 0.5)
        dots, batch = ("...", [3]) if chance.random() < 0.3 else ("", [])
        equation = ",".join(dots + term for term in terms) + "->" + dots + result
        inputs = ", ".join(
            f"float[{','.join([*map(str, batch), *term])}] x{i}" for i, term in enumerate(terms)
        )
        names = ", ".join(f"x{i}" for i in range(len(terms)))
        analysis = analyze(parse(f'({inputs}) => (y) {{ y = Einsum<equation = "{equation}">({names}) }}'))
        operands = [torch.ones(batch + [sizes[letter] for letter in term]) for term in terms]
        cost = analysis.cost({dim: sizes[dim] for dim in analysis.input_dims})
        assert cost.macs == torch_macs(torch.einsum, equation, *operands), equation


def _fused(source, target):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(target), 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    onnxruntime.InferenceSession(source, options)


def _quantized(source, target):
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)


def _quantized_and_fused(source, target):
    _quantized(source, target)
    _fused(target, target)


@pytest.mark.parametrize("name", ["BERT", "Llama", "ResNet"])
def test_models_keep_their_count_when_fused_or_quantized(name, tmp_path):
    module, axes, inputs = build(name, "eager")
    module.model.pooler = None  # the export drops what no output needs
    model, source, target = export(module, inputs[0], axes), tmp_path / "a.onnx", tmp_path / "b.onnx"
    assert_counts(model, module, axes, inputs)
    onnx.save(model, source)
    for change in (_fused, _quantized, _quantized_and_fused):
        change(source, target)
        assert {n.op_type for n in onnx.load(target).graph.node} != {n.op_type for n in model.graph.node}
        assert_counts(target, module, axes, inputs)


def _attention(batch, length, total):
    q, k = torch.ones(batch, 4, length, 8), torch.ones(batch, 4, total, 8)
    return torch_macs(nn.functional.scaled_dot_product_attention, q, k, k)


CACHES = "float[n,2,p,8] pk, float[n,2,p,8] pv"


@pytest.mark.parametrize(
    ("text", "projections"),
    [
        (
            f"""(float[n,t,32] q, float[n,t,16] k, {CACHES}) => (y, nk, nv)
            {{ y, nk, nv = Attention<q_num_heads = 4, kv_num_heads = 2>(q, k, k, , pk, pv) }}""",
            0,
        ),
        (
            f"""(float[n,t,32] q, {CACHES.replace("2", "4")}) => (y, nk, nv)
            {{ y, nk, nv = com.microsoft.MultiHeadAttention<num_heads = 4>(q, q, q, , , , pk, pv) }}""",
            0,
        ),
        (
            f"""(float[n,t,32] q, float[n,t,16] k, {CACHES}, int32[n] used) => (y, nk, nv) {{
            a = Shape<start = 1, end = 2>(q) b = Shape<start = 2, end = 3>(pk)
            c = Add(a, b) total = Cast<to = 6>(c)
            y, nk, nv = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>
                (q, k, k, pk, pv, used, total)
            }}""",
            0,
        ),
        (
            """(float[n,t,32] x, float[32,96] w, float[96] b, float[2,n,4,p,8] past) => (y, present)
            { y, present = com.microsoft.Attention<num_heads = 4>(x, w, b, , past) }""",
            3,
        ),
    ],
)
def test_attention_with_a_cache(text, projections):
    analysis = analyze(parse(text, opset=23))
    cost = analysis.cost({"n": 2, "t": 3, "p": 5})
    linear = torch_macs(nn.Linear(32, 32), torch.ones(2, 3, 32))
    assert cost.macs == _attention(2, 3, 8) + projections * linear
    assert cost.cache_output_bytes - cost.cache_input_bytes == 3 * cost.cache_bytes_per_token > 0
    assert cost.cache_input_bytes == 5 * cost.cache_bytes_per_token


LOOP = """(float[n,4] x, float[t] steps, float[4,6] w) => (last, ys) <bool go = {1}> {
    count = Size(steps)
    last, ys = Loop(count, go, x)
    <body = body (int64 i, bool c, float[?,4] rows) => (bool d, float[?,4] more, float y) {
        d = Identity(c) %s product = MatMul(%s, w) y = ReduceSum<keepdims = 0>(product)
    }>
}"""
ONE_ROW = "row = Constant<value = float[1,4] {0, 0, 0, 0}>() more = Concat<axis = 0>(rows, row)"
CHUNK = """more = Identity(rows) first = Constant<value_ints = [0]>() three = Constant<value_ints = [3]>()
    start = Mul(i, three) end = Add(start, three) chunk = Slice(x, start, end, first)"""


@pytest.mark.parametrize(
    ("body", "operand", "rows", "has_formula"),
    [
        ("more = Identity(rows)", "rows", lambda n, i: n, True),
        (ONE_ROW, "more", lambda n, i: n + i + 1, True),
        (CHUNK, "chunk", lambda n, i: len(range(n)[3 * i : 3 * i + 3]), False),
    ],
)
def test_a_loop_adds_up_its_trips(body, operand, rows, has_formula):
    analysis = analyze(parse(LOOP % (body, operand)))
    formula = analysis.cost()
    assert ("macs" not in formula.bounds) == has_formula
    for sizes in ({"n": 7, "t": 5}, {"n": 2, "t": 1}, {"n": 3, "t": 0}):
        expected = sum(rows(sizes["n"], i) * 4 * 6 for i in range(sizes["t"]))
        cost = analysis.cost(sizes)
        assert cost.macs == expected and "macs" not in cost.bounds
        assert formula.macs.evaluate(sizes) == expected or (
            not has_formula and formula.macs.evaluate(sizes) > expected
        )


BRANCHES = """(float[n,4] x, bool flag, float[4,4] w) => (y) {
    y = If(flag) <then_branch = a () => (float[?,4] once) { once = MatMul(x, w) },
                  else_branch = b () => (float[?,4] twice) { h = MatMul(x, w) twice = MatMul(h, w) }>
}"""


def test_an_if_counts_its_dearer_branch_until_it_is_decided():
    cost = analyze(parse(BRANCHES)).cost()
    assert (str(cost.macs), "macs" in cost.bounds) == ("32*n", True)
    assert [node.graph for node in cost.nodes[0].inner] == ["/If0.then_branch"] + 2 * ["/If0.else_branch"]
    cost = analyze(parse(BRANCHES), values={"flag": [True]}).cost()
    assert (str(cost.macs), cost.bounds) == ("16*n", set())


def test_a_count_that_depends_on_data_gives_its_bound():
    model = parse(
        """(float[n,4] x, bool[n] keep, float[4,6] w) => (y)
        { some = Compress<axis = 0>(x, keep) y = MatMul(some, w) }"""
    )
    cost = analyze(model).cost()
    assert (str(cost.macs), str(cost.output_bytes)) == ("24*n", "24*n")
    assert cost.bounds == {"macs", "output_bytes", "peak_bytes"}


def test_a_count_without_a_bound_keeps_its_symbol():
    analysis = analyze(
        parse("""(float[1,4] x, int64[1] count, float[4,6] w) => (y) <int64[1] four = {4}> {
        target = Concat<axis = 0>(count, four) rows = ConstantOfShape(target) y = MatMul(rows, w) }""")
    )
    (symbol,) = analysis.cost().macs.symbols
    assert analysis.cost({symbol: 10}).macs == 240


def test_an_operator_without_a_cost_is_listed_until_its_rule_gives_one():
    model = parse("(float[n,4] x, float[4,6] w) => (y) { h = MatMul(x, w) y = local.Mix(h) }")
    cost = analyze(model).cost()
    assert (cost.uncounted, cost.unsized, cost.nodes[1].macs) == (["local.Mix"], ["y"], None)
    assert cost.partial == {"macs", "output_bytes", "peak_bytes"} and "macs=24*n+?" in repr(cost)
    counts = []

    @register_rule("local", "Mix")
    def mix(op):
        op.set_output(0, op.inputs[0].dtype, op.inputs[0].shape)
        for count in counts:
            op.count_macs(op.inputs[0].shape[0] * count)

    try:
        assert analyze(model).cost().uncounted == ["local.Mix"]
        counts += [30, 6]
        cost = analyze(model).cost()
        assert (str(cost.macs), cost.partial) == ("60*n", set())
    finally:
        unregister_rule("local", "Mix")


def test_packed_and_external_weights(tmp_path):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = parse("(float[n,64] x) => (float[n,48] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((64, 48), np.float32), "w"))
    for form in quantization.QuantFormat:
        source = onnx.ModelProto.FromString(model.SerializeToString())
        quantizer = MatMulNBitsQuantizer(source, block_size=32, quant_format=form)
        quantizer.process()
        packed = quantizer.model.model
        stored = sum(
            len(tensor.raw_data) or 4 * len(tensor.float_data) for tensor in packed.graph.initializer
        )
        onnx.save(packed, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
        (tmp_path / "w.bin").unlink()
        cost = analyze(tmp_path / "m.onnx").cost({"n": 3})
        assert (cost.macs, cost.parameters, cost.weight_bytes) == (3 * 64 * 48, 64 * 48, stored)
        assert stored < 64 * 48
