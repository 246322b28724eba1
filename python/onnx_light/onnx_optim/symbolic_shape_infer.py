"""Stands in for onnxruntime's script of the same name, and for its transformers helper."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TypeProto, ValueInfoProto, helper
from onnx.shape_inference import InferenceError

from . import _messages, _weights
from ._analysis import Analysis, GraphAnalysis, Shape, analyze_model
from ._core import Settings
from ._core import shape_inference as core
from .command import add_trust_flags, output_path
from .command.terminal import end_as_interrupted, printable

if TYPE_CHECKING:
    from ._rules import RuleContext

__all__ = [
    "IncompleteInference",
    "SymbolicShapeInference",
    "SymbolicShapeInferenceHelper",
    "get_attribute",
    "get_opset",
    "get_shape_from_type_proto",
    "get_shape_from_value_info",
]

logger = logging.getLogger(__name__)

_INT_MAX = 2**31 - 1
_CAUSES_SHOWN = 5


class IncompleteInference(InferenceError):
    """Some value is left without a type, or some node cannot run."""


def get_attribute(node: NodeProto, attr_name: str, default_value: Any = None) -> Any:
    values = (helper.get_attribute_value(given) for given in node.attribute if given.name == attr_name)
    return next(values, default_value)


def get_opset(mp: ModelProto, domain: str | list[str] | None = None) -> int | None:
    """The first version that the model imports of this domain or these; by default of ONNX's own."""
    wanted = [domain] if domain and isinstance(domain, str) else domain or ["", "onnx", "ai.onnx"]
    return next((opset.version for opset in mp.opset_import if opset.domain in wanted), None)


def get_shape_from_type_proto(type_proto: TypeProto) -> list[int | str | None] | None:
    """A tensor's dims, with None for an unnamed one. None without a rank, and for any other type."""
    tensor = type_proto.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [getattr(dim, kind) if (kind := dim.WhichOneof("value")) else None for dim in tensor.shape.dim]


def get_shape_from_value_info(vi: ValueInfoProto) -> list[int | str | None] | None:
    """The dims of a tensor, or those that the tensors of a sequence share."""
    is_sequence = vi.type.HasField("sequence_type")
    return get_shape_from_type_proto(vi.type.sequence_type.elem_type if is_sequence else vi.type)


def _guess_rank(declared: set[str], op: RuleContext) -> None:
    dtype, shape, _ = op.inputs[0] if op.inputs else (0, None, None)
    for index, name in enumerate(op.node.output):
        if shape is not None and name not in declared:
            op.set_output(index, dtype, [None] * len(shape))


def _settings(
    model: ModelProto, auto_merge: bool, guess_output_rank: bool, declared: bool | None, defaults: bool | None
) -> Settings:
    settings = Settings(merge_broadcasts=bool(auto_merge), trust_declared=declared, trust_defaults=defaults)
    if guess_output_rank:
        values = *model.graph.value_info, *model.graph.output
        shaped = {value.name for value in values if value.type.tensor_type.HasField("shape")}
        return settings.replace(fallback_rule=partial(_guess_rank, shaped))
    return settings


def _obstacles(analysis: Analysis) -> list[str]:
    """Why inference is incomplete. A size or a rank that only a run can tell is no such reason."""
    outer = set(analysis.names)  # a branch that cannot run may never be taken
    untyped = {value.name for value in analysis.values if "?" in value.type}
    return [
        str(cause)
        for cause in analysis.causes
        if (outer if cause.kind == "bad_node" else untyped).intersection(cause.values)
    ]


class SymbolicShapeInference:
    def __init__(
        self, int_max: int, auto_merge: bool, guess_output_rank: bool, verbose: int, prefix: str = ""
    ) -> None:
        """As in onnxruntime, `infer_shapes` is static and goes by its own arguments."""
        self.int_max_ = int_max
        self.auto_merge_ = auto_merge
        self.guess_output_rank_ = guess_output_rank
        self.verbose_ = verbose
        self.prefix_ = prefix

    @staticmethod
    def infer_shapes(
        in_mp: ModelProto,
        int_max: int = _INT_MAX,
        auto_merge: bool = False,
        guess_output_rank: bool = False,
        verbose: int = 0,
        *,
        trust_declared: bool | None = None,
        trust_defaults: bool | None = None,
    ) -> ModelProto:
        """Returns a sorted and annotated copy, or raises IncompleteInference.

        `auto_merge` takes two symbolic dims that meet in a broadcast to be equal. `guess_output_rank`
        gives the outputs of an unknown operator the type and rank of its first input. `verbose` logs
        why dims are open, and from 3 on every value. `int_max` is not needed, as slices are exact.
        The keywords are those of `shape_inference.infer_shapes`.
        """
        settings = _settings(in_mp, auto_merge, guess_output_rank, trust_declared, trust_defaults)
        analysis = analyze_model(in_mp, settings)
        if obstacles := _obstacles(analysis):
            raise IncompleteInference(
                "Incomplete symbolic shape inference: " + "; ".join(obstacles[:_CAUSES_SHOWN])
            )
        for cause in analysis.causes if verbose else ():
            logger.warning("%s", cause)
        for value in analysis.values if verbose >= 3 else ():
            logger.info("%s: %s", value.name, value.text)

        model = ModelProto()
        model.CopyFrom(in_mp)
        _messages.apply(core.changes_of(analysis._native), model)
        graph = model.graph
        _messages.reorder(graph.node, core.sorted_places(analysis._native))
        # Callers look for the outputs in value_info too.
        listed = {value.name for value in (*graph.value_info, *graph.input)}
        graph.value_info.extend(value for value in graph.output if value.name not in listed)
        return model


def _defined_names(graph: GraphProto) -> Iterator[str]:
    yield from (value.name for value in graph.input)
    yield from (tensor.name for tensor in graph.initializer)
    yield from (name for node in graph.node for name in node.output if name)


def _common_info(name: str, rows: Sequence[tuple[int | None, Shape | None]]) -> ValueInfoProto:
    """What holds of all the values that have this name. Where their dims differ, it has one of its own."""
    dtype, *other_dtypes = {dtype for dtype, _ in rows} or {None}
    if dtype is None or other_dtypes:
        return ValueInfoProto(name=name)
    shapes = [shape for _, shape in rows if shape is not None]
    if len(shapes) < len(rows) or len(set(map(len, shapes))) > 1:
        return helper.make_tensor_value_info(name, dtype, None)
    axes = enumerate(zip(*shapes, strict=True))
    return helper.make_tensor_value_info(
        name, dtype, [dims[0] if len(set(dims)) == 1 else f"{name}[{axis}]" for axis, dims in axes]
    )


class _ValueInfos(Mapping[str, ValueInfoProto]):
    """The values of the main graph and its subgraphs. Each message is made when it is asked for; few are."""

    def __init__(self, model: ModelProto, analysis: Analysis) -> None:
        self._owners: dict[str, list[GraphAnalysis]] = {name: [analysis] for name in analysis.names}
        # The analysis also has the calls of functions, whose names mean nothing outside them.
        subgraphs = _messages.nested_graphs(model.graph.node) if analysis.graphs else ()
        inner = {name: self._owners.setdefault(name, []) for g in subgraphs for name in _defined_names(g)}
        for graph in analysis.graphs if inner else ():
            for name in inner.keys() & graph.names:
                inner[name].append(graph)

    def __getitem__(self, name: str) -> ValueInfoProto:
        return _common_info(name, [(graph.dtype(name), graph.shape(name)) for graph in self._owners[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._owners)

    def __len__(self) -> int:
        return len(self._owners)


class SymbolicShapeInferenceHelper(SymbolicShapeInference):
    """Shapes for an optimizer, which compares them as strings, so they use all of the model's facts."""

    def __init__(
        self,
        model: ModelProto,
        verbose: int = 0,
        int_max: int = _INT_MAX,
        auto_merge: bool = True,
        guess_output_rank: bool = False,
        *,
        trust_declared: bool | None = None,
        trust_defaults: bool | None = None,
    ) -> None:
        super().__init__(int_max, auto_merge, guess_output_rank, verbose)
        self.model_ = model
        self.known_vi_: Mapping[str, ValueInfoProto] = {}
        self.all_shapes_inferred_ = False
        self.dynamic_axis_mapping_: dict[str, int] | None = None
        self._settings = _settings(model, auto_merge, guess_output_rank, trust_declared, trust_defaults)

    def infer(self, dynamic_axis_mapping: Mapping[str, int], max_runs: int = 200) -> bool:
        """Infers with these input dims fixed, and returns whether that was complete.

        The optimizer probes every model with the same sizes. If this one cannot run at them, its dims
        stay symbolic, and the sizes only replace their names in `get_edge_shape`.
        """
        if dynamic_axis_mapping != self.dynamic_axis_mapping_:
            inputs = self.model_.graph.input
            names = {dim.dim_param for value in inputs for dim in value.type.tensor_type.shape.dim}
            dims = {name: size for name, size in dynamic_axis_mapping.items() if name in names}
            analysis = analyze_model(self.model_, self._settings.replace(dims=dims))
            if dims and _obstacles(analysis):
                analysis = analyze_model(self.model_, self._settings)
            self.known_vi_ = _ValueInfos(self.model_, analysis)
            self.all_shapes_inferred_ = not _obstacles(analysis)
            self.dynamic_axis_mapping_ = dict(dynamic_axis_mapping)
        return self.all_shapes_inferred_

    def get_edge_shape(self, edge: str) -> list[int | str | None] | None:
        """None for an unknown name or rank. Each open dim has a name of its own."""
        shape = get_shape_from_value_info(self.known_vi_.get(edge, ValueInfoProto()))
        sizes = self.dynamic_axis_mapping_ or {}
        return shape and [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape]

    def compare_shape(self, edge: str, edge_other: str) -> bool:
        shapes = self.get_edge_shape(edge), self.get_edge_shape(edge_other)
        if None in shapes:
            raise IncompleteInference(f"'{edge}' and '{edge_other}' do not both have a known shape")
        return shapes[0] == shapes[1]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m {__package__}.symbolic_shape_infer", description=__doc__
    )
    add = parser.add_argument
    flag = partial(parser.add_argument, action="store_true")
    add("--input", required=True, help="the model")
    add("--output", type=output_path, help="where to write the annotated model")
    flag("--auto_merge", help="take symbolic dims that meet in a broadcast to be equal")
    add("--int_max", type=int, default=_INT_MAX, help="accepted, and not needed")
    flag("--guess_output_rank", help="give unknown operators the type and rank of their first input")
    add("--verbose", type=int, default=0, help="1 says why dims are open, 3 also lists every value")
    flag("--save_as_external_data", help="store the weights outside the model")
    flag("--all_tensors_to_one_file", help="store them in one file")
    add("--external_data_location", help="the name of that file")
    add("--external_data_size_threshold", type=int, default=1024, help="smaller tensors stay in the model")
    add_trust_flags(parser)
    return parser


def main(argv: Sequence[str] | None = None, **defaults: bool | None) -> None:
    given = _parser().parse_args(argv, argparse.Namespace(**defaults))
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    try:
        model = SymbolicShapeInference.infer_shapes(
            _weights.load(given.input),
            given.int_max,
            given.auto_merge,
            given.guess_output_rank,
            given.verbose,
            trust_declared=given.trust_declared,
            trust_defaults=given.trust_defaults,
        )
        if given.output and given.save_as_external_data:
            _weights.save_with_external_data(
                model,
                given.input,
                given.output,
                one_file=given.all_tensors_to_one_file,
                location=given.external_data_location,
                threshold=given.external_data_size_threshold,
            )
        elif given.output:
            _weights.save(model, given.input, given.output)
    except KeyboardInterrupt:
        end_as_interrupted()
    except (OSError, ValueError, InferenceError, onnx.checker.ValidationError) as error:
        sys.exit(printable(f"{given.input}: {error}"))


if __name__ == "__main__":
    main()
