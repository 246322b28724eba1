"""The `simplify` subcommand."""

from __future__ import annotations

import sys

from .._core import Settings
from .._simplifying import simplify_file
from .terminal import printable


def simplify(source: str, target: str, settings: Settings) -> None:
    """Prints each operator's count before and after, with the largest savings first."""
    before, after, obstacle = simplify_file(source, target, settings)
    counts = [(printable(name), before.get(name, 0), after.get(name, 0)) for name in before | after]
    counts.sort(key=lambda row: (row[2] - row[1], row[0]))
    rows = [("operator", "before", "after"), *counts, ("total", sum(before.values()), sum(after.values()))]
    width = max(len(name) for name, _, _ in rows)
    for name, old, new in rows:
        print(f"{name:{width}}{old:>9}{new:>9}")
    if obstacle:
        print(f"onnx-light: warning: the model is only annotated: {printable(obstacle)}", file=sys.stderr)
