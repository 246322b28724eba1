"""Convolutions and pools in onnxruntime's layouts, against their CPU kernels."""

import numpy as np
import onnx
import onnxruntime
import pytest
from one_node import QUANTIZATION, described, exact, model_of, strictly
from oracle import assert_exact, parse

WINDOWS = [
    "kernel_shape=[3,2]",
    "kernel_shape=[3,2], strides=[2,3], pads=[1,0,2,1]",
    'kernel_shape=[3,2], strides=[2,1], auto_pad="SAME_UPPER"',
    'kernel_shape=[3,2], strides=[2,2], auto_pad="VALID"',
]
ROUNDED_UP = "kernel_shape=[3,2], strides=[2,3], pads=[1,0,1,1], ceil_mode=1"
SIZES = [{"N": n, "H": h, "W": w} for n, h, w in [(1, 3, 3), (2, 4, 5), (1, 7, 6), (3, 8, 13), (1, 5, 4)]]
NCHWC = "com.microsoft.nchwc"
QUANTIZED_CONV = "(x, s, z, w, s, z, s, z)"


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("float[N,3,H,W] x, float[4,3,3,2] w", 'y = FusedConv<%s, activation="Relu">(x, w)'),
        ("uint8[N,3,H,W] x, uint8[4,3,3,2] w", "y = QLinearConv<%s>" + QUANTIZED_CONV),
        ("uint8[N,H,W,3] x, uint8[4,3,3,2] w", "y = QLinearConv<%s, channels_last=1>" + QUANTIZED_CONV),
        ("float[N,3,H,W] x, int32[N,3,H,W] mask", "y = MaxpoolWithMask<%s>(x, mask)"),
    ],
)
def test_windows(inputs, node, window):
    exact(inputs, node % window, QUANTIZATION, sizes=SIZES)


@pytest.mark.parametrize("window", [*WINDOWS, ROUNDED_UP])
@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("uint8[N,H,W,3] x", "y = NhwcMaxPool<%s>(x)"),
        ("uint8[N,3,H,W] x", "y = QLinearAveragePool<%s>(x, s, z, s, z)"),
        ("uint8[N,H,W,3] x", "y = QLinearAveragePool<%s, channels_last=1>(x, s, z, s, z)"),
    ],
)
def test_pools(inputs, node, window):
    exact(inputs, node % window, QUANTIZATION, sizes=SIZES)


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("uint8[N,3,H,W] x", "y = QLinearGlobalAveragePool(x, s, z, s, z)"),
        ("uint8[N,H,W,3] x", "y = QLinearGlobalAveragePool<channels_last=1>(x, s, z, s, z)"),
        ("uint8[N,H,3] x", "y = QLinearGlobalAveragePool<channels_last=1>(x, s, z, s, z)"),
        ("float[N,3,H,W] x, float[3,2,3,3] w", "y = ConvTransposeWithDynamicPads<strides=[2,3]>(x, w, pads)"),
        ("float[N,3,4,4] x, float[N,H,W,2] grid", "y = GridSample(x, grid)"),
        ("float[1,3,H,W] x, float[N,4] boxes, int32[N] at", "y = CropAndResize(x, boxes, at, size)"),
    ],
)
def test_images(inputs, node):
    exact(inputs, node, QUANTIZATION + ", int64[4] pads = {1, 0, 2, 1}, int32[2] size = {2, 5}", sizes=SIZES)


def test_pads_that_are_data_stay_open():
    model = model_of(
        "float[N,3,H,W] x, float[3,2,3,3] w, int64[4] pads", "y = ConvTransposeWithDynamicPads(x, w, pads)"
    )
    assert described(model) == "float[N,2,?,?]"


@pytest.mark.parametrize(
    "node",
    [
        *(f"y = Conv<{window}>(x, w)" for window in WINDOWS),
        *(
            f"y = {pool}<{window}>(x)"
            for pool in ["MaxPool", "AveragePool"]
            for window in [*WINDOWS, ROUNDED_UP]
        ),
        "y = GlobalAveragePool(x)",
        "y = GlobalMaxPool(x)",
        "y = Upsample<scales=[1,1,2,3]>(x)",
        "y = ReorderInput(x)",
        "y = ReorderOutput<channels=13>(x)",
        "y = ReorderOutput<channels=13, channels_last=1>(x)",
    ],
)
def test_blocked_channels(node):
    exact("float[N,16,H,W] x, float[32,16,3,2] w", node, domain=NCHWC, sizes=SIZES)


def test_channels_padded_to_a_block_depend_on_the_processor():
    node = "y = ReorderInput<channels_last=1>(x)"
    exact("float[N,H,W,32] x", node, domain=NCHWC, sizes=SIZES)
    assert described(model_of("float[N,H,W,20] x", node, domain=NCHWC)) == "float[N,?,H,W]"


def test_a_network_that_onnxruntime_optimized(tmp_path):
    model = parse("""(float[N,3,H,W] x) => (float[] y) {
        a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, first)
        b = Relu(a)
        c = MaxPool<kernel_shape=[2,2]>(b)
        d = Conv(c, second)
        e = GlobalAveragePool(d)
        y = Add(d, e)
    }""")
    for name, shape in [("first", (32, 3, 3, 3)), ("second", (7, 32, 1, 1))]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, np.float32), name))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    optimized = onnx.load(options.optimized_model_filepath)
    assert any(node.domain for node in optimized.graph.node)
    assert_exact(optimized, SIZES, engine=strictly)
