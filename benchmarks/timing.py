"""Timing and printing for all sections."""

import gc
import math
import time
from collections.abc import Callable


def best_time(
    work: Callable[[], object], budget: float = 0.3, clock: Callable[[], float] = time.process_time
) -> float:
    """The fastest call in seconds, of as many as fit the budget: at least three, unless they take seconds."""
    gc.collect()
    best, calls, start = math.inf, 0, time.perf_counter()
    while time.perf_counter() - start < (budget if calls >= 3 else budget + 2):
        before = clock()
        work()
        best = min(best, clock() - before)
        calls += 1
    return best


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_header(*titles: str) -> None:
    """Starts a Markdown table."""
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_ratio(work: str, ours: float, peer: float, note: str = "") -> None:
    """A row under RATIO_TITLES."""
    print_row(work, duration(ours), duration(peer), f"{peer / ours:.1f}x", note)


RATIO_TITLES = ("work", "onnx-light", "peer", "speed-up", "note")
