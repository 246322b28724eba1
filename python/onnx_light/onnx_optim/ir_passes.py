"""Shape inference and simplification as passes of onnx-ir, which must be installed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

try:
    import onnx_ir as ir
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{__name__} needs onnx-ir: pip install onnx-ir", name=error.name) from error

from . import _ir_simplifying, _ir_types
from ._core import Settings
from .simplify import _warn_of

__all__ = ["InferShapesPass", "SimplifyPass"]


_Shapes = dict[str, list[int | str | None]]


def _input_shapes(model: ir.Model) -> _Shapes:
    return {
        value.name: [
            dim.value if isinstance(dim, ir.SymbolicDim) else dim if dim >= 0 else None for dim in value.shape
        ]
        for value in model.graph.inputs
        if value.name and value.shape is not None
    }


class InferShapesPass(ir.passes.InPlacePass):
    """Gives the model's values their types and shapes. The options are those of `infer_shapes`."""

    def __init__(
        self,
        check_type: bool = False,
        strict_mode: bool = False,
        data_prop: bool = False,
        *,
        trust_declared: bool | None = None,
        trust_defaults: bool | None = None,
    ) -> None:
        # Settings hold the rules that are registered when they are made.
        self._settings = partial(
            Settings,
            check_type=check_type,
            strict=strict_mode,
            trust_declared=trust_declared,
            trust_defaults=trust_defaults,
        )

    def call(self, model: ir.Model) -> ir.passes.PassResult:
        return ir.passes.PassResult(model, _ir_types.annotate(model, self._settings()))


class SimplifyPass(ir.passes.FunctionalPass):
    """Returns a new, annotated model that shares this one's tensors. The options are those of `simplify`."""

    def __init__(
        self,
        dims: Mapping[str, int | str] | None = None,
        input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
        *,
        assume: Sequence[str] | None = None,
        values: Mapping[str, object] | None = None,
        trust_declared: bool | None = None,
        trust_defaults: bool | None = None,
    ) -> None:
        self._settings = partial(
            Settings,
            dims=dims,
            assume=assume,
            values=values,
            trust_declared=trust_declared,
            trust_defaults=trust_defaults,
        )
        self._input_shapes = input_shapes or {}
        # A pass manager hands the result back, which lacks the dims that the options name. So these are
        # the inputs of the last result, and the shapes from which they were made.
        self._last: tuple[_Shapes, _Shapes] = {}, {}

    def call(self, model: ir.Model) -> ir.passes.PassResult:
        given, (made, sources) = _input_shapes(model), self._last
        sources = sources if given == made else given
        restored = {name: dims for name, dims in sources.items() if dims != given.get(name, dims)}
        settings = self._settings(input_shapes={**restored, **self._input_shapes})
        result, modified, obstacle = _ir_simplifying.simplify(model, settings)
        self._last = _input_shapes(result), sources
        _warn_of(obstacle)
        return ir.passes.PassResult(result, modified)
