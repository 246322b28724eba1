"""all-MiniLM-L6-v2 as it is published, with its weights."""

import numpy as np
import onnx
import onnxruntime
import pytest
from minilm_jobs import download, feeds
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes
from oracle import assert_exact


@pytest.fixture(scope="module")
def model():
    return onnx.load(download())


def test_every_value_is_exact(model):
    assert_exact(
        model, sizes=[{"batch_size": 1, "sequence_length": 1}, {"batch_size": 3, "sequence_length": 7}]
    )


def test_onnxruntime_optimizes_the_annotated_model_to_the_same_outputs(model):
    original, annotated = (
        onnxruntime.InferenceSession(m.SerializeToString()) for m in (model, infer_shapes(model))
    )
    for sizes in [(1, 1), (2, 9), (5, 5), (1, 512)]:
        np.testing.assert_allclose(
            annotated.run(None, feeds(*sizes)), original.run(None, feeds(*sizes)), atol=1e-4
        )


def test_it_takes_512_tokens_and_no_more(model):
    analysis = analyze(model)
    assert not analysis.violations({"batch_size": 1, "sequence_length": 512})
    (broken,) = analysis.violations({"batch_size": 1, "sequence_length": 513})
    assert broken.condition == "sequence_length <= 512"
