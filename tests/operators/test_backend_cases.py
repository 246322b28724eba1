"""ONNX's own cases for each operator. `python -m oracle.backend_cases --misses` lists what is not exact."""

import pytest
from oracle import backend_cases, ours


@pytest.mark.parametrize(("mode", "least_exact"), [("static", 0.97), ("symbolic", 0.96)])
def test_backend_cases(mode, least_exact):
    cases, raised = backend_cases.score(ours, mode)
    assert not raised
    assert not cases.having("wrong"), cases.explain(cases.having("wrong"))
    counts = cases.counts()
    assert counts.total() > 1000
    assert counts["exact"] >= least_exact * counts.total(), counts
