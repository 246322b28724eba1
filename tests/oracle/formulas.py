"""Evaluates a written dim with Python's own arithmetic."""

import functools
import math
import operator
import re
from fractions import Fraction

# Beyond max and min, these are the peers' spellings.
_FUNCTIONS = {
    "max": max,
    "min": min,
    "abs": abs,
    "mod": operator.mod,
    "floor": math.floor,
    "ceiling": math.ceil,
}
_TOKEN = re.compile(r"\s*(?:([^\W\d]\w*)\s*\(|([^\W\d]\w*)|(\d+(?:\.\d+)?)|(//|\*\*|[-+*/%(),]))")


@functools.lru_cache(maxsize=4096)
def _compile(text):
    """Rewrites each token, so that the text can reach nothing but arithmetic. None if it is no formula."""
    source, position = [], 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if not token:
            return None
        function, name, number, sign = token.groups()
        if function:
            source.append(f"functions[{function.lower()!r}](")
        else:
            source.append(sign or (f"exact(sizes[{name!r}])" if name else f"exact({number!r})"))
        position = token.end()
    try:
        return compile(" ".join(source), "<dim>", "eval")
    except SyntaxError:
        return None


def evaluate(text, sizes):
    """The value of a dim, or None if `sizes` does not determine it. May raise ZeroDivisionError."""
    if text in sizes:
        return sizes[text]
    for label in sorted((label for label in sizes if not label.isidentifier()), key=len, reverse=True):
        text = text.replace(f"({label})", f"({sizes[label]})")
    code = _compile(text)
    if code is None:
        return None
    try:
        value = eval(code, {"functions": _FUNCTIONS, "exact": Fraction, "sizes": sizes})
    except KeyError:
        return None
    return int(value) if value == int(value) else value
