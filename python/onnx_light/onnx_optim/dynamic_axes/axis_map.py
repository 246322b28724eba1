"""The result of the pass."""

from __future__ import annotations

from collections.abc import Iterable

from .call import Value
from .graph import Variable
from .sizes import is_static


class AxisMap(dict[str, set[int]]):
    """The dynamic axes of each tensor, with what a query needs beyond them."""

    def __init__(self, inputs: Iterable[str] = (), graph_id: tuple[str, ...] | None = None) -> None:
        super().__init__()
        self.inputs = list(inputs)
        self.ranks: dict[str, int] = {}
        # Related graphs reuse names, such as "12", for different values.
        self.graph_id = graph_id
        # For a TorchScript graph, the map of its inlined form.
        self.inlined: AxisMap | None = None

    def record(self, name: str, axes_are_static: Iterable[bool]) -> None:
        flags = list(axes_are_static)
        self[name] = {axis for axis, static in enumerate(flags) if not static}
        self.ranks[name] = len(flags)

    def record_value(self, name: str, variable: Variable, value: Value) -> None:
        if value.shape is not None:
            self.record(name, map(is_static, value.shape))
        elif value.fixed:
            self[name] = set()
        elif variable.traced_shape:
            # The rank may vary, so it is not recorded.
            self[name] = set(range(len(variable.traced_shape)))
