"""The cost of constructing one operator, beside Spox, and as the graph grows."""

import itertools
import time

import numpy as np
import spox
import spox.opset.ai.onnx.ml.v3 as spox_ml
import spox.opset.ai.onnx.v17 as spox_op
from onnx_light.onnx_optim import eager

from .timing import RATIO_TITLES, best_time, duration, print_header, print_ratio, print_row

CALLS = 200


def calls(library, op, ml):
    def tensor(*shape):
        return library.argument(library.Tensor(np.float32, shape))

    x, matrix, image, kernel = tensor("N", 64), tensor(64, 64), tensor("N", 3, "H", "W"), tensor(8, 3, 3, 3)
    target, weights, numbers = op.constant(value_ints=[-1, 8, 8]), [0.5] * 4, itertools.count(1)
    features = tensor("N", 2)
    return {
        "Add": lambda: op.add(x, x),
        "MatMul": lambda: op.matmul(x, matrix),
        "Reshape to a constant": lambda: op.reshape(x, target),
        "Cast": lambda: op.cast(x, to=np.int64),
        "Concat": lambda: op.concat([x, x], axis=0),
        "Transpose": lambda: op.transpose(image, perm=[0, 2, 3, 1]),
        "Conv, three attributes": lambda: op.conv(
            image, kernel, kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2]
        ),
        "LeakyRelu, a new alpha each time": lambda: op.leaky_relu(x, alpha=1 / next(numbers)),
        "LinearClassifier": lambda: ml.linear_classifier(
            features, coefficients=weights, intercepts=[0.0, 1.0], classlabels_ints=[0, 1]
        ),
    }


def time_per_call(call):
    return best_time(lambda: [call() for _ in range(CALLS)]) / CALLS


def time_per_operator(count):
    """In one chain that stays alive, with the garbage collector on."""
    op = eager.opset(17)
    x = y = eager.argument(eager.Tensor(np.float32, ("N", "N")))
    start = time.process_time()
    for _ in range(count // 4):
        y = op.relu(op.add(op.transpose(op.matmul(y, x), perm=[1, 0]), y))
    return (time.process_time() - start) / count


def main():
    ours = calls(eager, eager.opsets.v17, eager.opsets.ml_v3)
    print_header(*RATIO_TITLES)
    for name, peer in calls(spox, spox_op, spox_ml).items():
        print_ratio(name, time_per_call(ours[name]), time_per_call(peer), "Spox")
    print()
    print_header("operators in the graph", "time for each")
    for count in (1_000, 10_000, 100_000):
        print_row(f"{count:,}", duration(min(time_per_operator(count) for _ in range(3))))
