"""Distances, diagonals and other operators on vectors and matrices."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from ..call import Call
from ..sizes import Shape
from .elementwise import broadcast_each
from .indexing import diagonal
from .layout import replace
from .registry import rule


@rule("cosine_similarity")
def cosine_similarity(call: Call, left: Any, right: Any, dim: Any = 1) -> Shape:
    shape = call.sizes.broadcast_shapes([call.shape(tensor, call.rank + 1) for tensor in (left, right)])
    return replace(shape, call.axis(dim, len(shape)))


@rule("pairwise_distance")
def pairwise_distance(call: Call, left: Any, right: Any) -> Shape:
    shape = call.sizes.broadcast_shapes([call.shape(left), call.shape(right)])
    return (*shape[:-1], 1)[: call.rank]


@rule("cdist _cdist_forward")
def all_distances(call: Call, left: Any, right: Any) -> Shape:
    a, b = call.shape_of_same_rank(left), call.shape_of_same_rank(right)
    return (*call.sizes.broadcast_shapes([a[:-2], b[:-2]]), a[-2], b[-2])


@rule("cross linalg_cross")
def cross(call: Call, left: Any, right: Any) -> Shape:
    return broadcast_each(call, [left, right])


@rule("kron")
def kronecker_product(call: Call, left: Any, right: Any) -> Shape:
    pairs = zip_longest(
        call.shape_of_same_rank(left)[::-1], call.shape_of_same_rank(right)[::-1], fillvalue=1
    )
    return tuple(a * b for a, b in pairs)[::-1]


@rule("diag_embed")
def embed_diagonal(call: Call, tensor: Any, offset: Any = 0, dim1: Any = -2, dim2: Any = -1) -> Shape:
    *shape, length = call.shape(tensor, call.rank - 1)
    for axis in sorted(call.axes([dim1, dim2], len(shape) + 2)):
        shape.insert(axis, length + abs(call.constant(offset)))
    return tuple(shape)


@rule("diag")
def vector_or_diagonal(call: Call, tensor: Any, offset: Any = 0) -> Shape:
    return (embed_diagonal if call.rank == 2 else diagonal)(call, tensor, offset)


@rule("linalg_det")
def determinant(call: Call, tensor: Any) -> Shape:
    return call.shape(tensor)[:-2]
