from typing import TypeAlias

import onnx_ir as ir
from onnx import GraphProto

from .._ir_encoding import Encoder
from . import Settings
from .analysis import Analysis

_Entries: TypeAlias = list[tuple[int, bytes]]
# The (node, attribute) indices that lead to a graph, then the members of its GraphChanges.
_Changes: TypeAlias = tuple[tuple[tuple[int, int], ...], _Entries, _Entries, int, bytes, list[int]]
# Those of each graph, and by their index the functions that change.
Changes: TypeAlias = tuple[list[_Changes], dict[int, bytes]]

def seems_heavy(graph: GraphProto, /) -> bool: ...

# The result is for parsing: it has long lists of numbers packed.
def infer_bytes(model: bytes, settings: Settings | None, /) -> bytes: ...
def infer_changes(model: bytes, settings: Settings, /) -> Changes: ...
def changes_of(analysis: Analysis, /) -> Changes: ...

# For each node of the main graph, its place once producers come before their consumers.
def sorted_places(analysis: Analysis, /) -> list[int]: ...

# By ticket: each graph or function, with its values by the names that they have in the bytes.
IrGraphs: TypeAlias = list[tuple[ir.Graph | ir.Function, dict[str, ir.Value]]]
# A TypeProto, or a tensor's element type and dims.
IrType: TypeAlias = bytes | tuple[int, list[int | str | None] | None]

# Returns a ModelProto in which doc strings are tickets: indices into the graphs, and into the nodes.
def serialize_ir(model: ir.Model, encoder: Encoder, /) -> tuple[bytes, IrGraphs, list[ir.Node]]: ...

# The values whose annotations may change, grouped by the new one.
def infer_ir_types(
    model: bytes, graphs: IrGraphs, settings: Settings, /
) -> list[tuple[IrType, list[ir.Value]]]: ...
