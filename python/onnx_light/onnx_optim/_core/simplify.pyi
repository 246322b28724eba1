from collections.abc import Callable
from typing import TypeAlias

from . import Settings

# From a model without inputs to a TensorProto for each of its outputs, or to none.
_Evaluate: TypeAlias = Callable[[bytes], list[bytes]]

# Returns the model, and why it was only annotated, if it was.
def simplify_bytes(model: bytes, settings: Settings, evaluate: _Evaluate, /) -> tuple[bytes, str]: ...

# Like `files.infer_file`. Returns the counts before and after, that reason, and the lost locations.
def simplify_file(
    source: str,
    content: bytes | None,
    target: str,
    to_text: Callable[[bytes], bytes] | None,
    settings: Settings,
    evaluate: _Evaluate,
    /,
) -> tuple[dict[str, int], dict[str, int], str, list[str]]: ...
