"""`simplify` beside onnxsim and onnxslim: its time and memory, and what its result gains in onnxruntime."""

import importlib.util
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx_light.onnx_optim.shape_inference import infer_shapes
from onnx_light.onnx_optim.simplify import simplify_path

from .memory import extra_megabytes
from .models import CACHE, MAKERS, REVISIONS, load, model_path
from .timing import best_time, duration, print_header, print_row

Tool = Callable[[str, str], object]
Feeds = dict[str, np.ndarray]

_TURNS = 5


def _onnxsim(source: str, target: str) -> None:
    onnx.save(importlib.import_module("onnxsim").simplify(onnx.load(source))[0], target)


def _onnxslim(source: str, target: str) -> None:
    onnx.save(importlib.import_module("onnxslim").slim(onnx.load(source)), target)


_PEERS: dict[str, Tool] = {"onnxsim": _onnxsim, "onnxslim": _onnxslim}
TOOLS = {
    "onnx-light": simplify_path,
    **{n: tool for n, tool in _PEERS.items() if importlib.util.find_spec(n)},
}


def _exported(name: str, kind: str, feeds: Feeds, axes: dict[str, dict[int, str]]) -> Path:
    """A pretrained model, from torch's TorchScript exporter."""
    path = CACHE / f"{name.split('/')[1]}.onnx"
    if path.exists():
        return path
    import torch
    import transformers

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = getattr(transformers, kind).from_pretrained(name, revision=REVISIONS[name])

        def forward(self, *tensors: torch.Tensor) -> Any:
            return self.model(**dict(zip(feeds, tensors, strict=True)), use_cache=False).logits

    CACHE.mkdir(parents=True, exist_ok=True)
    example, unfinished = tuple(map(torch.from_numpy, feeds.values())), path.with_suffix(".part")
    with torch.no_grad():
        torch.onnx.export(
            Logits().eval(),
            example,
            unfinished,
            input_names=list(feeds),
            dynamic_axes=axes,
            dynamo=False,
            opset_version=17,
        )
    return unfinished.rename(path)


def with_output_shapes(name: str, folder: str) -> Path:
    """One of MAKERS as an exporter leaves it, since onnxsim refuses an output without a shape."""
    model, path = load(name), Path(folder, f"{name}.onnx")
    for output, inferred in zip(model.graph.output, infer_shapes(model).graph.output, strict=True):
        output.CopyFrom(inferred)
    onnx.save(model, path)
    return path


def pretrained(folder: str) -> dict[str, tuple[Path, Feeds]]:
    ones, by_token = np.ones((1, 16), np.int64), {0: "batch", 1: "seq"}
    text = {"input_ids": np.arange(16)[None] + 1000, "attention_mask": ones}
    speech: Feeds = {
        "input_features": np.zeros((1, 80, 3000), np.float32),
        "decoder_input_ids": text["input_ids"],
    }
    speech["decoder_attention_mask"] = ones
    speech_axes = dict.fromkeys(speech, by_token) | {"input_features": {0: "batch"}}
    gpt = _exported("distilbert/distilgpt2", "GPT2LMHeadModel", text, dict.fromkeys(text, by_token))
    whisper = _exported("openai/whisper-tiny", "WhisperForConditionalGeneration", speech, speech_axes)
    return {
        "MiniLM": (with_output_shapes("minilm", folder), text | {"token_type_ids": 0 * ones}),
        "distilgpt2": (gpt, text),
        "whisper-tiny": (whisper, speech),
    }


def _count_nodes(path: str) -> int:
    return sum(node.op_type != "Constant" for node in onnx.load(path).graph.node)


def _session(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options)


def _timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def compare_in_runtime(name: str, source: Path, feeds: Feeds, folder: str) -> None:
    paths = {tool: f"{folder}/{tool}.onnx" for tool in ("original", *TOOLS)}
    Path(paths["original"]).write_bytes(source.read_bytes())  # so that all are equally fresh in the cache
    spent = {tool: duration(_timed(work, str(source), paths[tool])[0]) for tool, work in TOOLS.items()}
    loads, runs = dict.fromkeys(paths, math.inf), dict.fromkeys(paths, math.inf)
    # In turns, so that a busy moment of the machine hits all alike.
    for _ in range(_TURNS):
        for tool, path in paths.items():
            seconds, session = _timed(_session, path)
            loads[tool] = min(loads[tool], seconds)
            runs[tool] = min(runs[tool], *(_timed(session.run, None, feeds)[0] for _ in range(4)))
            # Otherwise sessions alternate between two places in memory, one of which is up to 10% slower.
            del session
    for tool, path in paths.items():
        print_row(
            name, tool, _count_nodes(path), spent.get(tool, ""), duration(loads[tool]), duration(runs[tool])
        )


def _layers(count: int) -> onnx.ModelProto:
    """Each layer splits an axis by computed sizes, as attention does, and joins it again."""
    layer = """s# = Shape(x#) b# = Gather(s#, zero) n# = Gather(s#, one) t# = Concat<axis=0>(b#, n#, heads)
        r# = Reshape(x#, t#) e# = Erf(r#) u# = Concat<axis=0>(b#, n#, rest) x@ = Reshape(e#, u#) """
    body = "".join(layer.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))
    return onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
        layers (float[B,S,6] x0) => (x{count})
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[2] heads = {{2, 3}}, int64[1] rest = {{-1}}>
        {{ {body} }}""")


def print_scaling(folder: str) -> None:
    source, target = f"{folder}/layers.onnx", f"{folder}/out.onnx"
    print_header("nodes", "time", "for each node")
    for count in (125, 1250, 12500):
        onnx.save(_layers(count), source)
        seconds = best_time(lambda: simplify_path(source, target))
        print_row(8 * count, duration(seconds), duration(seconds / (8 * count)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        target = f"{folder}/out.onnx"
        print_header("model", "nodes", *(f"{tool}: {what}" for tool in TOOLS for what in ("nodes", "time")))
        for name in MAKERS:
            source, cells = str(with_output_shapes(name, folder)), list[object]()
            for tool in TOOLS.values():
                seconds = min(_timed(tool, source, target)[0] for _ in range(2))
                cells += [_count_nodes(target), duration(seconds)]
            print_row(name, _count_nodes(source), *cells)
        megabytes = extra_megabytes(simplify_path, str(model_path("minilm")), target)
        print(f"\nMemory on MiniLM: {megabytes:.0f} MB\n")
        print_scaling(folder)
        print()
        print_header("model", "tool", "nodes", "simplifying", "loading", "one run")
        for name, (path, feeds) in pretrained(folder).items():
            compare_in_runtime(name, path, feeds, folder)
