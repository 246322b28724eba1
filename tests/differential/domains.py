"""Recipes for ai.onnx.ml, com.microsoft and strings."""

import numpy as np
from onnx import TensorProto

from .builder import need
from .networks import image, quantized, window
from .sizes import dim, filled, scalar, tensor

ML, MS = "ai.onnx.ml.", "com.microsoft."


def _features(g, kind):
    if not kind.startswith("Tree") and g.chance(0.3):
        return g.input(2)
    return g.input(g.symbol(), 2) if g.chance(0.7) else tensor(g, 2)


def preprocessing(g, x):
    whole = g.op("Cast", x, to=TensorProto.INT64)
    ways = (
        lambda: g.op(ML + "Scaler", x, offset=[0.0], scale=[2.0]),
        lambda: g.op(ML + "Binarizer", x),
        lambda: g.op(ML + "Normalizer", g.pick(x, whole), norm="L1"),
        lambda: g.op(ML + "Imputer", x, imputed_value_floats=[0.0]),
        lambda: g.op(ML + "OneHotEncoder", whole, cats_int64s=[0, 1, 2]),
        lambda: g.op(ML + "LabelEncoder", whole, keys_int64s=[0, 1], values_floats=[1.0, 2.0]),
        lambda: g.op(ML + "CategoryMapper", whole, cats_int64s=[0], cats_strings=["a"]),
        lambda: g.op(
            ML + "ArrayFeatureExtractor",
            x,
            g.pick(0, [0, 0], [[0], [0]], g.input("K", dtype=np.int64, below=1)),
        ),
        lambda: g.op(ML + "FeatureVectorizer", *[tensor(g, least=1)] * 2, inputdimensions=g.ints(2, 1, 3)),
    )
    return g.pick(*ways)()


def _stump(prefix, count):
    nodes = {"treeids": [0] * 3, "nodeids": [0, 1, 2], "featureids": [0] * 3, "values": [0.5] * 3}
    nodes |= {"modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    leaves = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, count - 1], "weights": [1.0, 1.0]}
    return {f"nodes_{k}": v for k, v in nodes.items()} | {f"{prefix}_{k}": v for k, v in leaves.items()}


def regressor(g, _):
    count = g.int(1, 3)
    kind, attributes = g.pick(
        (
            "LinearRegressor",
            {"targets": count, "coefficients": [1.0] * 2 * count, "intercepts": [0.0] * count},
        ),
        ("SVMRegressor", {"coefficients": [1.0, 1.0], "rho": [0.0], "kernel_params": [1.0, 0.0, 1.0]}),
        ("TreeEnsembleRegressor", {"n_targets": count, **_stump("target", count)}),
    )
    return g.op(ML + kind, _features(g, kind), **attributes)


def classifier(g, _):
    count = g.int(2, 4)
    pairs, rows = count * (count - 1) // 2, g.pick(1, 2) if count == 2 else count
    svm = {
        "rho": [0.0] * pairs,
        "kernel_params": [1.0, 0.0, 1.0],
        "coefficients": [1.0] * count * (count - 1),
    }
    svm |= {"vectors_per_class": [1] * count, "support_vectors": [1.0] * 2 * count}
    kind, attributes = g.pick(
        ("LinearClassifier", {"coefficients": [1.0] * 2 * rows, "intercepts": [0.0] * rows}),
        ("SVMClassifier", svm),
        ("SVMClassifier", svm | {"prob_a": [1.0] * pairs, "prob_b": [1.0] * pairs}),
        ("TreeEnsembleClassifier", _stump("class", rows)),
    )
    numbered = "classlabels_int64s" if kind.startswith("Tree") else "classlabels_ints"
    labels = g.pick({numbered: list(range(count))}, {"classlabels_strings": list("abcd"[:count])})
    results = g.op(ML + kind, _features(g, kind), outputs=2, **attributes, **labels)
    if not g.depth and g.chance(0.3):
        g.op(ML + "ZipMap", results[1], classlabels_int64s=list(range(count)))
    return results


def strings(g, x):
    need(g.opset >= 9 and x.rank > 0)
    whole = g.op("Cast", x, to=TensorProto.INT64)
    text = g.op("Cast", whole, to=TensorProto.STRING)
    grams = {
        "min_gram_length": 1,
        "max_gram_length": 1,
        "max_skip_count": 0,
        "ngram_counts": [0],
        "mode": "TF",
    }
    ways = (
        lambda: g.op("TfIdfVectorizer", whole, pool_int64s=[1, 2], ngram_indexes=[0, g.int(1, 4)], **grams),
        lambda: g.op("StringSplit", text, outputs=2, delimiter="1"),
        lambda: g.op("RegexFullMatch", text, pattern="1"),
        lambda: g.op("StringConcat", text, g.op("Cast", tensor(g), to=TensorProto.STRING)),
    )
    return g.pick(*ways)()


def fused(g, x):
    need(x.rank)
    last = filled(g, [dim(g, x, -1)])
    ways = (
        lambda: g.op(MS + g.pick("Gelu", "FastGelu", "QuickGelu"), x),
        lambda: g.op(MS + g.pick("BiasGelu", "FastGelu"), x, last),
        lambda: g.op(MS + "SkipLayerNormalization", x, g.pick(x, tensor(g)), last),
        lambda: g.op(MS + "SkipSimplifiedLayerNormalization", x, x, last),
        lambda: g.op(MS + "FusedGemm", tensor(g, 2), tensor(g, 2), transB=g.maybe(1), activation="Relu"),
        lambda: g.op(MS + "ExpandDims", x, np.int32(g.axis(x.rank + 1))),
    )
    return g.pick(*ways)()


def quantized_contrib(g, x):
    out = (0.5, np.uint8(0))
    way = g.int(0, 5)
    if way == 0:
        return g.op(MS + g.pick("QLinearAdd", "QLinearMul"), *quantized(g, x), *quantized(g, tensor(g)), *out)
    if way == 1:
        return g.op(MS + g.pick("QLinearSigmoid", "QLinearLeakyRelu"), *quantized(g, x), *out)
    if way == 2:
        return g.op(MS + "QLinearConcat", *out, *quantized(g, x), *quantized(g, x), axis=g.axis(x.rank))
    if way == 3:
        return g.op(MS + "QLinearGlobalAveragePool", *quantized(g, image(g)), *out, channels_last=g.int(0, 1))
    if way == 4:
        kernel, attributes = window(g, 2, dilated=False)
        attributes |= {"kernel_shape": kernel, "ceil_mode": g.maybe(1), "channels_last": g.maybe(1)}
        return g.op(MS + "QLinearAveragePool", *quantized(g, image(g, 2)), *out, **attributes)
    a = g.input(*(g.symbol() for _ in range(g.int(1, 2))), 16)
    packed = g.constant(np.ones((3, 1, 8), np.uint8))
    return g.op(MS + "MatMulNBits", a, packed, [1.0] * 3, K=16, N=3, bits=4, block_size=16)


def transformer(g, _):
    batch, seq, keys, past = g.pick(1, g.symbol()), g.symbol(), g.symbol(), g.symbol()
    x, way = g.input(batch, seq, 16), g.int(0, 4)
    if way == 0:
        cache = g.maybe(g.input(2, batch, 2, past, 4))
        weights = g.ones(16, 24), g.ones(24)
        return g.op(MS + "Attention", x, *weights, None, cache, outputs=2 if cache else 1, num_heads=2)
    if way == 1:
        cache = g.pick([], [g.input(batch, 2, past, 8)] * 2)
        kv = [g.input(batch, keys, 16)] * 2
        return g.op(
            MS + "MultiHeadAttention",
            x,
            *kv,
            None,
            None,
            None,
            *cache,
            outputs=3 if cache else 1,
            num_heads=2,
        )
    if way == 2:
        kv, cache = g.input(batch, seq, 8), g.input(batch, 1, past, 8)
        # The cache grows, or is a buffer that is already long enough.
        total = g.op("Add", dim(g, x, 1), dim(g, cache, 2)) if g.chance(0.7) else dim(g, x, 1)
        total = g.op("Cast", total, to=TensorProto.INT32)
        last = g.op("Expand", g.op("Sub", total, np.ones(1, np.int32)), dim(g, x, 0))
        operands = x, kv, kv, cache, cache, last, scalar(g, total)
        return g.op(MS + "GroupQueryAttention", *operands, outputs=3, num_heads=2, kv_num_heads=1)
    ids = g.input(batch, seq, dtype=np.int64, below=1)
    if way == 3:
        return g.op(MS + "RotaryEmbedding", x, ids, g.ones(32, 4), g.ones(32, 4))
    tables = g.ones(3, 4), g.ones(9, 4), None, g.ones(4), g.ones(4)
    return g.op(
        MS + "EmbedLayerNormalization", g.op("Cast", ids, to=TensorProto.INT32), None, *tables, outputs=2
    )


WEIGHTS = {
    regressor: 0.7,
    strings: 0.7,
    classifier: 1,
    preprocessing: 2,
    fused: 1.5,
    quantized_contrib: 1.5,
    transformer: 2,
}
