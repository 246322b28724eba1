"""Writes operators.md from the registry of the installed onnx-light."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from onnx_light.onnx_optim._core import registry

PAGE = Path(__file__).with_name("operators.md")

INTRODUCTION = """\
# Operators

<!-- Written by generate_operators.py. -->

These operators have a built-in rule. A rule serves every version of its operator, and an opset
newer than onnx-light knows gets the newest rule. Numbers after a name are the opsets at which
another rule takes over. The default domain includes the operators that onnxruntime adds to it.

A model's local functions are inferred from their bodies. The outputs of any other operator keep
what the file declares, and otherwise stay open.
"""


def section(domain: str, operators: dict[str, list[int]]) -> str:
    rows: dict[str, list[str]] = defaultdict(list)
    for name in sorted(operators, key=str.upper):
        later = ", ".join(map(str, operators[name][1:]))
        rows[name[0].upper()].append(f"{name} ({later})" if later else name)
    title = f"`{domain}`" if domain else "The default domain"
    lines = [f"## {title}", "", f"| | Operators ({len(operators)}) |", "|---|---|"]
    lines += [f"| {letter} | {', '.join(names)} |" for letter, names in rows.items()]
    return "\n".join(lines) + "\n"


def page_text() -> str:
    domains: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for domain, name, since in registry.rules():
        domains[domain][name].append(since)
    return "\n".join([INTRODUCTION, *(section(*entry) for entry in domains.items())])


if __name__ == "__main__":
    PAGE.write_text(page_text())
