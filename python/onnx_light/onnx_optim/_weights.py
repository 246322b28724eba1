"""Models in memory together with their weights, which inference itself never needs."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import onnx
from google.protobuf.message import EncodeError
from onnx import ModelProto, external_data_helper

from . import _files, _messages
from ._core import files as core


def located(path: str, content: bytes) -> tuple[ModelProto, str]:
    """The model, and the folder from which onnx and onnxruntime can load its external data."""
    content, folder = core.with_real_locations(content, path)
    return _messages.parse(content), folder


def load(path: str) -> ModelProto:
    model, folder = located(path, _files.read_model(path))
    onnx.load_external_data_for_model(model, folder)
    return model


def save(model: ModelProto, source: str, target: str, *, home: str | None = None) -> None:
    """Writes a model that was loaded from `source`. Its external data is that of a model at `home`."""
    try:
        content = model.SerializeToString()
    except EncodeError:
        raise ValueError("the model is over 2 GB, so its weights must be saved as external data") from None
    to_text = _files.text_writer(source, target)
    core.write_model(source, _files.read_model(source), home or source, content, target, to_text)


def _mark_as_external(model: ModelProto, location: str | None, threshold: int) -> None:
    """Without a location, each tensor gets a file of its own."""
    if location is None:
        external_data_helper.convert_model_to_external_data(model, False, size_threshold=threshold)
        return
    # That function would refuse a location that exists in the working directory.
    for graph in model.graph, *_messages.nested_graphs(model.graph.node):
        for tensor in graph.initializer:
            if tensor.HasField("raw_data") and len(tensor.raw_data) >= threshold:
                external_data_helper.set_external_data(tensor, location)


def save_with_external_data(
    model: ModelProto, source: str, target: str, *, one_file: bool, location: str | None, threshold: int
) -> None:
    """onnx writes data files in place, so it gets a folder of its own, from which they are copied."""
    location = location or f"{os.path.basename(target)}.data"
    with tempfile.TemporaryDirectory(prefix=".onnx-light-", dir=os.path.dirname(target) or ".") as name:
        folder = Path(name).resolve()
        data = (folder / location).resolve()
        if folder not in data.parents:
            raise ValueError(f"the location '{location}' is outside the output's folder")
        data.parent.mkdir(parents=True, exist_ok=True)
        _mark_as_external(model, location if one_file else None, threshold)
        external_data_helper.write_external_data_tensors(model, str(folder))
        for file in filter(Path.is_file, folder.rglob("*")):
            file.chmod(os.stat(source).st_mode | 0o600)
        save(model, source, target, home=str(folder / "model"))
