"""`onnx-light show` and `onnx-light explain`."""

from __future__ import annotations

import fnmatch
import json
from collections.abc import Callable

from .._analysis import Analysis, GraphAnalysis, ValueRow
from .terminal import print_table, printable

# The rows of each graph, by its path.
_Listing = dict[str, list[ValueRow]]
_MOST_ELEMENTS = 12


def _rows(graph: GraphAnalysis) -> list[ValueRow]:
    inputs = set(graph.inputs)
    return [
        row if row.op_type else row._replace(op_type="input" if row.name in inputs else "initializer")
        for row in graph.values
    ]


def _first_to_keep_any(listing: _Listing, *filters: Callable[[str, ValueRow], bool]) -> _Listing:
    for keeps in filters:
        kept = {path: [row for row in rows if keeps(path, row)] for path, rows in listing.items()}
        if any(kept.values()):
            return {path: rows for path, rows in kept.items() if rows}
    return {}


def _listing(analysis: Analysis, pattern: str | None, *, is_whole: bool) -> _Listing:
    graphs = analysis, *analysis.graphs
    listing = {graph.path: _rows(graph) for graph in graphs}
    interfaces = {graph.path: {*graph.inputs, *graph.outputs} for graph in graphs}

    def matches(path: str, row: ValueRow) -> bool:
        if pattern is None:
            return row.op_type != "initializer"
        return pattern in row.name or fnmatch.fnmatchcase(row.name, pattern)

    def matters(path: str, row: ValueRow) -> bool:
        is_bookkeeping = row.contents is not None or row.op_type in ("Constant", "Shape", "Size")
        return matches(path, row) and (is_whole or not is_bookkeeping or row.name in interfaces[path])

    kept = _first_to_keep_any(listing, lambda _, row: row.name == pattern, matters, matches)
    if pattern is not None and not kept:
        raise ValueError(f"no value's name matches '{pattern}'")
    return kept


def _text(row: ValueRow) -> str:
    if row.contents is None:
        return row.text
    elements = [
        "?" if item is None else f"{item:g}" if isinstance(item, float) else str(item)
        for item in row.contents
    ]
    shown = ",".join(elements[:_MOST_ELEMENTS]) + (",..." if elements[_MOST_ELEMENTS:] else "")
    return f"{row.text} = {shown if row.shape == () else f'[{shown}]'}"


def _as_json(rows: list[ValueRow]) -> list[dict[str, object]]:
    def contents(row: ValueRow) -> object:
        # JSON has no infinity.
        return row.contents and [
            None if item in (float("inf"), -float("inf")) else item for item in row.contents
        ]

    return [
        {"name": r.name, "op_type": r.op_type, "type": r.type, "shape": r.shape, "contents": contents(r)}
        for r in rows
    ]


def show(analysis: Analysis, pattern: str | None, *, as_json: bool, shows_all: bool) -> None:
    listing = _listing(analysis, pattern, is_whole=as_json or shows_all)
    if as_json:
        fields = "condition", "node", "op_type", "kind", "when", "graph"
        report = {
            "values": _as_json(listing.pop("", [])),
            "graphs": [{"path": path, "values": _as_json(rows)} for path, rows in listing.items()],
            "requirements": [{field: getattr(r, field) for field in fields} for r in analysis.requirements],
        }
        print(json.dumps(report))
        return
    for index, (path, rows) in enumerate(listing.items()):
        if path:
            print("\n" * bool(index) + f"{printable(path)}:")
        print_table([(row.op_type, row.name, _text(row)) for row in rows])
    if analysis.requirements:
        print("\nRequirements:")
    for requirement in analysis.requirements:
        print(" ", printable(str(requirement)))


def explain(analysis: Analysis, name: str | None) -> None:
    causes = analysis.causes
    if name is not None:
        graphs = [graph for graph in (analysis, *analysis.graphs) if name in graph.names] or [analysis]
        for graph in graphs:
            print(printable(f"{graph.path} {name}: {graph.value(name).text}".lstrip()))
        causes = [cause for cause in causes if name in cause.values]
    if not causes:
        print("No dim is open.")
    width = max((len(str(len(cause.values))) for cause in causes), default=0)
    for cause in causes:
        count = len(cause.values)
        print(f"{count:{width}} {'value ' if count == 1 else 'values'}  {printable(cause.description)}")
