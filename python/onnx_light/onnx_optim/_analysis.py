"""What is known of a model under all of its facts."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from . import _files
from ._core import Settings
from ._core import analysis as core
from ._cost import Cost

if TYPE_CHECKING:
    import onnx_ir
    from onnx import ModelProto

    from ._core import Dim

Shape = tuple[int | str | None, ...]
Contents = tuple[int | float | str | None, ...]

_MOST_SHOWN = 4


class Requirement(NamedTuple):
    """A condition on the input sizes, and the node that cannot run without it."""

    condition: str
    node: str
    op_type: str
    place: str
    kind: str
    operands: tuple[int | Dim, int | Dim]
    when: str
    graph: str

    def __str__(self) -> str:
        return f"{self.condition}, for {self.place}"


class Cause(NamedTuple):
    """One reason for open dims. `node` and `op_type` are empty where it lies in an input."""

    kind: str
    node: str
    op_type: str
    description: str
    values: list[str]

    def __str__(self) -> str:
        return self.description


class BakedSize(NamedTuple):
    """A dim that is declared dynamic, though the export froze it at this node."""

    dim: str
    node: str
    op_type: str
    size: int
    effect: str
    description: str

    def __str__(self) -> str:
        return self.description


class ValueRow(NamedTuple):
    """`op_type` is empty for an input or an initializer."""

    name: str
    op_type: str
    type: str
    text: str
    shape: Shape | None
    contents: Contents | None


def _integers(sizes: Mapping[str, int]) -> dict[str, int]:
    return {name: operator.index(size) for name, size in sizes.items()}


class GraphAnalysis:
    """The values of one graph, in every run of the whole model that succeeds."""

    def __init__(self, graph: core.Graph) -> None:
        self._graph = graph

    @property
    def path(self) -> str:
        """Such as `/Loop3.body/If0.then_branch`, with each node's operator and index."""
        return self._graph.path()

    @property
    def runs(self) -> int | Dim | None:
        """How often it runs in one run of its node: 0 or 1 for a branch."""
        return self._graph.runs()

    @cached_property
    def names(self) -> list[str]:
        """The inputs, the initializers and the nodes' outputs."""
        return self._graph.names()

    @cached_property
    def inputs(self) -> list[str]:
        """The inputs that have no default."""
        return self._graph.inputs()

    @cached_property
    def outputs(self) -> list[str]:
        return self._graph.outputs()

    def value(self, name: str) -> ValueRow:
        return ValueRow(*self._graph.row(name))

    @cached_property
    def values(self) -> list[ValueRow]:
        """A row for each of `names`."""
        return [ValueRow(*row) for row in self._graph.rows()]

    def shape(self, name: str) -> Shape | None:
        """The dims of a tensor as numbers and text, or None if its rank is unknown."""
        return self._graph.shape(name)

    def dims(self, name: str) -> tuple[int | Dim, ...] | None:
        """The same to compute with."""
        return self._graph.dims(name)

    def dtype(self, name: str) -> int | None:
        """The `onnx.TensorProto` element type of a tensor, or None if it is unknown."""
        return self._graph.dtype(name) or None

    def contents(self, name: str) -> Contents | None:
        """The elements of a small tensor in row-major order, if any is known."""
        return self._graph.contents(name)

    def evaluate(self, sizes: Mapping[str, int]) -> dict[str, tuple[int | None, ...] | None]:
        """Every value's shape at these input sizes. A dim that they do not settle is None."""
        return self._graph.evaluate(_integers(sizes))

    def explain(self, name: str) -> str:
        """Where and why the value's open dims arose, a line for each cause; empty if it has none."""
        return "\n".join(self._graph.explain(name))

    def __repr__(self) -> str:
        def listed(names: list[str]) -> str:
            texts = [f"{name}: {self.value(name).text}" for name in names[:_MOST_SHOWN]]
            return ", ".join(texts + [f"and {len(names) - _MOST_SHOWN} more"] * (len(names) > _MOST_SHOWN))

        title = f"{type(self).__name__} {self.path}".rstrip()
        return f"<{title} ({listed(self.inputs)}) -> ({listed(self.outputs)}), {len(self.names)} values>"

    def _repr_html_(self) -> str:
        from ._notebook import table

        sides = ("input", self.inputs), ("output", self.outputs)
        return table(
            ("", "Name", "Type"),
            [(side, name, self.value(name).text) for side, names in sides for name in names],
        )


class Analysis(GraphAnalysis):
    """A whole model. As a graph it is the main one, and also finds an inner value whose name is unique."""

    def __init__(self, native: core.Analysis) -> None:
        super().__init__(native.main())
        self._native = native

    @cached_property
    def graphs(self) -> list[GraphAnalysis]:
        """Each branch, body and call of a function, before those inside it."""
        return [GraphAnalysis(graph) for graph in self._native.graphs()]

    @cached_property
    def input_dims(self) -> list[str]:
        """The names that `evaluate` and `violations` need sizes for."""
        return self._native.input_dims()

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What the input sizes must satisfy for the model to run."""
        return [Requirement(*fields) for fields in self._native.requirements()]

    def violations(self, sizes: Mapping[str, int]) -> list[Requirement]:
        """The requirements that these input sizes break, and the limits that they are past."""
        return [Requirement(*fields) for fields in self._native.violations(_integers(sizes))]

    def legal_sizes(self, dim: str, sizes: Mapping[str, int] | None = None) -> core.LegalSizes:
        """The sizes that an input dim can have, with the others fixed by `sizes` or free."""
        return self._native.legal_sizes(dim, _integers(sizes or {}))

    def nearest(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """Legal sizes for the same dims with the least sum of differences; None if there are none."""
        return self._native.nearest(_integers(sizes))

    @cached_property
    def ties(self) -> list[Requirement]:
        """The requirements on several dims that say more than each dim's legal sizes do."""
        return [Requirement(*fields) for fields in self._native.ties()]

    @cached_property
    def profile(self) -> list[dict[str, int]]:
        """The smallest legal sizes, usual ones and the largest; empty if none is legal."""
        return self._native.profile()

    @cached_property
    def baked_sizes(self) -> list[BakedSize]:
        return [BakedSize(*fields) for fields in self._native.baked_sizes()]

    def _repr_html_(self) -> str:
        from ._notebook import table

        legal = [(dim, self.legal_sizes(dim)) for dim in self.input_dims]
        causes = [(cause, len(cause.values)) for cause in self.causes]
        sections = (("Dim", "Legal sizes"), legal), (("Open dims", "Values"), causes)
        return super()._repr_html_() + "".join(table(header, rows) for header, rows in sections if rows)

    def cost(self, sizes: Mapping[str, int] | None = None, reuse: bool = True) -> Cost:
        """Operations and memory. With `reuse`, views and elementwise operators share their input's memory."""
        return Cost(core.Cost(self._native, _integers(sizes or {}), reuse))

    def largest(
        self, dim: str, memory: int | str, sizes: Mapping[str, int] | None = None, reuse: bool = True
    ) -> int | None:
        """The largest legal size at which the weights and the peak fit, or None.

        `memory` is a number of bytes, or text such as `8GiB`.
        Raises ValueError if `sizes` do not settle the peak, or if every size fits.
        """
        from ._units import parse_bytes

        limit = parse_bytes(memory) if isinstance(memory, str) else int(memory)
        return self._native.largest(dim, min(limit, 2**62), _integers(sizes or {}), reuse)

    @cached_property
    def causes(self) -> list[Cause]:
        """The root causes of all open dims, those that affect the most values first."""
        return [Cause(*fields) for fields in self._native.causes()]


def analyze_path(path: str, settings: Settings) -> Analysis:
    if _files.is_text(path):
        return Analysis(core.analyze_bytes(_files.read_model(path), settings.replace(model_path=path)))
    return Analysis(core.analyze_file(path, settings))


def analyze_model(model: ModelProto, settings: Settings) -> Analysis:
    from ._messages import serialize

    return Analysis(core.analyze_bytes(serialize(model), settings))


def analyze(
    model_or_path: ModelProto | onnx_ir.Model | bytes | str | os.PathLike[str],
    dims: Mapping[str, int | str] | None = None,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    *,
    assume: Sequence[str] | None = None,
    values: Mapping[str, object] | None = None,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> Analysis:
    """Infers a model with all of its facts, and leaves it as it is.

    `input_shapes` replaces the declared shapes of inputs, and `dims` then fixes or renames input dims.
    `assume` has conditions on the input dims, and `values` the elements of small inputs.
    `trust_declared` and `trust_defaults` are as for `infer_shapes`.
    """
    settings = Settings(
        dims=dims,
        input_shapes=input_shapes,
        assume=assume,
        values=values,
        trust_declared=trust_declared,
        trust_defaults=trust_defaults,
    )
    if isinstance(model_or_path, str | os.PathLike):
        return analyze_path(os.fspath(model_or_path), settings)
    if isinstance(model_or_path, bytes):
        return Analysis(core.analyze_bytes(model_or_path, settings))
    if sys.modules.get("onnx_ir"):  # otherwise nobody has one of its models
        import onnx_ir

        if isinstance(model_or_path, onnx_ir.Model):
            from ._ir_encoding import Encoded

            encoded = Encoded(model_or_path)
            return Analysis(core.analyze_bytes(encoded.content, encoded.locating(settings)))
    from onnx import ModelProto

    if not isinstance(model_or_path, ModelProto):
        kind = type(model_or_path).__name__
        raise TypeError(f"analyze takes a ModelProto, an onnx_ir.Model, bytes or a path, not {kind}")
    return analyze_model(model_or_path, settings)
