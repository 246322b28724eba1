"""Small models of the mistakes that users have reported against other engines."""

from pathlib import Path

import pytest
from oracle import assert_exact

REPORTS = sorted((Path(__file__).parents[1] / "reports").glob("*.onnxtxt"))

# The values for which no formula of the input symbols exists.
OPEN = {
    "float_scaled_dim": ["two_thirds"],  # N / 1.5 rounds up to a whole number from 12.6 million on
    "if_ranks_differ": ["picked", "y"],  # the rank depends on an input's value
    "initializer_is_also_input": ["y"],  # the caller may replace the target
    "negative_dim_value": ["same", "both", "flat"],  # the input dim has no name
    "nonzero_count": ["hits", "coords", "values"],
    "resize_keep_aspect": ["inside", "covering"],  # rounded in floating point
    "squeeze_without_axes": ["y"],  # the rank depends on whether N is 1
    "topk_then_nms": ["kept", "chosen"],
}

# Where the default spread of sizes would miss the point, or would not run.
SIZES = {
    "if_ranks_differ": [{"N": n, "reduce": reduce} for n in (1, 4) for reduce in (False, True)],
    "initializer_is_also_input": [
        {"N": 1},
        {"N": 3},
        {"N": 3, "target": [2, 18]},
        {"N": 2, "target": [-1, 1]},
    ],
    "ms_gqa_present_length": [{"S": s, "P": p} for s, p in [(1, 1), (1, 6), (3, 0), (2, 5), (1, 0)]],
    "negative_dim_value": [{"N": n, "x": [[0, 0, 0]] * rows} for n, rows in [(1, 1), (2, 5), (0, 3)]],
}


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_report(path):
    assert_exact(path.read_text(), SIZES.get(path.stem), but=OPEN.get(path.stem, ()))
