from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypedDict

from .._rules import Rule

class Settings(TypedDict, total=False):
    check_type: bool
    strict: bool
    trust_declared: bool | None
    trust_defaults: bool | None
    merge_broadcasts: bool
    dims: Mapping[str, int | str] | None
    input_shapes: Mapping[str, Sequence[int | str]] | None
    fallback_rule: Rule | None  # for operators that have no other
    model_path: str | PathLike[str] | None  # of the file that the bytes came from, for its external tensors
