"""Removes the size arithmetic, the branches and the other nodes that a model provably does not need."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence

from onnx import ModelProto

from . import _messages
from ._core import Settings
from ._core import simplify as _core
from ._simplifying import evaluate, simplify_file

__all__ = ["NotSimplifiedWarning", "simplify", "simplify_path"]


class NotSimplifiedWarning(UserWarning):
    """No rewrite of this model is known to be safe, so it was only annotated."""


def _warn_of(obstacle: str) -> None:
    if obstacle:
        warnings.warn(f"the model is only annotated: {obstacle}", NotSimplifiedWarning, stacklevel=3)


def simplify(
    model: ModelProto | bytes,
    dims: Mapping[str, int | str] | None = None,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    *,
    assume: Sequence[str] | None = None,
    values: Mapping[str, object] | None = None,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> ModelProto:
    """Returns a new, annotated model that gives the same outputs in every run in which this one succeeds.

    The keywords are those of `analyze`. `dims` and `input_shapes` change the result's inputs. With `assume`
    or `values`, the result is right only where they hold.
    """
    if not isinstance(model, ModelProto | bytes):
        raise TypeError(
            f"simplify takes a ModelProto or bytes, not {type(model).__name__}; see simplify_path"
        )
    settings = Settings(
        dims=dims,
        input_shapes=input_shapes,
        assume=assume,
        values=values,
        trust_declared=trust_declared,
        trust_defaults=trust_defaults,
    )
    content = model if isinstance(model, bytes) else model.SerializeToString()
    content, obstacle = _core.simplify_bytes(content, settings, evaluate)
    _warn_of(obstacle)
    return _messages.parse(content)


def simplify_path(
    model_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str],
    dims: Mapping[str, int | str] | None = None,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    *,
    assume: Sequence[str] | None = None,
    values: Mapping[str, object] | None = None,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> None:
    """Like `simplify`, from file to file, without reading the weights. Raises as `infer_shapes_path` does."""
    settings = Settings(
        dims=dims,
        input_shapes=input_shapes,
        assume=assume,
        values=values,
        trust_declared=trust_declared,
        trust_defaults=trust_defaults,
    )
    _warn_of(simplify_file(os.fspath(model_path), os.fspath(output_path), settings)[2])
