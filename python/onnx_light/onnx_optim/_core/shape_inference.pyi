from typing import TypeAlias

from . import Settings

_Entries: TypeAlias = list[tuple[int, bytes]]
# The (node, attribute) indices that lead to a graph, then the members of its GraphChanges.
_Changes: TypeAlias = tuple[tuple[tuple[int, int], ...], _Entries, _Entries, int, bytes, list[int]]

# The result is for parsing: it has long lists of numbers packed.
def infer_bytes(model: bytes, settings: Settings, /) -> bytes: ...

# Those of each graph, and by their index the functions that change.
def infer_changes(model: bytes, settings: Settings, /) -> tuple[list[_Changes], dict[int, bytes]]: ...
