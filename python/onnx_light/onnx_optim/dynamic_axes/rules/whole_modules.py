"""The modules that torch-to-nnef keeps as one operator.

Their inputs come in the order in which the traced module first used them, so a rule tells them apart by
their traced shapes. Where those leave a doubt, it allows for every reading.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..call import Call, UndecidedError
from ..graph import WHOLE_MODULE, Value, Variable, values_in
from ..sizes import Dim, Shape, common
from .registry import rule


def _modules(names: str) -> str:
    return " ".join(WHOLE_MODULE + name for name in names.split())


def _one_of(call: Call, dims: Sequence[Dim]) -> Dim:
    return dims[0] if len(set(dims)) == 1 else call.sizes.function_of(*dims)


def _shape_of_one_of(call: Call, tensors: Sequence[Variable]) -> Shape:
    shapes = list(map(call.shape, tensors))
    if len(set(map(len, shapes))) != 1:
        raise UndecidedError
    return tuple(_one_of(call, dims) for dims in zip(*shapes, strict=True))


def _traced_alike(tensors: Sequence[Variable], other: Variable) -> list[Variable]:
    return [tensor for tensor in tensors if tensor.traced_shape == other.traced_shape]


@rule(_modules("LSTM GRU RNN"))
def recurrent(call: Call, module: Any, *inputs: Any) -> list[Shape]:
    if not hasattr(module, "batch_first"):
        raise UndecidedError
    tensors = list(values_in(inputs))
    states = [tensor for state in call.outputs[1:] for tensor in _traced_alike(tensors, state)]
    leading = _shape_of_one_of(call, [tensor for tensor in tensors if tensor not in states] or tensors)[:-1]
    batch = leading[:-1] if module.batch_first else leading[1:]
    directions = 2 if module.bidirectional else 1
    layers, width = directions * module.num_layers, module.proj_size or module.hidden_size
    shapes = [(*leading, directions * width), (layers, *batch, width), (layers, *batch, module.hidden_size)]
    return shapes[: len(call.outputs)]


@rule(_modules("LSTMCell"))
def recurrent_cell(call: Call, module: Any, *inputs: Any) -> Shape:
    batches = zip(*(call.shape(tensor)[:-1] for tensor in values_in(inputs)), strict=False)
    return (*map(common, batches), call.sizes.symbol(static=True))


@rule(
    _modules(
        """
        MoEFFN Gemma4RoutedExperts Mistral4MoE MixtralSparseMoeBlock GptOssMLP GptOssSparseMoeBlock
        Qwen2MoeSparseMoeBlock Qwen3MoeSparseMoeBlock Qwen3_5MoeSparseMoeBlock Qwen3NextSparseMoeBlock
        OlmoeSparseMoeBlock GraniteMoeMoE GraniteMoeSharedMoE
        """
    )
)
def mixture_of_experts(call: Call, module: Any, *inputs: Any) -> list[Shape | Value]:
    """Some also return the router's scores, in a layout that depends on the version of transformers."""
    shape = _shape_of_one_of(call, _traced_alike(list(values_in(inputs)), call.outputs[0]))
    return [shape, *(Value() for _ in call.outputs[1:])]


@rule(_modules("CausalConvUpdateReified"))
def causal_convolution(call: Call, module: Any, *inputs: Any) -> list[Shape]:
    """Gives a sequence like its first input and a state like its second, over the weight's channels."""
    tensors = list(values_in(inputs))
    weights = [shape for shape in map(call.shape, tensors) if len(shape) == 2]
    shapes = [_shape_of_one_of(call, _traced_alike(tensors, output)) for output in call.outputs]
    if len(weights) != 1 or any(len(shape) != 3 for shape in shapes):
        raise UndecidedError
    # An empty sequence gives one step.
    return [
        (batch, call.sizes.broadcast([channels, weights[0][0]]), call.sizes.maximum(steps, 1))
        for batch, channels, steps in shapes
    ]


@rule(_modules("GatedDeltaNetRecurrentReified"))
def gated_delta_net(call: Call, module: Any, *inputs: Any) -> list[Shape]:
    """The module uses its query, key and value first, and in that order."""
    tensors = list(values_in(inputs))
    shapes = list(map(call.shape, tensors))
    if len(shapes) < 5 or any(len(shape) != 4 for shape in shapes[:3]):
        raise UndecidedError
    batch, steps = call.sizes.broadcast([shape[0] for shape in shapes]), shapes[1][1]
    widths = [dim for shape in shapes[:5] for dim in shape[2:]] + [d for s in shapes[5:] for d in s[1:]]
    heads, key_width, width = (call.sizes.function_of(*widths) for _ in range(3))
    sequence, state = (batch, steps, heads, width), (batch, heads, key_width, width)
    sequences = _traced_alike(call.outputs, tensors[2])
    if len(sequences) == 1:
        return [sequence if output in sequences else state for output in call.outputs]
    return [tuple(_one_of(call, dims) for dims in zip(sequence, state, strict=True)) for _ in call.outputs]
