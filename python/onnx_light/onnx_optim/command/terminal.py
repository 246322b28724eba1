"""Text for a terminal or a pipe."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

_GAP = "  "
_SHORTEST_NAME = 20
_WIDEST_PADDING = 200


def printable(text: str) -> str:
    """Escapes control codes, which a name from a model may hold."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def end_as_interrupted() -> None:
    """Ends the process by the signal itself, so that a shell's loop stops too, and without a traceback."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def _shortened(name: str, width: int) -> str:
    # The end of a name says the most.
    return name if len(name) <= width else "..." + name[len(name) - width + 3 :]


def print_table(rows: Sequence[tuple[str, str, str]]) -> None:
    """Prints aligned columns. On a terminal, names in the middle one are shortened so that most rows fit."""
    if not rows:
        return
    cells = [[printable(cell) for cell in row] for row in rows]
    first, middle = (max(len(row[column]) for row in cells) for column in (0, 1))
    if sys.stdout.isatty():
        usual_last = sorted(len(row[2]) for row in cells)[len(cells) * 9 // 10]
        room = (os.get_terminal_size().columns or 80) - first - usual_last - 2 * len(_GAP)
        middle = min(middle, max(room, _SHORTEST_NAME))
    widths = min(first, _WIDEST_PADDING), min(middle, _WIDEST_PADDING), 0
    print("\n".join(_GAP.join(map(str.ljust, (a, _shortened(b, middle), c), widths)) for a, b, c in cells))
