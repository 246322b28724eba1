"""Bytes-to-bytes inference from a C++ program, beside onnx's C++ core called on the same bytes.

`python -m benchmarks.cpp MODEL...` times other files. onnx_light must be installed.
"""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
import onnx_light
from onnx.onnx_cpp2py_export import shape_inference as onnx_core

from .interfaces import DECODERS
from .models import model_path
from .timing import RATIO_TITLES, best_time, print_header, print_ratio


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_timer(folder: Path) -> Callable[[str, Path], float]:
    """Returns what gives the seconds that a job takes on a model in C++."""
    package = f"-Donnx_light_DIR={onnx_light.get_cmake_dir()}"
    _run(
        "cmake",
        "-S",
        Path(__file__).with_name("embedded"),
        "-B",
        folder,
        package,
        "-DCMAKE_BUILD_TYPE=Release",
    )
    _run("cmake", "--build", folder)
    return lambda job, path: float(_run(folder / "time_job", job, path))


def main(paths: Sequence[Path] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        in_cpp = build_timer(Path(folder))
        print_header(*RATIO_TITLES)
        for path in paths or map(model_path, DECODERS):
            model = path.read_bytes()
            nodes = len(onnx.load_from_string(model).graph.node)
            ours = in_cpp("infer_shapes", path)
            # The last argument turns on data propagation, which onnx-light always does.
            peer = best_time(functools.partial(onnx_core.infer_shapes, model, False, False, True))
            print_ratio(path.stem, ours, peer, f"{ours / nodes * 1e6:.2f} µs a node, {nodes} nodes")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
