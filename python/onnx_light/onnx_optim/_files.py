"""Model files, binary or text."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ._core import shape_inference as core

if TYPE_CHECKING:
    from ._core import Settings


def infer_file(source: str, target: str, settings: Settings) -> tuple[int, int, int]:
    """Writes the annotated model. Returns how many values are exact, partly known and unknown."""
    return core.infer_file(os.fspath(source), os.fspath(target), settings)
