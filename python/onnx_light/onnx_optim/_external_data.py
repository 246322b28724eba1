"""Takes a model's data files along when it is written to another folder."""

from __future__ import annotations

import filecmp
import itertools
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from google.protobuf.message import Message
from onnx import ModelProto, StringStringEntryProto, TensorProto, ValueInfoProto

from ._core import shape_inference as core


def _locations(message: Message) -> Iterator[StringStringEntryProto]:
    if isinstance(message, TensorProto):
        if message.data_location == TensorProto.EXTERNAL:
            yield from (entry for entry in message.external_data if entry.key == "location")
    elif not isinstance(message, ValueInfoProto):
        for field, value in message.ListFields():
            if field.message_type:
                for inner in [value] if isinstance(value, Message) else value:
                    yield from _locations(inner)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it does not raise on a loop of links


def _place(data: Path, location: str, target: Path, undo: ExitStack) -> str:
    """Returns the location of a copy of `data` beside `target`: the old one, unless that is taken."""
    folder = _real(target.parent)
    for number in itertools.count():
        name = f"{target.name}.{number}.data" if number else os.path.normpath(location)
        copy = folder / name
        parents = [parent for parent in reversed(copy.parents) if folder in parent.parents]
        is_plain = _real(copy) == copy and copy.is_relative_to(folder)  # onnx loads through no link
        if not is_plain or copy == _real(target) or any(parent.is_file() for parent in parents):
            continue
        if not copy.exists():
            for parent in itertools.filterfalse(Path.exists, parents):
                parent.mkdir()
                undo.callback(parent.rmdir)
            core.copy_file(data, copy)
            undo.callback(copy.unlink)
            break
        if filecmp.cmp(data, copy, shallow=False):
            break
    return Path(name).as_posix()


@contextmanager
def carried_along(model: ModelProto, source: str, target: str) -> Iterator[None]:
    """Copies the data files and points the model to the copies, which are removed if the block fails."""
    folder = _real(Path(source).parent)
    # In a download cache, the model and its data are both links into one other folder.
    homes = folder, _real(Path(source)).parent
    moves = folder != _real(Path(target).parent) and Path(target).parent.is_dir()
    entries = list(_locations(model)) if moves else []
    with ExitStack() as undo:
        moved = {}
        for location in dict.fromkeys(entry.value for entry in entries):
            if not isinstance(location, str) or "\0" in location:  # protobuf gives bytes for bad UTF-8
                continue
            data = _real(folder / location)
            if not any(map(data.is_relative_to, homes)):
                warnings.warn(f"{location!r} is outside the model's folder and is not copied", stacklevel=1)
            elif os.path.isfile(data):
                moved[location] = _place(data, location, Path(target), undo)
        for entry in entries:
            if entry.value in moved:
                entry.value = moved[entry.value]
        yield
        undo.pop_all()
