from collections.abc import Callable
from typing import TypeAlias

from . import Settings

_ToText: TypeAlias = Callable[[bytes], bytes] | None

# Empty for a binary model.
def text_format(path: str, /) -> str: ...
def refuse_lookalikes(content: bytes, /) -> None: ...

# `content` is the binary form of a text model. Returns how many values are exact, partly known and
# unknown, and the locations of data that was not copied because it is outside the model's folder.
def infer_file(
    source: str, content: bytes | None, target: str, to_text: _ToText, settings: Settings, /
) -> tuple[tuple[int, int, int], list[str]]: ...

# Writes `content`, which was made from the source, and whose external data is that of a model at `home`.
def write_model(
    source: str, source_content: bytes, home: str, content: bytes, target: str, to_text: _ToText, /
) -> None: ...

# The model with locations that have no links in them, and the folder that they start from.
def with_real_locations(content: bytes, path: str, /) -> tuple[bytes, str]: ...
