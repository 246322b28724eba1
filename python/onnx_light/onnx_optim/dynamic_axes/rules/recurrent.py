"""Recurrent layers, and the packed sequences that they take."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..graph import Value
from ..sizes import Shape
from .registry import rule


@rule("lstm gru rnn_tanh rnn_relu", reads_data=True)
def recurrent(call: Call, tensor: Any, states: Any, parameters: Any, has_biases: Any) -> list[Shape]:
    if isinstance(has_biases, list | Value):
        states = parameters  # a packed sequence's batch sizes come between the two
    shapes = [call.shape(state, 3) for state in (states if isinstance(states, list) else [states])]
    # The hidden size, doubled if the layer is bidirectional.
    features = call.sizes.function_of(shapes[0][-1])
    return [(*call.shape(tensor)[:-1], features), *shapes]


@rule("lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell")
def recurrent_cell(call: Call, tensor: Any, states: Any) -> Shape:
    state = call.shape(states[0] if isinstance(states, list) else states, 2)
    return (call.sizes.broadcast([call.shape(tensor)[0], state[0]]), state[1])


@rule("_pack_padded_sequence", reads_data=True)
def pack(call: Call, tensor: Any) -> list[Shape]:
    """The lengths decide how many rows are kept, and how many steps there are."""
    return [(call.sizes.symbol(), *call.shape(tensor)[2:]), (call.sizes.symbol(),)]


@rule("_pad_packed_sequence", reads_data=True)
def unpack(
    call: Call, rows: Any, batch_sizes: Any, batch_first: Any, padding: Any, total_length: Any
) -> list[Shape]:
    (steps,), length, batch = call.shape(batch_sizes, 1), call.number(total_length), call.sizes.symbol()
    if not isinstance(length, int):
        steps = call.sizes.function_of(steps, length)
    elif length > 0:
        steps = length
    leading = (batch, steps) if call.constant(batch_first) else (steps, batch)
    return [leading + call.shape(rows)[1:], (batch,)]
