"""Models in onnxruntime, for `onnx-light check`."""

from __future__ import annotations

from typing import Any

import onnx

from .terminal import printable


def reason(error: Exception) -> str:
    return printable(str(error).strip())


def open_session(model: onnx.ModelProto, folder: str, *, optimized: bool) -> Any:
    """`folder` holds the model's external data."""
    try:
        import onnxruntime
    except ImportError:
        raise RuntimeError("check needs onnxruntime: pip install onnxruntime") from None

    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
