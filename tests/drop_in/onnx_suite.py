"""Runs onnx's own inference tests under `patch()`: python tests/drop_in/onnx_suite.py [FOLDER]

They come from the source distribution of the installed onnx, which is downloaded to FOLDER. The run
fails if too few pass, or if those that do not are not exactly the ones in onnx_differences.txt.
"""

import argparse
import collections
import contextlib
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import onnx
import pytest
from onnx_light.onnx_optim.compat import patch

DIFFERENCES = Path(__file__).with_name("onnx_differences.txt")
REASONS = "we know more", "onnx is wrong", "the design decides otherwise"
FILES = "*inference_test.py", "data_propagation_test.py", "symbolic_shape_test.py"
LEAST_SHARE = 0.97


def download(folder):
    """Returns the folder of the Python tests."""
    release = f"onnx-{onnx.__version__}"
    tests = folder / release / "tests" / "python"
    if not tests.is_dir():
        options = "--quiet", "--no-deps", "--no-binary", "onnx", "--dest", folder
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, f"onnx=={onnx.__version__}"], check=True
        )
        with tarfile.open(folder / f"{release}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    return tests


def accepted_differences():
    """Maps each listed test to its reason."""
    accepted, reason = {}, None
    for line in DIFFERENCES.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            reason = line[1 : line.index("]")]
            assert reason in REASONS, line
        elif line.startswith(" "):
            accepted[line.strip()] = reason
    return accepted


class Outcomes:
    """A pytest plugin. Tests are named `Class::test[parameters]`."""

    def __init__(self):
        self.passed = 0
        self.failed = []

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.partition("::")[2]
        if report.failed:
            self.failed.append((name, " ".join(report.longreprtext.split())[:400]))
        elif report.passed and report.when == "call":
            self.passed += 1


def run(tests):
    files = sorted(
        {str(path) for pattern in FILES for path in tests.glob(pattern) if "fuzz" not in path.name}
    )
    outcomes = Outcomes()
    options = "--tb=line", "-c", os.devnull, f"--rootdir={tests}", "-p", "no:cacheprovider", "-qq", "-rN"
    # The tests list their constants as inputs.
    with patch(trust_defaults=True), open(os.devnull, "w") as silence, contextlib.redirect_stdout(silence):
        status = pytest.main([*options, *files], plugins=[outcomes])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(f"pytest could not run the tests in {tests}: {status!r}")
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="by default, a temporary one")
    with tempfile.TemporaryDirectory() as temporary:
        outcomes = run(download(parser.parse_args().folder or Path(temporary)))

    accepted, reasons, faults = accepted_differences(), collections.Counter(), []
    unused = set(accepted)
    for name, message in outcomes.failed:
        entry = name if name in accepted else name.partition("[")[0]
        unused.discard(entry)
        reasons[accepted.get(entry, "not listed")] += 1
        if entry not in accepted:
            faults.append(f"not listed: {name}: {message}")
    faults += [f"listed, but does not fail: {entry}" for entry in sorted(unused)]
    passed, total = outcomes.passed, outcomes.passed + len(outcomes.failed)
    print(*faults, f"{passed} of {total} pass ({passed / total:.2%})", sep="\n")
    for reason, count in reasons.most_common():
        print(f"{count:5} {reason}")
    return 1 if faults or passed < LEAST_SHARE * total else 0


if __name__ == "__main__":
    sys.exit(main())
