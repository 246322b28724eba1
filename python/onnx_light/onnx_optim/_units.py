"""Counts and bytes as people write them."""

from __future__ import annotations

import re
from fractions import Fraction

_PREFIXES = "KMGTPE"
_MEMORY = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*(?:([{_PREFIXES}])(i?)B|B?)\s*", re.IGNORECASE)


def _scaled(number: int, base: int, suffix: str) -> str:
    power = 0
    # What would round to 1000 takes the next prefix.
    while number >= 999.5 * base**power:
        power += 1
    if power == 0:
        return f"{number} {suffix[1:]}".rstrip()
    return f"{number / base**power:#.3g}".rstrip(".") + f" {_PREFIXES[power - 1]}{suffix}"


def count_text(count: int) -> str:
    """Such as `6.64 G`."""
    return _scaled(count, 1000, "")


def bytes_text(size: int) -> str:
    """Such as `86.1 MiB`."""
    return _scaled(size, 1024, "iB")


def parse_bytes(text: str) -> int:
    """Reads `8GiB`, `1.5 GB` or a number of bytes."""
    match = _MEMORY.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is no amount of memory; write it as 8GiB, 500MB or a number of bytes")
    number, prefix, is_binary = match.groups()
    unit: int = (1024 if is_binary else 1000) ** (_PREFIXES.index(prefix.upper()) + 1) if prefix else 1
    return int(Fraction(number) * unit)
