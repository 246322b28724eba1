"""Matrix products and attention."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..call import Call, UndecidedError
from ..graph import Value
from ..sizes import Dim, Shape, common, is_static
from .registry import Result, rule


@rule("linear")
def linear(call: Call, tensor: Any, weight: Any) -> Shape:
    shape = call.shape(tensor)
    return shape[:-1] + call.shape(weight, call.rank - len(shape) + 2)[:-1]


@rule("bilinear")
def bilinear(call: Call, left: Any, right: Any, weight: Any) -> Shape:
    a, b = call.shape_of_same_rank(left), call.shape_of_same_rank(right)
    return (*map(common, zip(a[:-1], b[:-1], strict=True)), call.shape(weight, 3)[0])


@rule("matmul linalg_matmul mv dot vdot")
def matmul(call: Call, left: Any, right: Any) -> Shape:
    a, b = _operand(call, left, right), _operand(call, right, left)
    columns = b[-1:] if len(b) > 1 else ()
    return call.sizes.broadcast_shapes([a[:-2], b[:-2]]) + a[-2:-1] + columns


def _operand(call: Call, tensor: Any, other: Any) -> Shape:
    """A weight of unknown shape is a vector if the result lost an axis, else of the highest rank possible."""
    if isinstance(tensor, Value) and tensor.shape is not None:
        return tensor.shape
    other_rank = len(call.shape(other))
    return call.shape(tensor, 1 if call.rank < other_rank else call.rank + (other_rank == 1))


@rule("mm bmm")
def matrix_product(call: Call, left: Any, right: Any) -> Shape:
    a, b = call.shape_of_same_rank(left), call.shape_of_same_rank(right)
    return (*map(common, zip(a[:-2], b[:-2], strict=True)), a[-2], b[-1])


@rule("addmm baddbmm")
def added_matrix_product(call: Call, bias: Any, left: Any, right: Any) -> Shape:
    return matrix_product(call, left, right)


@rule("_grouped_mm transformers::grouped_mm_fallback")
def grouped_product(call: Call, left: Any, right: Any, offsets: Any = None) -> Shape:
    """The offsets cut an operand that is a matrix into groups, which one of rank 3 has already."""
    a, b = call.shape(left), call.shape(right)
    if len(a) != len(b):
        return (a[-2], b[-1])
    return (a[0] if len(a) == 3 else call.shape(offsets, 1)[0], a[-2], b[-1])


@rule("addmv")
def added_vector_product(call: Call, bias: Any, matrix: Any) -> Shape:
    return call.shape(matrix, 2)[:1]


@rule("outer ger")
def outer(call: Call, left: Any, right: Any) -> Shape:
    return call.shape(left, 1) + call.shape(right, 1)


@rule("tensordot")
def tensordot(call: Call, left: Any, right: Any, left_dims: Any, right_dims: Any) -> Shape:
    def kept(tensor: Any, dims: Any, other: Any) -> Shape:
        shape = tensor.shape if isinstance(tensor, Value) else None
        if shape is None:
            shape = call.shape(tensor, call.rank + 2 * len(call.items(dims)) - len(call.shape(other)))
        summed = call.axes(dims, len(shape))
        return tuple(dim for axis, dim in enumerate(shape) if axis not in summed)

    return kept(left, left_dims, right) + kept(right, right_dims, left)


@rule("inner")
def inner(call: Call, left: Any, right: Any) -> Shape:
    a, b = call.shape(left), call.shape(right)
    return a[:-1] + b[:-1] if a and b else a + b


@rule("einsum")
def einsum(call: Call, equation: Any, tensors: Any) -> Shape:
    if not isinstance(equation, str):
        raise UndecidedError
    inputs, arrow, output = equation.replace(" ", "").replace("...", ".").partition("->")
    if not arrow:
        output = "." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    sizes: defaultdict[str, list[Dim]] = defaultdict(list)
    ellipses = []
    for term, tensor in zip(inputs.split(","), call.items(tensors), strict=True):
        head, ellipsis, tail = term.partition(".")
        shape = call.shape(tensor, None if ellipsis else len(term))
        end = len(shape) - len(tail)
        ellipses.append(shape[len(head) : end])
        for label, dim in zip(head + tail, shape[: len(head)] + shape[end:], strict=True):
            sizes[label].append(dim)
    result: Shape = ()
    for label in output:
        result += (
            call.sizes.broadcast_shapes(ellipses) if label == "." else (call.sizes.broadcast(sizes[label]),)
        )
    return result


@rule("scaled_dot_product_attention")
def attention(call: Call, query: Any, key: Any, value: Any, *options: Any) -> Result:
    q, k, v = map(call.shape_of_same_rank, (query, key, value))
    # After the mask, dropout_p, is_causal and scale comes enable_gqa, which repeats the key's heads.
    if len(options) > 4 and call.constant(options[4]):
        batch = (*call.sizes.broadcast_shapes([q[:-3], k[:-3], v[:-3]]), q[-3])
    else:
        batch = call.sizes.broadcast_shapes([q[:-2], k[:-2], v[:-2]])
    if batch != q[:-2] and not all(map(is_static, q + k + v)):
        # With an empty operand, torch does not broadcast the query.
        if len(batch) != len(q) - 2:
            return Value()
        batch = tuple(dim if dim == own else call.sizes.symbol() for dim, own in zip(batch, q, strict=False))
    return (*batch, q[-2], v[-1])


@rule("_native_multi_head_attention")
def multi_head_attention(call: Call, query: Any, key: Any, value: Any, width: Any, heads: Any) -> Result:
    """The weights are those of each head, their mean, or absent."""
    shape = call.shape(query, 3)
    batch, length, _ = shape
    weights = {3: (batch, length, length), 4: (batch, call.number(heads), length, length)}
    return [shape, weights.get(len(call.outputs[-1].traced_shape or ()), Value())]


@rule("_scaled_dot_product_flash_attention_for_cpu")
def attention_with_logsumexp(call: Call, query: Any, key: Any, value: Any) -> list[Shape]:
    rows = call.shape(query, 4)[:-1]
    return [(*rows, call.shape(value, 4)[-1]), rows]
