"""What the tests of harm share."""

import numpy as np
from onnx_light.onnx_optim.shape_inference import infer_shapes
from oracle import assert_sound, make_feeds, parse
from oracle.harm import find_harm

# We know that h has the dims of x, and onnx does not.
HIDDEN = "sx = Shape(x) hx = Mul(sx, one) h = Reshape(x, hx)"
CONSTANTS = "int64[1] one = {1}, int64[1] last = {-1}"


def harmless(text, sizes=({"B": 2}, {"B": 1}), opset=18):
    """Returns the written shapes, once they are found true, harmless and stable."""
    model = parse(text, opset)
    annotated = infer_shapes(model)
    assert find_harm(model, annotated, [signed(make_feeds(model, entry)) for entry in sizes]) is None
    assert infer_shapes(annotated) == annotated
    return assert_sound(model, list(sizes))


def signed(feeds):
    return {name: a - np.float32(1.5) if a.dtype == np.float32 else a for name, a in feeds.items()}


def squeezed_if_one(value):
    """As torch exports `squeeze(-1)`."""
    return f"""s = Shape({value}) d = Gather(s, last) e = Equal(d, one)
        y = If(e) <then_branch = drop () => (float[] a) {{ a = Squeeze({value}, last) }},
                   else_branch = keep () => (float[] b) {{ b = Identity({value}) }}>"""


def either(dead, live):
    return f"""y = If(c) <then_branch = a () => (float[] o) {{ {dead} }},
                         else_branch = b () => (float[] q) {{ q = Identity({live}) }}>"""
