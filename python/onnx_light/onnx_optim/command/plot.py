"""`onnx-light cost --plot`: memory over the run, and against a dim."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from .._analysis import Analysis
from .._core import Dim
from .._cost import NodeCost
from .cost import Report, figure_text, sizes_text
from .terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 48
_LONGEST_GAP = 1024
_MIB = 2**20


def _in_order(nodes: Sequence[NodeCost]) -> Iterator[NodeCost]:
    for node in nodes:
        yield from _in_order(node.inner) if node.inner else [node]


def _over_the_run(axes: Axes, report: Report) -> None:
    cost = report.numbers
    alive = [node.peak_bytes for node in _in_order(cost.nodes)]
    axes.stairs([size / _MIB if isinstance(size, int) else float("nan") for size in alive], fill=True)
    axes.set_title(
        printable(f"Peak {figure_text(cost, 'peak_bytes')}") + "\n" + printable(sizes_text(report.sizes))
    )
    axes.set(xlabel="nodes, in the order in which they run", ylabel="MiB alive, besides weights")


def _against(
    axes: Axes, analysis: Analysis, report: Report, dim: str, given: Mapping[str, int], reuse: bool
) -> None:
    others = {name: size for name, size in given.items() if name != dim}
    legal = analysis.legal_sizes(dim, others)
    top = min(max(2 * report.sizes[dim], _POINTS), legal.max or 2**62)
    wishes = (max(top * step // _POINTS, 1) for step in range(_POINTS + 1))
    sizes = {next((size for size in range(wish, wish + _LONGEST_GAP) if size in legal), 0) for wish in wishes}
    points = {}
    for size in sorted(sizes - {0}):
        cost = analysis.cost(analysis._native.usual_sizes(others | {dim: size}), reuse=reuse)
        if isinstance(cost.peak_bytes, int) and isinstance(cost.weight_bytes, int):
            points[size] = (cost.peak_bytes + cost.weight_bytes) / _MIB
    axes.plot(list(points), list(points.values()), label="weights and peak")
    if isinstance(report.numbers.weight_bytes, int):
        axes.axhline(report.numbers.weight_bytes / _MIB, color="grey", linestyle=":", label="weights")
    if report.fit:
        axes.axhline(report.fit.memory / _MIB, color="red", linestyle="--", label="memory")
    axes.set(xlabel=printable(dim), ylabel="MiB", ylim=0, title=printable(f"Memory against {dim}"))
    axes.legend()


def plot(path: str, analysis: Analysis, report: Report, given: Mapping[str, int], *, reuse: bool) -> None:
    """The dim is that of `--fit`, or else the last that the peak depends on, and that is not given."""
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError:
        raise ValueError("--plot needs matplotlib: pip install 'onnx-light[plot]'") from None

    peak = report.formulas.peak_bytes
    used = peak.symbols if isinstance(peak, Dim) else []
    dims = [dim for dim in report.sizes if peak is None or dim in used]
    dims = [report.fit.dim] if report.fit else [dim for dim in dims if dim not in given] or dims
    # A name with dollar signs is no formula to typeset.
    with rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(11 if dims else 6, 4), layout="constrained")
        _over_the_run(figure.add_subplot(1, 2 if dims else 1, 1), report)
        if dims:
            _against(figure.add_subplot(1, 2, 2), analysis, report, dims[-1], given, reuse)
        figure.savefig(path)
