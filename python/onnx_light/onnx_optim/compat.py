"""Puts this engine under tools that were written for onnx's and onnxruntime's shape inference."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

import onnx.shape_inference
from onnx import ModelProto, TensorShapeProto, TypeProto

from . import _programs, shape_inference, symbolic_shape_infer

__all__ = ["patch", "run"]

_Result = TypeVar("_Result")
_Trust = dict[str, bool | None]

# onnxruntime loads each a second time, under its bare name, by extending sys.path.
_SYMBOLIC_MODULES = "onnxruntime.tools.symbolic_shape_infer", "symbolic_shape_infer"
_HELPER_MODULES = "onnxruntime.transformers.shape_infer_helper", "shape_infer_helper"


def _dims(value: TypeProto) -> Sequence[TensorShapeProto.Dimension]:
    kind = value.WhichOneof("value")
    return (
        _dims(getattr(value, kind).elem_type)
        if kind in ("sequence_type", "optional_type")
        else value.tensor_type.shape.dim
    )


def _trusting(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Gives the function the keywords of the innermost block that is open at each call."""

    def call(*args: Any, **kwargs: Any) -> _Result:
        return function(*args, **_patch.trust() | kwargs)

    return call


def _infer_shapes(*args: Any, **kwargs: Any) -> ModelProto:
    result = shape_inference.infer_shapes(*args, **kwargs)
    graph = result.graph
    if len(graph.node) == 1:
        # Tools that infer node by node drop `unk__0`, as it means another size in their next call.
        # They would keep `2*unk__0`, and then take two different sizes for one.
        given = {dim.dim_param for value in graph.input for dim in _dims(value.type)}
        for value in (*graph.output, *graph.value_info):
            for dim in _dims(value.type):
                if (
                    "unk__" in dim.dim_param
                    and not dim.dim_param.isidentifier()
                    and dim.dim_param not in given
                ):
                    dim.ClearField("dim_param")
    return result


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "infer_shapes": _trusting(_infer_shapes),
    "infer_shapes_path": _trusting(shape_inference.infer_shapes_path),
    "infer_node_outputs": shape_inference.infer_node_outputs,
    "infer_function_output_types": shape_inference.infer_function_output_types,
}


def _rebind(pairs: Sequence[tuple[object, object]]) -> None:
    """In all modules but this package's, makes each name for the first of a pair stand for the second."""
    by_id = {id(old): new for old, new in pairs}
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType) or name.startswith("onnx_light."):
            continue
        # Asking a lazy module for anything would load it.
        namespace = object.__getattribute__(module, "__dict__")
        if not by_id.keys().isdisjoint(map(id, list(namespace.values()))):
            namespace.update(
                {key: by_id[id(old)] for key, old in list(namespace.items()) if id(old) in by_id}
            )


class _WatchedLoader:
    def __init__(self, loader: Any, on_load: Callable[[ModuleType], None]) -> None:
        self._loader = loader
        self._on_load = on_load

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._on_load(module)


class _Patch:
    """What is in force while any block is open. As an import finder, it sees onnxruntime's modules load."""

    def __init__(self) -> None:
        self.blocks: dict[object, _Trust] = {}  # in the order of opening; threads close them in any
        self._undo = ExitStack()
        self._pairs: list[tuple[object, object]] = []
        self._originals: dict[str, Callable[..., Any]] = {}

    def trust(self) -> _Trust:
        return [{}, *self.blocks.values()][-1]

    def _stand_in(self, theirs: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
        """A function that is only ever bound by patching, and that is harmless where a reference survives."""

        @functools.wraps(theirs)
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            return (ours if self.blocks else theirs)(*args, **kwargs)

        return stand_in

    def _set(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, value)

    def _replace(self, pairs: Sequence[tuple[object, object]]) -> None:
        self._pairs.extend(pairs)
        _rebind(pairs)

    def _adapt(self, module: ModuleType) -> None:
        if not self.blocks:
            return
        infer_shapes = staticmethod(_trusting(symbolic_shape_infer.SymbolicShapeInference.infer_shapes))
        if module.__name__ in _HELPER_MODULES:
            ours = symbolic_shape_infer.SymbolicShapeInferenceHelper
            if theirs := vars(module).get(ours.__name__):
                members = {"__init__": _trusting(ours.__init__), "infer_shapes": infer_shapes}
                self._replace([(theirs, type(ours.__name__, (ours,), members))])
        elif (engine := vars(module).get("SymbolicShapeInference")) and "infer_shapes" in vars(engine):
            # The class stays, since others derive from it. Its own steps cannot read formulas.
            self._set(engine, "infer_shapes", infer_shapes)
            if vars(module).get("shape_inference") is onnx.shape_inference:
                self._set(module, "shape_inference", SimpleNamespace(**self._originals))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _SYMBOLIC_MODULES + _HELPER_MODULES:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _WatchedLoader(spec.loader, self._adapt)  # type: ignore[assignment]
        return spec

    def start(self) -> None:
        self._originals = {name: getattr(onnx.shape_inference, name) for name in _FUNCTIONS}
        self._replace(
            [(theirs, self._stand_in(theirs, _FUNCTIONS[name])) for name, theirs in self._originals.items()]
        )
        for name in _SYMBOLIC_MODULES + _HELPER_MODULES:
            if module := sys.modules.get(name):
                self._adapt(module)
        sys.meta_path.insert(0, self)
        self._undo.callback(sys.meta_path.remove, self)

    def stop(self) -> None:
        _rebind([(new, old) for old, new in self._pairs])
        self._pairs.clear()
        self._undo.close()


_patch = _Patch()
_lock = threading.Lock()


@contextmanager
def patch(*, trust_declared: bool | None = None, trust_defaults: bool | None = None) -> Iterator[None]:
    """Inside the block, onnx's and onnxruntime's shape inference are this package's, in all threads.

    The keywords are those of `infer_shapes`. Among nested blocks, the innermost open one decides.
    """
    block = object()
    try:
        with _lock:
            _patch.blocks[block] = {"trust_declared": trust_declared, "trust_defaults": trust_defaults}
            if len(_patch.blocks) == 1:
                _patch.start()
        yield
    finally:
        with _lock:
            del _patch.blocks[block]
            if not _patch.blocks:
                _patch.stop()


def run(argv: list[str], *, trust_declared: bool | None = None, trust_defaults: bool | None = None) -> None:
    """Runs `-m MODULE ARGS` or `SCRIPT ARGS` under `patch()`. The script may be a command on the PATH."""
    is_module = argv[0] == "-m"
    sys.argv = argv[1:] if is_module else argv[:]
    tool = sys.argv[0]
    with patch(trust_declared=trust_declared, trust_defaults=trust_defaults):
        if is_module and tool == _SYMBOLIC_MODULES[0]:  # as __main__, it would define its class anew
            _trusting(symbolic_shape_infer.main)(sys.argv[1:])
        elif is_module:
            _programs.run_module(tool)
        else:
            _programs.run_script(tool)
