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
            input_shapes=input_shapes,
            assume=assume,
            values=values,
            trust_declared=trust_declared,
            trust_defaults=trust_defaults,
        )

    def call(self, model: ir.Model) -> ir.passes.PassResult:
        result, modified, obstacle = _ir_simplifying.simplify(model, self._settings())
        _warn_of(obstacle)
        return ir.passes.PassResult(result, modified)
