"""Each job from Python, from C++ and as a command, on a tiny, a usual, a hard and a large model."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnx_light.onnx_optim.shape_inference import Analysis, analyze, infer_shapes
from onnx_light.onnx_optim.simplify import simplify

from .cpp import build_timer
from .models import load, model_path
from .timing import best_time, duration, print_header, print_row

MODELS = ("sklearn_logistic", "bert_script", "swin", "llama32_script")


def _after_analyzing(question: Callable[[Analysis], object]) -> Callable[[onnx.ModelProto], object]:
    return lambda model: question(analyze(model))


# embedded/time_job.cc has the same.
JOBS: dict[str, Callable[[onnx.ModelProto], object]] = {
    "infer_shapes": infer_shapes,
    "analyze": analyze,
    "legal_sizes": _after_analyzing(lambda analysis: [*map(analysis.legal_sizes, analysis.input_dims)]),
    "nearest": _after_analyzing(lambda analysis: analysis.nearest(dict.fromkeys(analysis.input_dims, 77))),
    "cost": _after_analyzing(Analysis.cost),
    "simplify": simplify,
}


def _print_process(title: str, command: Callable[[str], list[str]]) -> None:
    runs = (
        partial(subprocess.run, command(str(model_path(name))), check=True, capture_output=True)
        for name in MODELS
    )
    print_row(title, *(duration(best_time(run, clock=time.perf_counter)) for run in runs))


def main() -> None:
    models = [load(name) for name in MODELS]
    print_header(
        "job", *(f"{name}, {len(m.graph.node)} nodes" for name, m in zip(MODELS, models, strict=True))
    )
    peer = partial(onnx.shape_inference.infer_shapes, data_prop=True)
    print_row("onnx's `infer_shapes`", *(duration(best_time(partial(peer, model))) for model in models))
    with tempfile.TemporaryDirectory() as folder:
        in_cpp, target = build_timer(Path(folder)), f"{folder}/out.onnx"
        for job, work in JOBS.items():
            cells = (
                f"{duration(best_time(partial(work, model)))} / {duration(in_cpp(job, model_path(name)))}"
                for name, model in zip(MODELS, models, strict=True)
            )
            print_row(f"`{job}`, Python / C++", *cells)
        script = "import sys, onnx; onnx.shape_inference.infer_shapes_path(*sys.argv[1:])"
        _print_process("`python -c` with onnx", lambda path: [sys.executable, "-c", script, path, target])
        for name in ("infer", "summary", "show", "explain", "cost", "simplify", "check"):
            start, output = (
                [sys.executable, "-m", "onnx_light", name],
                ["-o", target] * (name in ("infer", "simplify")),
            )
            _print_process(
                f"`onnx-light {name}`", lambda path, start=start, output=output: [*start, path, *output]
            )
