"""Models that are mostly weights, beside onnx."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx import shape_inference as peer
from onnx_light.onnx_optim import shape_inference as ours

from . import models
from .memory import extra_megabytes
from .timing import RATIO_TITLES, best_time, print_header, print_ratio

WIDTH = 512  # a layer has a megabyte of weights


def dense_network(megabytes: int, in_constant_nodes: bool) -> onnx.ModelProto:
    x = helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, ["batch", WIDTH])
    model = helper.make_model(
        helper.make_graph([], "dense", [x], [onnx.ValueInfoProto(name=f"x{megabytes}")])
    )
    for layer in range(megabytes):
        weight = numpy_helper.from_array(np.full((WIDTH, WIDTH), layer, np.float32), f"w{layer}")
        if in_constant_nodes:
            model.graph.node.append(helper.make_node("Constant", [], [weight.name], value=weight))
        else:
            model.graph.initializer.append(weight)
        model.graph.node.add(op_type="MatMul", input=[f"x{layer}", weight.name], output=[f"y{layer}"])
        model.graph.node.add(op_type="Relu", input=[f"y{layer}"], output=[f"x{layer + 1}"])
    return model


def _compare(title: str, model: onnx.ModelProto, folder: Path) -> None:
    source, target = str(folder / "in.onnx"), str(folder / "out.onnx")
    onnx.save(model, source)
    in_onnx = best_time(partial(peer.infer_shapes, model))
    print_ratio(f"`infer_shapes`, {title}", best_time(partial(ours.infer_shapes, model)), in_onnx)

    def in_place() -> None:
        del model.graph.value_info[:]
        ours.infer_shapes_model(model)

    memory = f"{extra_megabytes(ours.infer_shapes_model, source, load=True):.0f} MB extra"
    print_ratio(f"`infer_shapes_model`, {title}", best_time(in_place), in_onnx, memory)

    functions = ours.infer_shapes_path, peer.infer_shapes_path
    mine, theirs = (best_time(partial(f, source, target), clock=time.perf_counter) for f in functions)
    memory = "{:.0f} MB extra, onnx {:.0f}".format(*(extra_megabytes(f, source, target) for f in functions))
    print_ratio(f"`infer_shapes_path`, {title}", mine, theirs, memory)


def main() -> None:
    print_header(*RATIO_TITLES)
    with tempfile.TemporaryDirectory() as folder:
        _compare("all-MiniLM-L6-v2 (90 MB)", models.load("minilm"), Path(folder))
        for place, in_nodes in (("initializers", False), ("Constant nodes", True)):
            for megabytes in (90, 300):
                _compare(f"{megabytes} MB in {place}", dense_network(megabytes, in_nodes), Path(folder))
