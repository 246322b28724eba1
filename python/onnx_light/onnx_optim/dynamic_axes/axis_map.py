"""The result of the pass."""

from __future__ import annotations

from collections.abc import Iterable

from .graph import Variable
from .sizes import Shape, is_static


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

    def record_all(self, tensors: Iterable[Variable]) -> None:
        axes_of: dict[Shape, set[int]] = {}
        for tensor in tensors:
            shape = tensor.shape
            if shape is not None:
                axes = axes_of.get(shape)
                if axes is None:
                    axes = axes_of[shape] = {
                        axis for axis, dim in enumerate(shape) if type(dim) is not int and not is_static(dim)
                    }
                self[tensor.name] = axes.copy()
                self.ranks[tensor.name] = len(shape)
            elif tensor.fixed:
                self[tensor.name] = set()
            elif tensor.traced_shape:
                # The rank may vary, so it is not recorded.
                self[tensor.name] = set(range(len(tensor.traced_shape)))
