"""Which graph a node goes into: the innermost one that holds all its uses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from ._graph import Node, Output
from ._schemas import CONTRIB, STANDARD

# A control-flow node, and the attribute that holds one of its bodies.
Place: TypeAlias = tuple[Node, str]


def place(nodes: list[Node], results: Iterable[Output]) -> tuple[list[Node], dict[Place, list[Node]]]:
    """Parts a graph's nodes into those that stay and those that only one body needs, each in order."""
    if not any(node.subgraphs for node in nodes):
        return nodes, {}
    homes: dict[Node, Place | None] = {result._node: None for result in results}

    def use(operands: Iterable[Output | None], where: Place | None) -> None:
        for operand in operands:
            if operand is not None and homes.setdefault(operand._node, where) != where:
                homes[operand._node] = None

    # All users of a node are younger, and so are placed before it.
    for node in reversed(nodes):
        home = homes[node]
        if home and not _may_enter(node, home[0]):
            home = homes[node] = None
        use(node.inputs, home)
        for attribute, body in node.subgraphs.bodies.items() if node.subgraphs else ():
            use(body.captures, home or (node, attribute))

    staying: list[Node] = []
    sunk: dict[Place, list[Node]] = {}
    for node in nodes:
        home = homes[node]
        (sunk.setdefault(home, []) if home else staying).append(node)
    return staying, sunk


def _may_enter(node: Node, holder: Node) -> bool:
    """Any body but a branch runs many times, and must get the same values each time."""
    assert holder.operator
    if holder.operator.name == "If":
        return True
    # Nothing tells whether a user's operator is random.
    return not node.is_random and all(domain in STANDARD + CONTRIB for domain in node.versions())
