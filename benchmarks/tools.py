"""Unchanged tools on all-MiniLM-L6-v2, with and without `patch()`, and inference of lone nodes."""

import contextlib
import logging
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from drop_in import minilm_jobs as jobs
from onnx import helper, numpy_helper
from onnx_light.onnx_optim import shape_inference as ours
from onnx_light.onnx_optim.compat import patch

from .timing import RATIO_TITLES, best_time, duration, print_header, print_ratio, print_row

# Each with its source, and the operator that its result must have.
JOBS = [
    ("transformers optimizer", jobs.optimize, "original", "SkipLayerNormalization"),
    ("`quant_pre_process`", jobs.pre_process, "original", "MatMul"),
    ("`quantize_dynamic`", jobs.quantize_dynamic, "original", "MatMulInteger"),
    ("`quantize_dynamic`", jobs.quantize_dynamic, "optimized", "MatMulInteger"),
    ("`quantize_static`", jobs.quantize_static, "original", "QuantizeLinear"),
    ("`quantize_static`", jobs.quantize_static, "optimized", "QuantizeLinear"),
    ("`extract_model`", jobs.extract, "original", "MatMul"),
    ("`extract_model`", jobs.extract, "optimized", "MatMul"),
    ("float16 conversion", jobs.to_float16, "original", "Cast"),
    ("float16 conversion", jobs.to_float16, "optimized", "Cast"),
]


def _outcome(job: partial[None], needed: str) -> str:
    try:
        seconds = best_time(job)
    except Exception as error:
        return f"fails with {type(error).__name__}"
    done = any(node.op_type == needed for node in onnx.load("result.onnx").graph.node)
    return duration(seconds) + ("" if done else f", but adds no {needed}")


def _jobs() -> None:
    print_header("job", "model", "with onnx-light", "without")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as undo:
        # A tool that fails leaves files in the working directory.
        undo.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        undo.callback(logging.disable, logging.NOTSET)
        logging.disable(logging.WARNING)
        shutil.copy(jobs.download(), "original.onnx")
        jobs.optimize("original.onnx", "optimized.onnx")
        for title, function, source, needed in JOBS:
            job = partial(function, f"{source}.onnx", "result.onnx")
            with patch():
                patched = _outcome(job, needed)
            print_row(title, source, patched, _outcome(job, needed))


def _lone_nodes() -> None:
    types = {
        "x": helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, ["N", 8, 32, 32]),
        "w": helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [16, 8, 3, 3]),
        "s": helper.make_tensor_type_proto(onnx.TensorProto.INT64, [2]),
    }
    data = {"s": numpy_helper.from_array(np.array([0, -1]))}
    print_header(*RATIO_TITLES)
    for text in "y = Relu(x)", "y = Add(x, x)", "y = Conv<pads = [1, 1, 1, 1]>(x, w)", "y = Reshape(x, s)":
        node = onnx.parser.parse_node(text)
        arguments = onnx.defs.get_schema(node.op_type), node, {name: types[name] for name in node.input}, data
        mine, theirs = (
            best_time(lambda f=module.infer_node_outputs, a=arguments: [f(*a) for _ in range(200)]) / 200
            for module in (ours, onnx.shape_inference)
        )
        print_ratio(f"`infer_node_outputs`, {node.op_type}", mine, theirs)


def main() -> None:
    _jobs()
    print()
    _lone_nodes()
