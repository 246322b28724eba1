"""Model files, binary or text. Importing onnx takes longer than most inferences, so it is put off.

Errors are OSError, and ValueError for content that is no model; the latter does not name the file.
"""

from __future__ import annotations

import os
import stat

from ._core import shape_inference as core

TYPE_CHECKING = False  # without the cost of importing typing
if TYPE_CHECKING:
    from onnx import ModelProto

    from ._core import Settings

_TEXT_FORMATS = {
    **dict.fromkeys((".txtpb", ".textproto", ".prototxt", ".pbtxt"), "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}


def _text_format(path: str) -> str | None:
    return _TEXT_FORMATS.get(os.path.splitext(path)[1].lower())


def _folder(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))


def _read(path: str) -> bytes:
    if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe or a device may never end
        raise ValueError("not a valid ONNX model: it is no regular file")
    with open(path, "rb") as file:
        content = file.read()
    if not content:
        raise ValueError("not a valid ONNX model: the file is empty")
    return content


def is_text(path: str) -> bool:
    return _text_format(path) is not None


def read_text_model(path: str) -> bytes:
    """Returns the model in binary form."""
    from . import _text

    return _text.parse(_read(path), _text_format(path) or "onnxtxt").SerializeToString()


def read_model(path: str) -> bytes:
    return read_text_model(path) if is_text(path) else _read(path)


def load(path: str) -> ModelProto:
    """Returns the model with its external data."""
    from onnx import load_external_data_for_model

    from . import _messages

    model = _messages.parse(read_model(path))
    load_external_data_for_model(model, os.path.dirname(path))
    return model


def save(model: ModelProto, path: str) -> None:
    from . import _text

    form = _text_format(path)
    core.write_file(path, _text.serialize(model, form) if form else model.SerializeToString())


def infer_file(source: str, target: str, settings: Settings) -> tuple[int, int, int]:
    """Writes the annotated model. Returns how many values are exact, partly known and unknown."""
    moves = _folder(source) != _folder(target)
    if not (is_text(source) or is_text(target) or (moves and core.uses_external_data(source))):
        return core.infer_file(source, target, settings)

    from . import _external_data, _messages

    annotated, summary = core.infer_bytes_with_summary(
        read_model(source), {**settings, "folder": _folder(source)}
    )
    model = _messages.parse(annotated)
    with _external_data.carried_along(model, source, target):
        save(model, target)
    return summary
