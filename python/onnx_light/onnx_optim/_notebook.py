"""Tables for notebooks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

_MOST_ROWS = 40


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Each cell is text, whatever it holds."""
    from html import escape

    def line(tag: str, cells: Iterable[object]) -> str:
        # MathJax would typeset what stands between dollar signs, except in code.
        texts = (escape(str(cell)) if tag == "th" else f"<code>{escape(str(cell))}</code>" for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts) + "</tr>"

    lines = [line("th", header), *(line("td", row) for row in rows[:_MOST_ROWS])]
    if len(rows) > _MOST_ROWS:
        lines.append(line("td", [f"and {len(rows) - _MOST_ROWS} more"]))
    return f"<table>{''.join(lines)}</table>"
