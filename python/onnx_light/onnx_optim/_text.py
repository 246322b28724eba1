"""The text forms of a model, by the names that `onnx.serialization` has for them."""

from __future__ import annotations

import re

import onnx
from google.protobuf import json_format, text_format
from onnx import ModelProto

from ._differences import differences

_LONGEST_REASON = 300
# Of each form that has comments: a string, which may hold a `#`, or the start of a comment.
_STRING_OR_COMMENT = {
    "onnxtxt": rb""""[^"\\]*(?:\\.[^"\\]*)*"|#""",
    "textproto": rb""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|#""",
}


def _reason(error: Exception) -> str:
    """The parser's complaint in one line. Parsers quote their input, in which a line may hold all weights."""
    message = error.args[0] if error.args else ""
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(error)
    reason = "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
    half = _LONGEST_REASON // 2
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"


def parse(content: bytes, form: str) -> ModelProto:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"the extension stands for text, but line {line} is not UTF-8") from None
    if "\0" in text:
        raise ValueError("the extension stands for text, but the content is binary or UTF-16, not UTF-8")
    try:
        if form == "onnxtxt":  # its serializer warns on every use
            model = onnx.parser.parse_model(text)
        else:
            model = onnx.load_model_from_string(text, form)
    except (
        onnx.parser.ParseError,
        json_format.ParseError,
        text_format.ParseError,
        # These come from numbers out of range and from deep nesting.
        IndexError,
        RuntimeError,
    ) as error:
        raise ValueError(f"not a valid ONNX model in {form} form: {_reason(error)}") from None
    if not model.HasField("graph"):
        raise ValueError("not a valid ONNX model: it has no graph")
    return model


def first_comment(content: bytes, form: str) -> int | None:
    """The number of its line."""
    if form not in _STRING_OR_COMMENT or b"#" not in content:
        return None
    starts = (
        found.start()
        for found in re.finditer(_STRING_OR_COMMENT[form], content, re.DOTALL)
        if found[0] == b"#"
    )
    return next((content.count(b"\n", 0, start) + 1 for start in starts), None)


def serialize(model: ModelProto, form: str) -> tuple[bytes, list[str]]:
    """Returns the text, and what is lost when it is read back."""
    try:
        content: bytes = onnx.serialization.registry.get(form).serialize_proto(model)
        return content, differences(model, parse(content, form))
    except (
        ValueError,
        TypeError,
        RuntimeError,
        json_format.Error,
        onnx.shape_inference.InferenceError,
    ) as error:
        return b"", [f"the whole model, whose text does not read back ({_reason(error)})"]
