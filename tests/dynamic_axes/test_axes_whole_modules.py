"""The modules that torch-to-nnef keeps whole, against its graphs of runs at other sizes."""

import pytest

torch = pytest.importorskip("torch")
extractors = pytest.importorskip("torch_to_nnef.op.custom_extractors")

from dynamic_axes import captures  # noqa: E402
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map  # noqa: E402

nn = torch.nn


class Caller(nn.Module):
    def __init__(self, layer, call):
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, x):
        return self.call(self.layer, x)


def alone(layer, x):
    return layer(x)[0].relu()


def with_state(layer, x):
    return layer(x, x.mean(1).expand(2, -1, -1).contiguous())[0].relu()


def with_states(layer, x):
    state = x.mean(0, keepdim=True)[..., :5]
    return layer(x, (state + 1, state + 2))[0].relu()


def cell(layer, x):
    row = x.mean(1)
    state, memory = layer(row, (row[:, :5] + 1, row[:, :5] + 2))
    return state * memory


def convolution(layer, x):
    result, state = layer(x.transpose(1, 2), x.new_ones(x.shape[0], 8, 4), torch.ones(8, 4))
    return result.relu(), state.relu()


def delta_net(layer, x):
    heads = x.unflatten(2, (2, 4))
    gates = heads.mean(3)
    result, state = layer(
        heads + 1, heads + 2, heads + 3, gates + 1, gates + 2, x.new_ones(x.shape[0], 2, 4, 4)
    )
    return result.relu(), state.relu()


def mixtral():
    modeling = pytest.importorskip("transformers.models.mixtral.modeling_mixtral")
    config = modeling.MixtralConfig(hidden_size=8, intermediate_size=8, num_local_experts=2)
    block = modeling.MixtralSparseMoeBlock(config)
    for weight in block.parameters():
        nn.init.normal_(weight)
    return block


LAYERS = {
    "LSTM": (lambda: nn.LSTM(8, 6, 2, batch_first=True, bidirectional=True), alone),
    "LSTM with projection": (lambda: nn.LSTM(8, 6, proj_size=4), alone),
    "LSTM whose last state is used": (lambda: nn.LSTM(8, 6, 3), lambda layer, x: layer(x)[1][1].relu()),
    "LSTM with states": (lambda: nn.LSTM(8, 5), with_states),
    "GRU with a state as wide as its input": (lambda: nn.GRU(8, 8, 2, batch_first=True), with_state),
    "RNN without a batch": (lambda: nn.RNN(8, 6), lambda layer, x: alone(layer, x.mean(0))),
    "LSTMCell": (lambda: nn.LSTMCell(8, 5), cell),
    "MoEFFN": (lambda: extractors.MoEFFN(2, 8, 4, 1), lambda layer, x: layer(x.flatten(0, 1)).relu()),
    "Mixtral": (mixtral, lambda layer, x: layer(x).relu()),
    "gated delta net": (extractors.GatedDeltaNetRecurrentReified, delta_net),
}
SIZES = [(3, 5, 8), (1, 7, 8), (6, 1, 8)]


@pytest.mark.parametrize("name", LAYERS)
def test_rules_are_exact(name):
    make, call = LAYERS[name]
    torch.manual_seed(0)
    model = Caller(make(), call).eval()

    def graph_at(shape):
        return captures.nnef_graph(model, (torch.randn(shape),), ["x"])

    graph = graph_at(SIZES[0])
    assert any(op.kind.startswith("wired_custom::") for op in graph.op_nodes)
    for axis in (0, 1):
        shapes = [(*SIZES[0][:axis], size[axis], *SIZES[0][axis + 1 :]) for size in SIZES[1:]]
        runs = captures.nnef_runs([graph, *map(graph_at, shapes)])
        axis_map = compute_dynamic_axis_map(graph, {"x": [axis]})
        assert captures.missed(axis_map, runs) == captures.overstated(axis_map, runs) == {}


@pytest.mark.parametrize("axis", [0, 1])
def test_causal_convolution(axis):
    """torch-to-nnef builds this graph only for one step, so the module itself is run at other sizes."""
    model, example = Caller(extractors.CausalConvUpdateReified(), convolution), torch.randn(3, 1, 8)
    graph = captures.nnef_graph(model, (example,), ["x"])
    assert any(op.kind.startswith("wired_custom::") for op in graph.op_nodes)
    runs = [
        {output.name: tuple(result.shape) for output, result in zip(graph.outputs, model(x), strict=True)}
        for x in (example.repeat_interleave(count, axis) for count in (1, 2, 7))
    ]
    axis_map = compute_dynamic_axis_map(graph, {"x": [axis]})
    assert captures.missed(axis_map, runs) == captures.overstated(axis_map, runs) == {}
