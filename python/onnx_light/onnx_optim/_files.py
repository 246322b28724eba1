"""Model files, binary or text. Importing onnx takes longer than most inferences, so it is put off.

Errors are OSError, and ValueError for content that is no model; the latter does not name the file.
"""

from __future__ import annotations

import os
import stat
import warnings
from collections.abc import Callable

from ._core import files as core

TYPE_CHECKING = False  # without the cost of importing typing
if TYPE_CHECKING:
    from ._core import Settings

_LOSSES_SHOWN = 5


class LossyFormat(ValueError):
    """The output is in a text format, and writing it would lose something."""


def _read(path: str) -> bytes:
    if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe or a device may never end
        raise ValueError("not a valid ONNX model: it is no regular file")
    with open(path, "rb") as file:
        content = file.read()
    if not content:
        raise ValueError("not a valid ONNX model: the file is empty")
    core.refuse_lookalikes(content)
    return content


def is_text(path: str) -> bool:
    return bool(core.text_format(path))


def read_model(path: str) -> bytes:
    """Returns the model in binary form."""
    if not is_text(path):
        return _read(path)
    from . import _text

    return _text.parse(_read(path), core.text_format(path)).SerializeToString()


def text_writer(source: str, target: str) -> Callable[[bytes], bytes] | None:
    """What turns a binary model into the target's text, or refuses to. None for a binary target."""
    form = core.text_format(target)
    if not form:
        return None
    from . import _messages, _text

    def to_text(model: bytes) -> bytes:
        is_in_place = os.path.exists(target) and os.path.samefile(source, target)
        if is_in_place and (line := _text.first_comment(_read(target), form)):
            raise LossyFormat(
                f"{target}: its comments would be lost, from line {line} on; name another output"
            )
        text, losses = _text.serialize(_messages.parse(model), form)
        if losses:
            named = ", ".join(losses[:_LOSSES_SHOWN]) + (" and more" if losses[_LOSSES_SHOWN:] else "")
            raise LossyFormat(f"{target}: the {form} format would lose {named}; write a .onnx file")
        return text

    return to_text


def warn_of_lost_data(locations: list[str]) -> None:
    for location in locations:
        warnings.warn(f"{location!r} is outside the model's folder and is not copied", stacklevel=1)


def infer_file(source: str, target: str, settings: Settings) -> tuple[int, int, int]:
    """Writes the annotated model. Returns how many values are exact, partly known and unknown."""
    content = read_model(source) if is_text(source) else None
    summary, lost = core.infer_file(source, content, target, text_writer(source, target), settings)
    warn_of_lost_data(lost)
    return summary
