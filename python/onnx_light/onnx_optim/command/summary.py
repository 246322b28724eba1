"""`onnx-light summary`: what a model takes and gives, on one screen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from .._analysis import Analysis
from .cost import figure_text, shortened, sizes_text
from .terminal import printable

_MOST_LINES = 6
_TOTALS = "parameters", "weight_bytes", "macs", "peak_bytes"
# A number in a name, such as that of a layer. One that stands alone in a shape is a size.
_INDEX = re.compile(r"(?<=[A-Za-z_.])\d+")


def _folded(rows: Iterable[tuple[str, str]]) -> list[str]:
    """Aligns the rows. Those that differ only in an index become one, with `*` for it."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name, text in rows:
        element, bracket, shape = text.partition("[")
        groups.setdefault((_INDEX.sub("*", name), element + bracket + _INDEX.sub("*", shape)), []).append(
            (name, text)
        )
    lines = []
    for (pattern, text), group in groups.items():
        if len(group) < 3:
            lines += group
        else:
            texts = {own for _, own in group}
            lines.append((f"{pattern} ({len(group)})", texts.pop() if len(texts) == 1 else text))
    width = max((len(name) for name, _ in lines[:_MOST_LINES]), default=0)
    return [f"{name:{width}}  {text}" for name, text in lines]


def _section(title: str, lines: Sequence[str]) -> None:
    if not lines:
        return
    print(f"{title}:")
    for line in (
        lines
        if len(lines) <= _MOST_LINES + 1
        else [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES} more"]
    ):
        print(" ", printable(line))


def _totals(analysis: Analysis) -> list[str]:
    sizes = analysis._native.usual_sizes({})
    cost = analysis.cost(sizes)
    parameters, weights, macs, peak = (figure_text(cost, name) for name in _TOTALS)
    return [
        f"{parameters} parameters in {weights}",
        f"{macs} multiply-adds and a peak of {peak}" + f", at {shortened(sizes_text(sizes))}" * bool(sizes),
    ]


def summary(analysis: Analysis) -> None:
    _section("Inputs", _folded((name, analysis.value(name).text) for name in analysis.inputs))
    _section("Outputs", _folded((name, analysis.value(name).text) for name in analysis.outputs))
    _section("Legal sizes", _folded((dim, str(analysis.legal_sizes(dim))) for dim in analysis.input_dims))
    _section("Also required", [tie.condition for tie in analysis.ties])
    _section("Baked sizes", [str(baked) for baked in analysis.baked_sizes])
    _section("Cost", _totals(analysis))
    _section("Open dims", [f"{cause} ({len(cause.values)} affected)" for cause in analysis.causes])
    if not analysis.causes:
        print("No dim is open.")


def summary_as_json(analysis: Analysis) -> None:
    import json

    def values(names: list[str]) -> list[dict[str, object]]:
        return [
            {"name": row.name, "type": row.type, "shape": row.shape} for row in map(analysis.value, names)
        ]

    legal = {dim: analysis.legal_sizes(dim) for dim in analysis.input_dims}
    sizes = analysis._native.usual_sizes({})
    cost = analysis.cost(sizes)
    report = {
        "inputs": values(analysis.inputs),
        "outputs": values(analysis.outputs),
        "legal_sizes": {
            dim: {"min": own.min, "max": own.max, "text": str(own)} for dim, own in legal.items()
        },
        "ties": [tie.condition for tie in analysis.ties],
        "baked_sizes": [baked._asdict() for baked in analysis.baked_sizes],
        "cost": {
            "sizes": sizes,
            **{name: cost.figures[name] for name in _TOTALS},
            "bounds": sorted(cost.bounds),
            "partial": sorted(cost.partial),
        },
        "causes": [{**cause._asdict(), "values": len(cause.values)} for cause in analysis.causes],
    }
    print(json.dumps(report, default=str))


def profile(analysis: Analysis) -> None:
    """Prints the options of TensorRT's `trtexec`."""
    import shlex

    shapes = {name: analysis.dims(name) for name in analysis.inputs}
    if unranked := [name for name, dims in shapes.items() if dims is None]:
        raise ValueError(f"input '{unranked[0]}' is no tensor of known rank; give its shape with --input")
    dynamic = {
        name: dims for name, dims in shapes.items() if dims and not all(isinstance(d, int) for d in dims)
    }
    if not dynamic:
        raise ValueError("all inputs have fixed shapes, so the model needs no profile")
    if not analysis.profile:
        raise ValueError("found no sizes that meet the requirements")
    options = []
    for option, sizes in zip(("minShapes", "optShapes", "maxShapes"), analysis.profile, strict=True):
        entries = [
            (f"'{name}'" if ":" in name else name)
            + ":"
            + "x".join(str(dim if isinstance(dim, int) else dim.evaluate(sizes)) for dim in dims)
            for name, dims in dynamic.items()
        ]
        options.append(shlex.quote(printable(f"--{option}={','.join(entries)}")))
    print(*options)
