"""Runs the sections named, or all. A section is a module of this package that has a `main()`."""

import argparse
import importlib
import pkgutil
from pathlib import Path

_HELPERS = {"__main__", "chart", "hard_models", "memory", "models", "timing"}
SECTIONS = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name not in _HELPERS]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
chosen = parser.parse_args().sections or SECTIONS
if unknown := set(chosen) - set(SECTIONS):
    parser.error(f"no section {', '.join(sorted(unknown))}; there are {', '.join(SECTIONS)}")
for section in chosen:
    print(f"\n## {section}\n")
    importlib.import_module(f"benchmarks.{section}").main()
