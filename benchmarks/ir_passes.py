"""`InferShapesPass` beside onnx-shape-inference on the same onnx_ir.Model, conversions included.

`python -m benchmarks.ir_passes FILE...` times these files instead of the benchmark's models.
"""

import gc
import logging
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import onnx
import onnx_ir as ir
from onnx_light.onnx_optim.ir_passes import InferShapesPass
from onnx_shape_inference import infer_symbolic_shapes

from . import models
from .timing import RATIO_TITLES, print_header, print_ratio, print_row

_TURNS = 5
_BUDGET = 1.0


def _best_time(work: Callable[[ir.Model], object], message: onnx.ModelProto) -> float:
    """Both tools annotate in place, so each turn gets a new model, which is made off the clock."""
    best, spent = math.inf, 0.0
    for turn in range(_TURNS):
        model = ir.from_proto(message)
        gc.collect()
        start = time.process_time()
        work(model)
        seconds = time.process_time() - start
        best, spent = min(best, seconds), spent + seconds
        if turn and spent > _BUDGET:
            break
    return best


def main(paths: Iterable[Path] = ()) -> None:
    logging.getLogger("onnx_shape_inference").setLevel(logging.ERROR)
    print_header(*RATIO_TITLES)
    ratios = []
    for path in paths or map(models.model_path, models.MAKERS):
        message = onnx.load(path, load_external_data=False)
        try:
            peer = _best_time(infer_symbolic_shapes, message)
        except Exception as error:
            failed = "onnx-ir cannot load it" if isinstance(error, ir.serde.SerdeError) else "the peer fails"
            print_row(path.stem, "", "", "", failed)
            continue
        ours = _best_time(InferShapesPass(), message)
        ratios.append(peer / ours)
        print_ratio(path.stem, ours, peer, f"{len(message.graph.node)} nodes")
    if ratios:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
