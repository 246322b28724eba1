"""Models in onnxruntime, for `onnx-light check`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

import onnx

from .terminal import printable

_LONGEST_REASON = 200


def nested_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from nested_nodes(attribute.g.node)


def reason(error: Exception) -> str:
    return printable(str(error).strip())[-_LONGEST_REASON:]


def open_session(model: onnx.ModelProto, path: str, *, optimized: bool) -> Any:
    """`path` is the file that the model came from."""
    try:
        import onnxruntime
    except ImportError:
        raise RuntimeError("check needs onnxruntime: pip install onnxruntime") from None

    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    folder = os.path.dirname(os.path.abspath(path))
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
