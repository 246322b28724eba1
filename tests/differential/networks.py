"""Recipes for the operators of neural networks and signals."""

import numpy as np
from onnx import TensorProto

from .builder import need
from .sizes import FACTORS, cut, dim, filled, scalar, size, tensor, vector


def image(g, spatial=None):
    """[batch, channels, ...]: a fresh input, or an earlier tensor, whose dims are formulas."""
    spatial = spatial or g.pick(1, 1, 2, 2, 3)
    if g.chance():
        return tensor(g, spatial + 2)
    return g.input(
        g.pick(1, 2, g.symbol()), g.pick(1, 2, 4, 4, g.symbol()), *(g.symbol() for _ in range(spatial))
    )


def window(g, spatial, dilated=True):
    padding = g.pick("VALID", "SAME_UPPER", "SAME_LOWER", "NOTSET", None, None, None)
    kernel = g.ints(spatial, 1, 4)
    pads = [g.int(0, k - 1 + g.chance(0.1)) for k in kernel * 2]
    return kernel, {
        "auto_pad": padding,
        "pads": pads if padding in (None, "NOTSET") and g.chance(0.7) else None,
        "strides": g.ints(spatial, 1, 3) if g.chance(0.8) else None,
        "dilations": g.ints(spatial, 1, 3) if dilated and g.chance(0.3) else None,
    }


def quantized(g, x):
    """The values, scale and zero point."""
    return g.op("Cast", x, to=TensorProto.UINT8), 0.5, np.uint8(0)


def convolution(g, _):
    x = image(g)
    kernel, attributes = window(g, x.rank - 2)
    group = g.pick(1, 2) if x.shape[1] % 2 == 0 else 1
    attributes |= {"group": group, "kernel_shape": g.maybe(kernel)}
    if g.chance(0.15):
        kernel[0], attributes["kernel_shape"] = g.symbol(), None
    w = g.input(g.pick(2, 4, 4, g.symbol()), x.shape[1] // group, *kernel)
    way = g.int(0, 7)
    if way == 0:
        return g.op("ConvInteger", quantized(g, x)[0], quantized(g, w)[0], **attributes)
    if way == 1:
        return g.op("QLinearConv", *quantized(g, x), *quantized(g, w), 0.5, np.uint8(0), **attributes)
    if way == 2:
        return g.op("com.microsoft.FusedConv", x, w, activation="Relu", **attributes)
    return g.op("Conv", x, w, g.maybe(g.ones(w.shape[0])), **attributes)


def transposed_convolution(g, _):
    x = image(g)
    kernel, attributes = window(g, x.rank - 2)
    if g.chance(0.4):
        attributes["output_padding"] = [g.int(0, s - 1) for s in attributes["strides"] or [1] * len(kernel)]
    if g.chance(0.15):
        attributes["output_shape"] = g.ints(len(kernel), 2, 9)
    group = g.pick(1, 2) if x.shape[1] % 2 == 0 else 1
    return g.op(
        "ConvTranspose", x, g.input(x.shape[1], g.pick(1, 3, g.symbol()), *kernel), group=group, **attributes
    )


def pool(g, _):
    x = image(g)
    kind, dilated_since = g.pick(("MaxPool", 10), ("MaxPool", 10), ("AveragePool", 19), ("LpPool", 18))
    kernel, attributes = window(g, x.rank - 2, g.opset >= dilated_since)
    attributes["ceil_mode"] = g.maybe(1) if g.opset >= (18 if kind == "LpPool" else 10) else None
    if kind == "AveragePool":
        attributes["count_include_pad"] = g.maybe(1)
    return g.op(kind, x, outputs=g.int(1, 2) if kind == "MaxPool" else 1, kernel_shape=kernel, **attributes)


def unpool(g, _):
    x = image(g, 2)
    indices = filled(g, [g.op("Shape", x)], np.int64(0))
    pads = g.maybe(g.ints(4, 0, 1))
    return g.op(
        "MaxUnpool", x, indices, kernel_shape=g.ints(2, 2, 3), strides=g.maybe(g.ints(2, 1, 3)), pads=pads
    )


def resize(g, x):
    axes = g.maybe(g.axes(x.rank)) if g.opset >= 18 else None
    count = len(axes) if axes else x.rank
    need(0 < count < 5)
    scales = [abs(g.pick(*FACTORS)) if g.chance(0.6) else 1.0 for _ in range(count)]
    if g.opset < 10:
        return g.moved(9, "Upsample", x, scales=[max(scale, 1.0) for scale in scales])
    if g.opset == 10:
        return g.op("Resize", x, scales)
    nothing = np.zeros(0, np.float32) if g.opset < 13 or g.chance(0.2) else None
    if g.chance(0.1):
        roi = [0.25] * count + [0.75] * count
        return g.op("Resize", x, roi, scales, axes=axes, coordinate_transformation_mode="tf_crop_and_resize")
    if g.chance():
        return g.op("Resize", x, nothing, scales, axes=axes)
    target = vector(g, [size(g, 1, 8, 21) if g.chance() else dim(g, x, a) for a in axes or range(count)])
    if g.chance(0.2) and not axes:
        wanted, present = (g.op("Cast", v, to=TensorProto.FLOAT) for v in (target, g.op("Shape", x)))
        return g.op("Resize", x, nothing, g.op("Div", wanted, g.op("Max", present, 1.0)))
    policy = g.pick(None, None, "not_larger", "not_smaller") if g.opset >= 18 else None
    return g.op("Resize", x, nothing, nothing, target, axes=axes, keep_aspect_ratio_policy=policy)


def on_image(g, _):
    x, way = image(g, 2), g.int(0, 6)
    if way == 0:
        return g.op(g.pick("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), x)
    if way in (1, 2):
        return g.op(g.pick("SpaceToDepth", "DepthToSpace"), x, blocksize=g.pick(1, 2, 2, 3))
    if way == 3:
        return g.op("GridSample", x, filled(g, [dim(g, x, 0), size(g, 1, 3, 21), size(g, 1, 3, 21), 2]))
    if way == 4:
        target = vector(g, [dim(g, x, 0), 2, size(g, 2, 4, 21), dim(g, x, 3)])
        return g.op("AffineGrid", filled(g, [dim(g, x, 0), 2, 3]), target)
    regions = g.symbol()
    if way == 5:
        return g.op("MaxRoiPool", x, g.input(regions, 5, below=1), pooled_shape=g.ints(2, 1, 3))
    images = g.input(regions, dtype=np.int64, below=1)
    return g.op("RoiAlign", x, g.input(regions, 4), images, output_height=g.maybe(2), output_width=g.maybe(3))


def columns_to_image(g, _):
    block, extent = g.ints(2, 1, 2), [size(g, 2, 5, 21) for _ in "hw"]
    across = [g.op("Sub", vector(g, [e]), [b - 1]) for e, b in zip(extent, block, strict=True)]
    columns = filled(g, [size(g, 1, 2, 13), block[0] * block[1] * g.int(1, 2), g.op("Mul", *across)])
    return g.op("Col2Im", columns, vector(g, extent), block)


def matmul(g, x):
    need(x.rank)
    lead = [size(g, 1, 2, 13) for _ in range(g.int(0, 2))]
    y = tensor(g, least=1) if g.chance() else filled(g, [*lead, dim(g, x, -1), size(g, 1, 4, 21)])
    way = g.int(0, 8)
    if way == 0:
        return g.op("MatMulInteger", quantized(g, x)[0], quantized(g, y)[0])
    if way == 1:
        return g.op("QLinearMatMul", *quantized(g, x), *quantized(g, y), 0.5, np.uint8(0))
    if way == 2:
        flags = {name: g.pick(None, None, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
        return g.op("com.microsoft.FusedMatMul", x, y, **flags)
    if way == 3:
        return g.op("com.microsoft.DynamicQuantizeMatMul", x, *quantized(g, y))
    return g.op("MatMul", x, y)


def gemm(g, _):
    bias = tensor(g, g.int(0, 2)) if g.opset < 11 or g.chance() else None
    return g.op("Gemm", tensor(g, 2), tensor(g, 2), bias, transA=g.maybe(1), transB=g.maybe(1))


def einsum(g, _):
    terms = ["".join(g.rng.choices("ijkB", k=g.int(1, 3))) for _ in range(g.int(1, 3))]
    dots = g.pick("", "", "...")
    extra = g.int(0, 2) if dots else 0
    operands = [tensor(g, len(term) + extra) for term in terms]
    letters = sorted(set("".join(terms)))
    kept = "".join(g.rng.sample(letters, g.int(0, len(letters))))
    result = g.pick("", f"->{dots}{kept}", f" -> {kept}{dots}")
    return g.op("Einsum", *operands, equation=",".join(dots + term for term in terms) + result)


def recurrent(g, _):
    kind, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    x = tensor(g, 3) if g.chance() else g.input(g.symbol(), g.symbol(), 2)
    direction, hidden = g.pick(None, "reverse", "bidirectional"), g.int(1, 3)
    ways = 1 + (direction == "bidirectional")
    weights = g.ones(ways, gates * hidden, x.shape[2]), g.ones(ways, gates * hidden, hidden)
    state = g.input(ways, g.symbol(), hidden) if g.chance(0.3) else None
    outputs = g.int(1, 2 + (kind == "LSTM"))
    return g.op(
        kind, x, *weights, None, None, state, outputs=outputs, hidden_size=hidden, direction=direction
    )


def normalization(g, x):
    need(x.rank > 1)
    way = g.int(0, 5)
    if way < 2:
        axis = g.axis(x.rank)
        scale = filled(g, [cut(g, g.op("Shape", x), axis, x.rank)])
        kind, most = g.pick(
            ("LayerNormalization", 3), ("RMSNormalization", 1), ("SimplifiedLayerNormalization", 1)
        )
        return g.op(kind, x, scale, outputs=g.int(1, most), axis=axis)
    channel = filled(g, [dim(g, x, 1)]) if g.chance(0.7) else g.input(g.symbol())
    if way == 2:
        training = g.maybe(1) if g.opset >= 14 else None
        return g.op(
            "BatchNormalization", x, *[channel] * 4, outputs=3 if training else 1, training_mode=training
        )
    if way == 3:
        return g.op("InstanceNormalization", x, channel, channel)
    if way == 4:
        return g.op("GroupNormalization", x, channel, channel, num_groups=g.int(1, 2))
    kind, attributes = g.pick(
        ("LpNormalization", {}), ("LRN", {"size": 3}), ("MeanVarianceNormalization", {"axes": [0]})
    )
    return g.op(kind, x, **attributes)


def quantization(g, x):
    if g.chance(0.3):
        return g.op("DynamicQuantizeLinear", x, outputs=3)
    zero = g.pick(None, np.uint8(0), np.int8(0))
    if g.chance():
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, 0.5, zero), 0.5, zero)
    axis = g.axis(x.rank)
    scales = filled(g, [dim(g, x, axis)], np.float32(1))
    return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scales, axis=axis), scales, axis=axis)


def loss(g, x):
    need(x.rank > 1)
    labels = filled(g, [dim(g, x, axis) for axis in range(x.rank) if axis != 1], np.int64(0))
    kind, most = g.pick(("NegativeLogLikelihoodLoss", 1), ("SoftmaxCrossEntropyLoss", 2))
    return g.op(kind, x, labels, outputs=g.int(1, most), reduction=g.pick(None, "none", "sum"))


def signal(g, _):
    way, length = g.int(0, 3), scalar(g, size(g, 1, 8))
    if way == 0:
        return g.op(g.pick("HannWindow", "HammingWindow", "BlackmanWindow"), length, periodic=g.maybe(0))
    if way == 1:
        return g.op("MelWeightMatrix", scalar(g, size(g, 1, 4)), length, 8000, 0.0, 2000.0)
    onesided = g.pick(None, 0, 1)
    if way == 2:
        x = g.input(g.symbol(), g.symbol(), *[g.symbol()] * g.int(0, 1), g.int(1, 2))
        axis, flags = g.maybe(g.pick(1, -2)), {"onesided": onesided, "inverse": g.pick(None, None, 1)}
        if g.opset >= 20:
            return g.op("DFT", x, g.maybe(length), axis, **flags)
        return g.op("DFT", x, g.maybe(length), axis=axis, **flags)
    taper = g.maybe(g.op("HannWindow", length))
    x = g.input(g.symbol(), g.symbol(), 1)
    return g.op("STFT", x, g.int(1, 3), taper, g.maybe(length) if taper else length, onesided=onesided)


def attention(g, _):
    need(g.opset >= 23)
    batch, queries, keys = (g.symbol() for _ in range(3))
    if g.chance(0.3):
        angles = g.input(batch, queries, 2)
        return g.op("RotaryEmbedding", g.input(batch, 2, queries, 4), angles, angles)
    past = g.symbol()
    cache = g.pick([], [g.input(batch, 2, past, 4), g.input(batch, 2, past, 6)])
    if g.chance():
        qkv = g.input(batch, 4, queries, 4), g.input(batch, 2, keys, 4), g.input(batch, 2, keys, 6)
        heads = {}
    else:
        qkv = g.input(batch, queries, 16), g.input(batch, keys, 8), g.input(batch, keys, 12)
        heads = {"q_num_heads": 4, "kv_num_heads": 2}
    return g.op("Attention", *qkv, None, *cache, outputs=g.int(3, 4) if cache else 1, **heads)


WEIGHTS = {
    **dict.fromkeys((unpool, columns_to_image, loss), 0.7),
    **dict.fromkeys((gemm, recurrent, quantization), 1.5),
    **dict.fromkeys((transposed_convolution, on_image, matmul, einsum, normalization, signal, attention), 3),
    **dict.fromkeys((convolution, pool, resize), 4),
}
