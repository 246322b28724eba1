"""Simplifying dims as exporters write them, from text to text, beside SymPy and SymEngine."""

from collections.abc import Callable

import symengine
import sympy
from onnx_light.onnx_optim.expressions import simplify_expression
from sympy.core.cache import clear_cache

from .timing import RATIO_TITLES, best_time, print_header, print_ratio

# In SymPy's spelling, which all three read.
DIMS = {
    "sums and products": [
        "past_sequence_length + sequence_length",
        "batch_size*sequence_length",
        "s52 + s70 - s52",
        "12*s0*(s1 + s2)",
        "2*s0**2 + 4*s0 + 2",
        "batch*(height + 2)*(width + 2)",
    ],
    "quotients": [
        "floor(1024*seq/2)",
        "floor(batch*seq*768/(batch*12))",
        "floor(height/2 - 1/2) + 1",
        "floor(floor(floor(height/2 - 1/2)/2)/2) + 1",
        "floor(height/16)*floor(width/16) + 1",
        "ceiling(frames/4)",
    ],
    "max, min and remainders": [
        "Max(1, s0)",
        "Min(512, s1 + s2)",
        "Max(s0, s1, 1) + 1",
        "Min(seq, Max(0, seq - 1))",
        "seq + Mod(8 - Mod(seq, 8), 8)",
    ],
}
# Our side keeps nothing between calls; repeating only lifts it above the clock's resolution.
REPEATS = 200


def with_sympy(text: str) -> str:
    clear_cache()
    return str(sympy.simplify(sympy.sympify(text)))


def with_symengine(text: str) -> str:
    return str(symengine.expand(symengine.sympify(text)))


def time_per_dim(simplify: Callable[[str], object], dims: list[str], repeats: int) -> float:
    work = dims * repeats
    return best_time(lambda: [simplify(text) for text in work]) / len(work)


def main() -> None:
    print_header(*RATIO_TITLES)
    for kind, dims in DIMS.items():
        ours = time_per_dim(simplify_expression, dims, REPEATS)
        print_ratio(kind, ours, time_per_dim(with_sympy, dims, 1), "SymPy: parse and simplify, cache cleared")
        print_ratio(kind, ours, time_per_dim(with_symengine, dims, REPEATS), "SymEngine: parse and expand")
