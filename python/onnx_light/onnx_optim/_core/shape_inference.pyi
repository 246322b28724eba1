from os import PathLike
from typing import TypeAlias

from . import Settings

_Path: TypeAlias = str | PathLike[str]
_Summary: TypeAlias = tuple[int, int, int]  # exact, partly known, unknown
# The (node, attribute) indices that lead to a graph, then its interface and value_info as GraphProto bytes.
_Patch: TypeAlias = tuple[tuple[tuple[int, int], ...], bytes, bytes]

def infer_bytes(model: bytes, settings: Settings, /) -> bytes: ...
def infer_bytes_with_summary(model: bytes, settings: Settings, /) -> tuple[bytes, _Summary]: ...
def infer_patches(model: bytes, settings: Settings, /) -> list[_Patch]: ...
def infer_file(source: _Path, target: _Path, settings: Settings, /) -> _Summary: ...
