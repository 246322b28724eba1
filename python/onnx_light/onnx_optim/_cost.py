"""What a model costs to run."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ._core import Dim

if TYPE_CHECKING:
    from ._core import analysis as core

# None where it is not known.
Figure: TypeAlias = int | Dim | None


class NodeCost(NamedTuple):
    """`macs` are those of one run of the model. They, the weights and the peak cover `inner` too."""

    name: str
    op_type: str
    graph: str
    macs: Figure
    parameters: Figure
    weight_bytes: Figure
    read_bytes: Figure
    written_bytes: Figure
    peak_bytes: Figure
    is_bound: bool
    inner: list[NodeCost]


class Peak(NamedTuple):
    """A node at which the most memory is needed, and the bytes of each tensor that is alive there."""

    node: str
    op_type: str
    graph: str
    bytes: Figure
    tensors: dict[str, Figure]


class Cost:
    """Each figure is an int where the sizes settle it, and otherwise a formula of the input dims."""

    macs: Figure
    parameters: Figure
    weight_bytes: Figure
    input_bytes: Figure
    output_bytes: Figure
    cache_input_bytes: Figure
    cache_output_bytes: Figure
    cache_bytes_per_token: Figure
    peak_bytes: Figure

    def __init__(self, native: core.Cost) -> None:
        self._native = native
        listed = native.figures()
        self.figures: dict[str, Figure] = {name: value for name, (value, _, _) in listed.items()}
        """All of the above, by name."""
        self.bounds = frozenset(name for name, (_, is_bound, _) in listed.items() if is_bound)
        """The figures that a run may stay under, since the data decides a size or a branch."""
        self.partial = frozenset(name for name, (_, _, is_partial) in listed.items() if is_partial)
        """The figures that lack the operators in `uncounted`, or the values in `unsized`."""
        vars(self).update(self.figures)

    @cached_property
    def nodes(self) -> list[NodeCost]:
        """The main graph's nodes, in the order in which they run."""
        return self._native.nodes(NodeCost)

    @cached_property
    def peaks(self) -> list[Peak]:
        """Each node that may be the peak, first that which is at large sizes. Given sizes leave one."""
        return [Peak(*fields) for fields in self._native.peaks()]

    @property
    def peak_node(self) -> str | None:
        return self.peaks[0].node if self.peaks else None

    @property
    def peak_tensors(self) -> dict[str, Figure]:
        return self.peaks[0].tensors if self.peaks else {}

    @cached_property
    def uncounted(self) -> list[str]:
        """The operators whose multiply-adds are not known."""
        return self._native.uncounted()

    @cached_property
    def unsized(self) -> list[str]:
        """The values whose size is not known."""
        return self._native.unsized()

    def _marked(self, name: str, text: str) -> str:
        return "<=" * (name in self.bounds) + text + "+?" * (name in self.partial)

    def _texts(self) -> list[tuple[str, str]]:
        return [
            (name, "?" if value is None else self._marked(name, str(value)))
            for name, value in self.figures.items()
            if self.cache_input_bytes != 0 or not name.startswith("cache")
        ]

    def __repr__(self) -> str:
        fields = (name + ("" if text.startswith("<=") else "=") + text for name, text in self._texts())
        return f"Cost({', '.join(fields)})"

    def _repr_html_(self) -> str:
        from ._notebook import table

        lists = (
            ("peak_node", [self.peak_node or ""]),
            ("uncounted", self.uncounted),
            ("unsized", self.unsized[:5]),
        )
        return table(
            ("Figure", "Value"),
            self._texts() + [(name, ", ".join(items)) for name, items in lists if any(items)],
        )
