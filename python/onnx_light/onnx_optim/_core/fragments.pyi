# Messages come and go serialized.

def infer_node(
    node: bytes,
    types: dict[str, bytes],
    tensors: dict[str, bytes],
    domain: str,
    version: int,
    imports: dict[str, int],
    /,
) -> list[bytes] | None: ...  # None if the operator has no rule
def infer_function(function: bytes, types: list[bytes], attributes: list[bytes], /) -> list[bytes]: ...
