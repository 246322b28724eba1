"""Single nodes, threads and `evaluate`."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import onnx
from onnx import helper
from onnx import shape_inference as peer
from onnx_light.onnx_optim import shape_inference as ours

from . import models
from .timing import RATIO_TITLES, best_time, print_header, print_ratio

DECODERS = ("llama32_script", "llama32_dynamo")
REPEATS = 20

_wall_time = partial(best_time, budget=1.5, clock=time.perf_counter)


def _single_node() -> None:
    shapes: dict[str, list[int | str]] = {"a": ["batch", "seq", 64], "b": [64, 32]}
    types = {name: helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, s) for name, s in shapes.items()}
    arguments = onnx.defs.get_schema("MatMul"), helper.make_node("MatMul", ["a", "b"], ["c"]), types
    mine, theirs = (
        best_time(partial(f, *arguments)) for f in (ours.infer_node_outputs, peer.infer_node_outputs)
    )
    print_ratio("`infer_node_outputs`, MatMul", mine, theirs, "peer: onnx")


def _two_threads(folder: Path) -> None:
    source = models.model_path(DECODERS[0])
    serialized = source.read_bytes()

    def from_bytes(_: int) -> None:
        for _ in range(REPEATS):
            ours.infer_shapes(serialized)

    def from_paths(thread: int) -> None:
        for _ in range(REPEATS):
            ours.infer_shapes_path(str(source), str(folder / f"{thread}.onnx"))

    def twice(work: Callable[[int], None], threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(2)))

    for title, work in (("bytes", from_bytes), ("paths", from_paths)):
        two, one = (_wall_time(partial(twice, work, threads)) for threads in (2, 1))
        print_ratio(f"two threads, from {title}", two, one, "peer: one thread")


def _analysis(name: str) -> None:
    model = models.load(name)
    in_onnx = best_time(partial(peer.infer_shapes, model))
    analysis = ours.analyze(model)
    sizes = {symbol: models.SIZES[0][symbol] for symbol in ("batch", "seq", "past", "total")}
    note = "peer: onnx's `infer_shapes`"
    print_ratio(f"`evaluate`, {name}", best_time(partial(analysis.evaluate, sizes)), in_onnx, note)


def main() -> None:
    print_header(*RATIO_TITLES)
    with tempfile.TemporaryDirectory() as folder:
        _two_threads(Path(folder))
    _single_node()
    for name in DECODERS:
        _analysis(name)
