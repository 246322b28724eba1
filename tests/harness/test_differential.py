"""Random graphs against onnxruntime. For a longer run, see `python -m differential --help`."""

from differential.checks import run_seeds

# At least one operator of each family of rules.
FAMILIES = """Add Where Cast Div Mod Floor Reshape Transpose Slice Pad Concat Split Tile Expand Range Gather
GatherND ScatterElements ReduceProd TopK Conv ConvTranspose MaxPool Resize MatMul Gemm Einsum LSTM
QuantizeLinear STFT NonZero Unique SplitToSequence OptionalGetElement If Loop Scan
ai.onnx.ml.SVMClassifier com.microsoft.MultiHeadAttention"""


def test_no_run_contradicts_an_annotation():
    tally = run_seeds(range(400))
    assert not tally.faults, "\n\n".join(map(str, tally.faults[:3]))
    assert set(FAMILIES.split()) <= {operator for operator, _ in tally.operators}
    exact = sum(count for (_, verdict), count in tally.operators.items() if verdict == "exact")
    assert exact > 0.8 * tally.operators.total()
    assert tally.counts["failed runs that the requirements reject"] > 0.3 * tally.counts["runs failed"]


def test_it_catches_an_engine_that_guesses():
    faults = run_seeds(range(20), "onnx-shape-inference").faults
    assert any(fault.kind.startswith("wrong") for fault in faults)
