"""Symbolic shape inference for ONNX; the interface is in `onnx_light.onnx_optim`."""


def _installed(*parts: str) -> str:
    """A path among what the build installed, which in an editable install is not beside this file."""
    from pathlib import Path

    from .onnx_optim import _core

    return str(Path(_core.__file__).parents[1].joinpath(*parts))


def get_include() -> str:
    """The folder to add to a C++ compiler's include path."""
    return _installed("include")


def get_cmake_dir() -> str:
    """The value of `onnx_light_DIR` with which CMake's `find_package(onnx_light)` succeeds."""
    return _installed("lib", "cmake", "onnx_light")
