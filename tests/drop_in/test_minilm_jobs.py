"""onnxruntime's and onnx's tools, unchanged, on all-MiniLM-L6-v2."""

import collections
import shutil

import minilm_jobs as jobs
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_light.onnx_optim.compat import patch

FEEDS = [jobs.feeds(3, 9, seed=7), jobs.feeds(1, 21, seed=8)]


def outputs(model):
    session = onnxruntime.InferenceSession(model)
    return np.concatenate([session.run(None, feeds)[-1].ravel() for feeds in FEEDS])


def operators(path):
    return collections.Counter(node.op_type for node in onnx.load(path).graph.node)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm")
    yield shutil.copy(jobs.download(), folder / "original.onnx")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def optimized(original):
    with patch():
        jobs.optimize(original, original.with_name("optimized.onnx"))
    return original.with_name("optimized.onnx")


@pytest.fixture(scope="module")
def expected(original):
    return outputs(original)


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "result.onnx"
    shutil.rmtree(tmp_path)


def test_pre_process(original, expected, result):
    with patch():
        jobs.pre_process(original, result)
    assert list(result.parent.iterdir()) == [result]
    np.testing.assert_allclose(outputs(result), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("job", "operator", "count"),
    [(jobs.quantize_dynamic, "MatMulInteger", 18), (jobs.quantize_static, "QuantizeLinear", 36)],
)
def test_quantization_after_the_optimizer(optimized, expected, result, job, operator, count):
    with patch():
        job(optimized, result)
    assert operators(result)[operator] == count
    assert cosine(outputs(result), expected) > 0.8  # eight bits, on random tokens


def test_extraction(original, optimized, result):
    whole = onnx.load(original)
    whole.graph.output.add(name=jobs.LAYER_OUTPUT)
    expected = outputs(whole.SerializeToString())
    for source in original, optimized:
        with patch():
            jobs.extract(source, result)
        np.testing.assert_allclose(outputs(result), expected, atol=1e-4)


def test_the_optimizer_keeps_its_fusions(optimized, expected):
    fused = {"EmbedLayerNormalization": 1, "SkipLayerNormalization": 12, "Attention": 6, "BiasGelu": 6}
    assert operators(optimized).items() >= fused.items()
    np.testing.assert_allclose(outputs(optimized), expected, atol=1e-4)


def test_float16(original, optimized, expected, result):
    for source in original, optimized:
        with patch():
            jobs.to_float16(source, result)
        assert result.stat().st_size < 0.6 * source.stat().st_size
        np.testing.assert_allclose(outputs(result), expected, atol=0.05)
