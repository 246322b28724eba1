from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from enum import Enum
from typing import Final, SupportsIndex, TypeAlias

_Dim: TypeAlias = SupportsIndex | str

kDimInfinity: Final[str]
kMaxNesting: Final[int]

class BinOpKind(Enum):
    Add = 0
    Sub = 1
    Mult = 2
    FloorDiv = 3
    ExactDiv = 4
    Mod = 5
    BitXor = 6
    BitAnd = 7
    TrueDiv = 8
    Pow = 9

class UnaryOpKind(Enum):
    USub = 0
    UAdd = 1

class CompareResult(Enum):
    Smaller = 0
    Equal = 1
    Greater = 2
    Unknown = 3

class Node: ...

class Constant(Node):
    value: Final[int]

class Name(Node):
    id: Final[str]

class BinOp(Node):
    left: Final[Node]
    op: Final[BinOpKind]
    right: Final[Node]

class UnaryOp(Node):
    op: Final[UnaryOpKind]
    operand: Final[Node]

class Call(Node):
    func: Final[str]
    args: Final[list[Node]]

def parse(expr: str) -> Node: ...
def unparse(node: Node) -> str: ...
def simplify_expression(expr: _Dim) -> int | str: ...
def simplify_result_to_string(r: _Dim) -> str: ...
def simplify_two_expressions(expr1: str, expr2: str) -> dict[str, int]: ...
def _compare(expr1: str, expr2: str, /) -> tuple[CompareResult, int | str]: ...
def evaluate_expression(expr: str, context: Mapping[str, SupportsIndex]) -> int: ...
def parse_expression_tokens(expr: str) -> set[str]: ...
def rename_expression(expr: str, mapping: Mapping[str, str]) -> str: ...
def rename_dynamic_expression(expression: str, replacements: Mapping[str, str]) -> str: ...
def rename_dynamic_dimensions(
    constraints: Mapping[str, AbstractSet[str]], original: AbstractSet[str], ban_prefix: str = "DYN"
) -> dict[str, str]: ...
def dim_to_string(d: _Dim) -> str: ...
def dim_add(a: _Dim, b: _Dim) -> int | str: ...
def dim_sub(a: _Dim, b: _Dim) -> int | str: ...
def dim_mul(a: _Dim, b: _Dim) -> int | str: ...
def dim_div(a: _Dim, b: _Dim) -> int | str: ...
def dim_exact_div(a: _Dim, b: _Dim) -> int | str: ...
def dim_mod(a: _Dim, b: _Dim) -> int | str: ...
def dim_max(a: _Dim, b: _Dim) -> int | str: ...
def dim_min(a: _Dim, b: _Dim) -> int | str: ...
def dim_multi_mul(*args: _Dim) -> int | str: ...
def _dim_ranges(
    equalities: Sequence[tuple[str, str]], tokens: Sequence[str], /
) -> dict[str, tuple[int | str, int | str]]: ...
