"""Checks the caller's dynamic axes against a graph's inputs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

DynamicAxes: TypeAlias = "Mapping[str, Mapping[int, str] | Iterable[int]]"


def find_input(name: str, inputs: Collection[str]) -> str | None:
    """The input called `name`, or the only one that the tracer renamed from `name` to `name.1`."""
    if name in inputs:
        return name
    renamed = [candidate for candidate in inputs if re.sub(r"\.\d+$", "", candidate) == name]
    return renamed[0] if len(renamed) == 1 else None


def check_axis(name: str, axis: int, rank: int) -> int:
    """`axis`, counted from the front."""
    if axis not in range(-rank, rank):
        raise ValueError(f"axis {axis!r} is out of range for {name!r}, whose axes are {list(range(rank))}")
    return axis % rank


def resolve(request: DynamicAxes, ranks: Mapping[str, int | None]) -> dict[str, dict[int, str]]:
    """The request with the graph's own input names, axes counted from the front, and a label on each."""
    resolved: dict[str, dict[int, str]] = {}
    for name, axes in request.items():
        found = find_input(name, ranks)
        if found is None:
            raise ValueError(f"the graph has no input {name!r}; its inputs are {list(ranks)}")
        rank = ranks[found]
        if rank is None:
            raise ValueError(f"the graph does not record the rank of its input {found!r}")
        labels = resolved.setdefault(found, {})
        for axis in axes:
            position = check_axis(name, axis, rank)
            label = axes[axis] if isinstance(axes, Mapping) else None
            labels[position] = label or f"{found}[{position}]"
    return resolved
