"""`onnx-light show` and `onnx-light explain`."""

from __future__ import annotations

import fnmatch
import json

from .._analysis import Analysis, ValueRow
from .terminal import print_table, printable


def _rows(analysis: Analysis, pattern: str | None) -> list[ValueRow]:
    inputs = set(analysis.inputs)
    rows = [
        row if row.op_type else row._replace(op_type="input" if row.name in inputs else "initializer")
        for row in analysis.values
    ]
    if pattern is None:
        return [row for row in rows if row.op_type != "initializer"]
    matching = [row for row in rows if pattern in row.name or fnmatch.fnmatchcase(row.name, pattern)]
    if not matching:
        raise ValueError(f"no value's name matches '{pattern}'")
    return matching


def show(analysis: Analysis, pattern: str | None, *, as_json: bool) -> None:
    rows = _rows(analysis, pattern)
    if as_json:
        values = [{"name": r.name, "op_type": r.op_type, "type": r.type, "shape": r.shape} for r in rows]
        requirements = [
            {"condition": r.condition, "node": r.node, "op_type": r.op_type} for r in analysis.requirements
        ]
        print(json.dumps({"values": values, "requirements": requirements}))
        return
    print_table([(row.op_type, row.name, row.text) for row in rows])
    if analysis.requirements:
        print("\nRequirements:")
    for requirement in analysis.requirements:
        print(" ", printable(str(requirement)))


def explain(analysis: Analysis, name: str | None) -> None:
    causes = analysis.causes
    if name is not None:
        analysis.shape(name)  # raises for an unknown name
        print(printable(next(f"{name}: {row.text}" for row in analysis.values if row.name == name)))
        causes = [cause for cause in causes if name in cause.values]
    if not causes:
        print("No dim is open.")
    width = max((len(str(len(cause.values))) for cause in causes), default=0)
    for cause in causes:
        count = len(cause.values)
        print(f"{count:{width}} {'value ' if count == 1 else 'values'}  {printable(cause.description)}")
