"""Runs the differential test on a range of seeds, and prints its counts and faults."""

import argparse
import sys
from collections import Counter

from oracle import ENGINES
from oracle.judge import VERDICTS

from .checks import run_seeds

parser = argparse.ArgumentParser(prog="python -m differential", description=__doc__)
parser.add_argument("--seeds", default="0:1000", metavar="A:B", help="from A up to, but without, B")
parser.add_argument("--engine", choices=ENGINES, default="onnx-light")
parser.add_argument(
    "--examples", type=int, default=1, metavar="N", help="smallest models shown of each kind of fault"
)
parser.add_argument("--operators", action="store_true", help="print the verdicts for each operator")
parser.add_argument(
    "--annotations-only", action="store_true", help="skip strict mode, a second inference and analyze"
)
parser.add_argument("--simplify-only", action="store_true", help="skip all but the check of simplify")
options = parser.parse_args()

seeds = range(*map(int, options.seeds.split(":")))
tally = run_seeds(seeds, options.engine, options.annotations_only, options.simplify_only)
kinds = Counter(fault.kind for fault in tally.faults)
for kind in kinds:
    faults = sorted((f for f in tally.faults if f.kind == kind), key=lambda fault: fault.model.ByteSize())
    for fault in faults[: options.examples]:
        print(fault, end="\n\n")
operators = sorted({operator for operator, _ in tally.operators})
if options.operators:
    print(f"{'':48}", *(f"{verdict:>8}" for verdict in VERDICTS))
    for operator in operators:
        print(f"{operator:48}", *(f"{tally.operators[operator, verdict]:8}" for verdict in VERDICTS))
values = {f"values {v}": sum(tally.operators[operator, v] for operator in operators) for v in VERDICTS}
for name, count in {"operators": len(operators), **dict(sorted(tally.counts.items())), **values}.items():
    print(f"{count:9} {name}")
for kind, count in kinds.most_common():
    print(f"{count:9} FAULT {kind}: seeds", *[fault.seed for fault in tally.faults if fault.kind == kind][:6])
sys.exit(bool(kinds))
