"""`cost` against torch's counter and onnxruntime's memory, and beside onnx-tool and onnxsim."""

import contextlib
import io
import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx_light.onnx_optim.shape_inference import analyze
from onnxruntime import quantization
from oracle import make_feeds

from .memory import runtime_megabytes
from .models import ARCHITECTURES, SIZES, Sizes, example_inputs, model_path, torch_module
from .simplifying import pretrained, with_output_shapes
from .timing import best_time, duration, print_header, print_row

_MIB = 2**20


def _torch_macs(name: str, sizes: Sizes) -> int:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    architecture = ARCHITECTURES[name]
    module = torch_module(architecture, attn_implementation="eager").requires_grad_(False)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        module(*example_inputs(architecture, sizes))
    return int(counter.get_total_flops()) // 2


def _macs(path: Path, sizes: Sizes) -> object:
    analysis = analyze(path)
    cost = analysis.cost({dim: sizes[dim] for dim in analysis.input_dims})
    return None if "macs" in cost.bounds | cost.partial else cost.macs


def _options(level: str) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return options


def _fused(source: Path, target: Path) -> Path:
    options = _options("ORT_ENABLE_EXTENDED")
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)
    return target


def _quantized(source: Path, target: Path) -> Path:
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)
    return target


def _profiled(path: Path, sizes: Sizes, folder: Path) -> tuple[int, list[str]]:
    """The most that onnxruntime has asked for at a node, with the inputs, and the order of its nodes."""
    options = _options("ORT_DISABLE_ALL")
    options.enable_mem_pattern = options.enable_mem_reuse = False
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    session = onnxruntime.InferenceSession(path, options)
    feeds = make_feeds(onnx.load(path), sizes)
    session.run(None, feeds)
    events = [e for e in json.loads(Path(session.end_profiling()).read_text()) if e["cat"] == "Node"]
    most = max(int(event["args"]["mem_bytes_requested_in_use"]) for event in events)
    return most, [event["name"].removesuffix("_kernel_time") for event in events]


def _peak_as_profiled(model: onnx.ModelProto, sizes: Sizes, order: list[str] | None) -> int:
    """The profiler does not see the caller's inputs, so they are made weights, which the peak leaves out."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    analysis = analyze(model)
    own = {dim: sizes[dim] for dim in analysis.input_dims}
    for name, data in make_feeds(model, own).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    if order:
        places = {name: place for place, name in enumerate(order)}
        model.graph.node.sort(key=lambda node: places.get(node.name, -1))
    return int(str(analyze(model).cost(own, reuse=False).peak_bytes))


def print_accuracy(folder: Path) -> None:
    print_header(
        "model", "multiply-adds equal, of 3", "fused", "quantized", "peak: file order", "runtime's order"
    )
    for name in ARCHITECTURES:
        expected = [_torch_macs(name, sizes) for sizes in SIZES]
        for exporter in ("script", "dynamo"):
            source = model_path(f"{name}_{exporter}")
            forms = (
                source,
                _fused(source, folder / "fused.onnx"),
                _quantized(source, folder / "quantized.onnx"),
            )
            equal = [
                sum(_macs(form, s) == macs for s, macs in zip(SIZES, expected, strict=True)) for form in forms
            ]
            real, order = _profiled(source, SIZES[0], folder)
            peaks = (_peak_as_profiled(onnx.load(source), SIZES[0], given) for given in (None, order))
            print_row(f"{name}_{exporter}", *equal, *(f"{peak / real - 1:+.1%}" for peak in peaks))


def print_real_memory(folder: Path) -> None:
    print_header("model", "batch x tokens", "weights", "peak", "both", "measured", "error")
    for name, (path, feeds) in list(pretrained(str(folder)).items())[:2]:
        analysis = analyze(path)
        for shape in ((1, 128), (1, 512), (8, 512), (32, 256)):
            cost = analysis.cost(dict(zip(analysis.input_dims, shape, strict=True)))
            weights, peak = (int(str(figure)) / _MIB for figure in (cost.weight_bytes, cost.peak_bytes))
            real = runtime_megabytes(str(path), {feed: np.ones(shape, np.int64) for feed in feeds})
            sizes = (f"{size:.0f} MiB" for size in (weights, peak, weights + peak, real))
            print_row(name, "{} x {}".format(*shape), *sizes, f"{(weights + peak) / real - 1:+.0%}")


def _onnx_tool(path: Path, feeds: dict[str, Any]) -> int:
    import onnx_tool

    graph = onnx_tool.Model(onnx.load(path)).graph
    graph.shape_infer(feeds)
    graph.profile()
    products = (
        node for node in graph.nodemap.values() if node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul")
    )
    return sum(int(node.macs[0]) - _biases(node, graph) for node in products)


def _biases(node: Any, graph: Any) -> int:
    return int(np.prod(graph.tensormap[node.output[0]].get_shape())) if len(node.input) > 2 else 0


def _onnxsim(path: Path, feeds: dict[str, Any]) -> int:
    from onnxsim.model_info import ModelInfo

    model = onnx.load(path)
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, feeds[value.name].shape, strict=True):
            dim.dim_value = size
    return int(ModelInfo(model).macs)


def _tried(work: Callable[[], object]) -> tuple[object, float | None]:
    with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
        return work(), best_time(work)
    return None, None


def print_peers(folder: Path) -> None:
    """Each goes from a file to the multiply-adds at given sizes."""
    print_header("model", "onnx-light", "as formulas", "onnx-tool", "onnxsim")
    ratios: dict[str, list[float]] = {"onnx-tool": [], "onnxsim": []}
    for name in ARCHITECTURES:
        expected = _torch_macs(name, SIZES[0])
        for exporter in ("script", "dynamo"):
            path = with_output_shapes(f"{name}_{exporter}", str(folder))
            feeds = make_feeds(onnx.load(path), SIZES[0])
            ours = best_time(lambda path=path: _macs(path, SIZES[0]))
            cells = [duration(ours), duration(best_time(lambda path=path: analyze(path).cost()))]
            for peer, count in (("onnx-tool", _onnx_tool), ("onnxsim", _onnxsim)):
                macs, seconds = _tried(lambda count=count, path=path, feeds=feeds: count(path, feeds))
                cells.append(
                    "fails" if seconds is None else duration(seconds) + ", wrong" * (macs != expected)
                )
                ratios[peer] += [seconds / ours] if seconds else []
            print_row(f"{name}_{exporter}", *cells)
    print()
    for peer, own in ratios.items():
        if own:
            print(f"{statistics.geometric_mean(own):.0f}x as fast as {peer}, and {min(own):.0f}x at least")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for section in (print_accuracy, print_real_memory, print_peers):
            section(Path(folder))
            print()
