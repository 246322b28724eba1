"""`trust_declared` and `trust_defaults` reach the core from every interface."""

import subprocess
import sys

import onnx
import pytest
from onnx_light.onnx_optim import shape_inference
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.compat import patch
from onnx_light.onnx_optim.symbolic_shape_infer import SymbolicShapeInference
from oracle import parse, written_shapes

# Each model gives `y` the shape [3,4] only to those who trust it.
MODELS = {
    "trust_defaults": "(float[12] x, int64[2] s) => (y) <int64[2] s = {3, 4}> { y = Reshape(x, s) }",
    "trust_declared": """(float[12] x, float[2] f) => (y) <float[3,4] r> {
        s = Cast<to = 7>(f)  r = Reshape(x, s)  y = Relu(r) }""",
}


def flag(option, trust):
    return ("--" if trust else "--no-") + option.replace("_", "-")


def written():
    return written_shapes(onnx.load("out.onnx"))["y"]


def by_copy(model, **options):
    return written_shapes(shape_inference.infer_shapes(model, **options))["y"]


def by_model(model, **options):
    shape_inference.infer_shapes_model(model, **options)
    return written_shapes(model)["y"]


def by_path(model, **options):
    shape_inference.infer_shapes_path("m.onnx", "out.onnx", **options)
    return written()


def by_analysis(model, **options):
    return shape_inference.analyze(model, **options).shape("y")


def by_symbolic_class(model, **options):
    return written_shapes(SymbolicShapeInference.infer_shapes(model, **options))["y"]


def by_patched_onnx(model, **options):
    with patch(**options):
        onnx.shape_inference.infer_shapes_path("m.onnx", "out.onnx")
        assert written_shapes(onnx.shape_inference.infer_shapes(model))["y"] == written()
    return written()


def by_patched_helper(model, **options):
    from onnxruntime.transformers import shape_infer_helper

    with patch(**options):
        helper = shape_infer_helper.SymbolicShapeInferenceHelper(model)
        assert helper.infer({})
        assert list(written_shapes(helper.infer_shapes(model))["y"]) == helper.get_edge_shape("y")
    return tuple(helper.get_edge_shape("y"))


def by_command(model, **options):
    assert main(["infer", "m.onnx", "-o", "out.onnx", flag(*options.popitem())]) == 0
    return written()


def by_run(model, **options):
    tool = "-m onnxruntime.tools.symbolic_shape_infer --input m.onnx --output out.onnx"
    subprocess.run(
        [sys.executable, "-m", "onnx_light", "run", flag(*options.popitem()), *tool.split()], check=True
    )
    return written()


@pytest.mark.parametrize("option", MODELS)
@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        by_copy,
        by_model,
        by_path,
        by_analysis,
        by_symbolic_class,
        by_patched_onnx,
        by_patched_helper,
        by_command,
        by_run,
    ],
)
def test_every_interface(tmp_path, monkeypatch, shape, option, trust):
    monkeypatch.chdir(tmp_path)
    model = parse(MODELS[option])
    onnx.save(model, "m.onnx")
    assert (shape(model, **{option: trust}) == (3, 4)) == trust


def test_the_innermost_open_block_decides():
    def is_trusted():
        return written_shapes(onnx.shape_inference.infer_shapes(parse(MODELS["trust_defaults"])))["y"] == (
            3,
            4,
        )

    with patch(trust_defaults=True):
        with patch(trust_defaults=False):
            assert not is_trusted()
        assert is_trusted()
