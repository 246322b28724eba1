from typing import TypeAlias

from . import Settings
from .analysis import Analysis

_Entries: TypeAlias = list[tuple[int, bytes]]
# The (node, attribute) indices that lead to a graph, then the members of its GraphChanges.
_Changes: TypeAlias = tuple[tuple[tuple[int, int], ...], _Entries, _Entries, int, bytes, list[int]]
# Those of each graph, and by their index the functions that change.
Changes: TypeAlias = tuple[list[_Changes], dict[int, bytes]]

# The result is for parsing: it has long lists of numbers packed.
def infer_bytes(model: bytes, settings: Settings, /) -> bytes: ...
def infer_changes(model: bytes, settings: Settings, /) -> Changes: ...
def changes_of(analysis: Analysis, /) -> Changes: ...

# For each node of the main graph, its place once producers come before their consumers.
def sorted_places(analysis: Analysis, /) -> list[int]: ...
