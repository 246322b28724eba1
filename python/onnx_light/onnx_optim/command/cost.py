"""`onnx-light cost`: operations and memory, on one screen."""

from __future__ import annotations

import re
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .._analysis import Analysis, analyze_path
from .._core import Settings
from .._cost import Cost, Figure, NodeCost
from .._units import bytes_text, count_text, parse_bytes
from .terminal import printable

_TITLES = {
    "macs": "Multiply-adds",
    "parameters": "Parameters",
    "weight_bytes": "Weights",
    "input_bytes": "Inputs",
    "output_bytes": "Outputs",
    "cache_input_bytes": "Cache, of the inputs",
    "cache_output_bytes": "Cache, of the outputs",
    "cache_bytes_per_token": "Cache, per token",
    "peak_bytes": "Peak, besides weights",
}
# Dims that are open for these causes have no formula, but may have a number once the inputs do.
_CURED_BY_NUMBERS = ("no_formula", "too_long")
_MOST_ROWS = 4
_LONGEST_TEXT = 160


class Fit(NamedTuple):
    dim: str
    memory: int
    size: int | None


class Report(NamedTuple):
    """The cost as formulas, and at some sizes."""

    formulas: Cost
    sizes: dict[str, int]
    numbers: Cost
    fit: Fit | None


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


def shortened(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "...")


def _readable(figure: Figure, unit: Callable[[int], str]) -> str:
    return unit(figure) if isinstance(figure, int) else "?" if figure is None else shortened(str(figure))


def figure_text(cost: Cost, name: str) -> str:
    text = _readable(cost.figures[name], bytes_text if "bytes" in name else count_text)
    return "at most " * (name in cost.bounds) + text + " + ?" * (name in cost.partial)


def _number(figure: Figure) -> int:
    return figure if isinstance(figure, int) else 0


def _leaves(nodes: Sequence[NodeCost], call: str = "") -> Iterator[tuple[str, NodeCost]]:
    """The nodes without inner ones, of each If only those of the dearer branch, each with its module."""
    for node in nodes:
        module = node.name.rpartition("/")[0].strip("/") or call
        graphs: dict[str, list[NodeCost]] = defaultdict(list)
        for inner in node.inner:
            graphs[inner.graph].append(inner)
        if graphs:
            yield from _leaves(
                max(graphs.values(), key=lambda own: sum(_number(n.macs) for n in own)), module
            )
        else:
            yield module, node


def _dearest(cost: Cost) -> dict[str, Counter[str]]:
    """The multiply-adds by operator, and by module with `*` for the number of a layer."""
    groups: dict[str, Counter[str]] = {"operators": Counter(), "modules": Counter()}
    for module, node in _leaves(cost.nodes):
        if macs := _number(node.macs):
            groups["operators"][node.op_type] += macs
            if module:
                groups["modules"][re.sub(r"(?<=[./_])\d+\b", "*", module)] += macs
    return groups


def _print_rows(title: str, rows: Sequence[Sequence[str]], more: int = 0) -> None:
    if not rows:
        return
    print(printable(title) + ":")
    widths = [min(max(map(len, column)), 24) for column in zip(*rows, strict=True)]
    for row in rows:
        print(" ", "  ".join(map(str.ljust, row, widths)).rstrip())
    if more > 0:
        print(f"  and {more} more")


def _print_totals(report: Report) -> None:
    rows = []
    for name, title in _TITLES.items():
        formula = report.formulas.figures[name]
        if report.formulas.cache_input_bytes != 0 or not name.startswith("cache"):
            is_new = (
                formula is not None
                and not isinstance(formula, int)
                and str(formula) != str(report.numbers.figures[name])
            )
            rows.append(
                (
                    title,
                    figure_text(report.numbers, name),
                    figure_text(report.formulas, name) if is_new else "",
                )
            )
    _print_rows(f"At {sizes_text(report.sizes)}" if report.sizes else "Totals", rows)


def _show(report: Report) -> None:
    cost = report.numbers
    _print_totals(report)
    for peak in cost.peaks[:1]:
        largest = sorted(peak.tensors.items(), key=lambda entry: -_number(entry[1]))
        rows = [(_readable(size, bytes_text), shortened(name)) for name, size in largest[:3]]
        _print_rows(f"Alive at the peak, in {peak.op_type} '{shortened(peak.node)}'", rows, len(largest) - 3)
    for kind, macs in _dearest(cost).items():
        total = _number(cost.macs) or macs.total()
        shares = [
            (count_text(own), f"{own / total:4.0%}", shortened(name))
            for name, own in macs.most_common(_MOST_ROWS)
        ]
        _print_rows(f"Dearest {kind}", shares, len(macs) - _MOST_ROWS)
    for title, names in ("Not counted", cost.uncounted), ("Size not known", cost.unsized):
        if names:
            print(f"{title} ({len(names)}): {shortened(', '.join(names))}")
    if report.fit:
        dim, memory, size = report.fit
        answer = f"no {dim} fits" if size is None else f"the largest {dim} that fits is {size}"
        print(printable(f"In {bytes_text(memory)}, {answer}."))


def _plain(item: object) -> object:
    """Records become objects, so that `json` does not write them as lists."""
    if isinstance(item, tuple) and hasattr(item, "_asdict"):
        return {name: _plain(field) for name, field in item._asdict().items()}
    return [_plain(each) for each in item] if isinstance(item, list) else item


def _show_as_json(report: Report) -> None:
    import json

    def totals(cost: Cost) -> dict[str, object]:
        return {**cost.figures, "bounds": sorted(cost.bounds), "partial": sorted(cost.partial)}

    cost = report.numbers
    listed = {
        "sizes": report.sizes,
        **totals(cost),
        "formulas": totals(report.formulas),
        "uncounted": cost.uncounted,
        "unsized": cost.unsized,
        "peaks": _plain(cost.peaks),
        **{f"macs_by_{kind[:-1]}": dict(macs.most_common()) for kind, macs in _dearest(cost).items()},
        "nodes": _plain(cost.nodes),
        "fit": _plain(report.fit),
    }
    print(json.dumps(listed, default=str))


def report_of(
    analysis: Analysis, given: Mapping[str, int], fit: tuple[int, str] | None = None, *, reuse: bool = True
) -> Report:
    """Dims that are not given get usual sizes, and that of `fit` its largest."""
    found = None
    if fit:
        memory, dim = fit
        if dim in given:
            raise ValueError(f"--fit looks for the size of {dim}, so do not give it with --dim")
        found = Fit(dim, memory, analysis.largest(dim, memory, given, reuse=reuse))
        given = {
            **given,
            dim: found.size if found.size is not None else analysis.legal_sizes(dim, given).min or 1,
        }
    sizes = analysis._native.usual_sizes(given)
    return Report(analysis.cost(reuse=reuse), sizes, analysis.cost(sizes, reuse=reuse), found)


def cost(arguments: Namespace, settings: Settings) -> None:
    """Sizes stay out of the inference, so that the formulas keep their dims."""
    given = {name: size for name, size in arguments.dim if isinstance(size, int)}
    renamed = {name: new for name, new in arguments.dim if name not in given}
    analysis = analyze_path(arguments.model, settings.replace(dims=renamed))
    analysis._native.require_legal_inputs()
    fit = arguments.fit and (parse_bytes(arguments.fit[0]), arguments.fit[1])
    report = report_of(analysis, given, fit, reuse=arguments.reuse)
    if (
        report.sizes
        and set(given) <= set(analysis.input_dims)
        and any(cause.kind in _CURED_BY_NUMBERS for cause in analysis.causes)
    ):
        shapes = analysis.evaluate(report.sizes)
        fixed = {name: shape for name in analysis.inputs if (shape := shapes[name]) is not None}
        at_sizes = analyze_path(arguments.model, settings.replace(dims={}, assume=[], input_shapes=fixed))
        report = report._replace(numbers=at_sizes.cost(reuse=arguments.reuse))
    if arguments.plot:
        from .plot import plot

        plot(arguments.plot, analysis, report, given, reuse=arguments.reuse)
    (_show_as_json if arguments.json else _show)(report)
