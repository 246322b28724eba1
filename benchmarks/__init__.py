"""Accuracy and speed beside the peers: `python -m benchmarks`, from the repository's root."""

import sys
from pathlib import Path

# The tests' oracle is the judge of accuracy here too.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
