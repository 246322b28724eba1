import numpy as np
import onnx
import onnxruntime
from onnx_light.onnx_optim.eager import Tensor, argument, build, opset

op = opset(17)
ml = opset(3, "ai.onnx.ml")


def tensor(*shape, dtype=np.float32):
    return argument(Tensor(dtype, shape))


def shape_of(var):
    return var.unwrap_tensor().shape


def run(model, **feeds):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def evaluate(output, **inputs):
    """What onnxruntime makes of a Var, given a (Var, value) pair for each input."""
    model = build({name: var for name, (var, _) in inputs.items()}, {"result": output})
    return run(model, **{name: value for name, (_, value) in inputs.items()})[0]


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
