"""What `simplify` and its command share. Neither onnx nor a runtime is imported until a constant needs it."""

from __future__ import annotations

from collections.abc import Callable

from . import _files
from ._core import Settings
from ._core import simplify as core

TYPE_CHECKING = False  # without the cost of importing typing
if TYPE_CHECKING:
    from onnx import ModelProto


def evaluate(model: bytes, complete: Callable[[ModelProto], None] | None = None) -> list[bytes]:
    """The outputs of a model without inputs; none if the runtime cannot compute them.

    `complete` puts in the data that its tensors lack.
    """
    import numpy as np
    from onnx import numpy_helper

    from . import _messages
    from .eager._backends import installed_backend

    try:
        batch = _messages.parse(model)
        if complete:
            complete(batch)
        arrays = installed_backend()(batch, {})
        return [numpy_helper.from_array(np.asarray(array)).SerializeToString() for array in arrays]
    except Exception:  # the runtimes' errors share no narrower base
        return []


def simplify_file(source: str, target: str, settings: Settings) -> tuple[dict[str, int], dict[str, int], str]:
    """Returns the operators' counts before and after, and why the model was only annotated, if it was."""
    content = _files.read_model(source) if _files.is_text(source) else None
    to_text = _files.text_writer(source, target)
    before, after, obstacle, lost = core.simplify_file(source, content, target, to_text, settings, evaluate)
    _files.warn_of_lost_data(lost)
    return before, after, obstacle
