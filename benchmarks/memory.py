"""Peak memory of a call, measured in a fresh process (Linux only)."""

import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path

import onnx


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _session_growth(path: str, feeds: dict[str, object]) -> float:
    import onnxruntime

    before = _peak()
    session = onnxruntime.InferenceSession(path)
    # Loading holds the weights twice, which a run does not.
    Path("/proc/self/clear_refs").write_text("5")
    session.run(None, feeds)
    return _peak() - before


def runtime_megabytes(path: str, feeds: dict[str, object]) -> float:
    """The resident memory that a default session of onnxruntime adds, at its highest in the first run."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_session_growth, (path, feeds))


def _growth(function: Callable[..., object], arguments: tuple[str, ...], load: bool) -> float:
    if load:
        serialized = Path(arguments[0]).read_bytes()  # kept, so that the call cannot reuse its pages
    given = (onnx.load_from_string(serialized),) if load else arguments
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak()
    function(*given)
    return _peak() - before


def extra_megabytes(function: Callable[..., object], *arguments: str, load: bool = False) -> float:
    """How far the call raises the resident memory. With `load`, it is given the model at that path."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_growth, (function, arguments, load))
