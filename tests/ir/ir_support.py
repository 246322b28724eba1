"""Models for the tests of the onnx-ir passes, and their runs."""

import numpy as np
import onnx
import onnx_ir as ir
from oracle import parse
from oracle.harm import find_harm

BRANCHES = """(float[N,4] x, bool c) => (float[A,B] y) <float[4] w = {1,2,3,4}> {
    s = Shape(x)  r = Reshape(x, s)
    y = If(c) <
        then_branch = a () => (y) { t = Concat<axis = 0>(r, r)  y = Add(t, w) },
        else_branch = b () => (y) <float two = {2}> { t = Mul(r, two)  y = Relu(t) }> }"""
FUNCTION = """(float[N,4] x) => (float[A,B] y) { t = local.Twice<axis = 0>(x)  y = local.Twice(t) }
    <domain: "local", opset_import: ["": 21]>
    Twice <axis: int = 1> (a) => (b) <float[7,7] c> {
        c = Concat<axis: int = @axis>(a, a)  d = Identity(c)  b = Relu(d) }"""
LOOP = """(float[N,4] x) => (y, z) <int64 trips = {3}> {
    y, z = Loop(trips, "", x) <body = b (int64 i, bool go, float[A,B] a) => (bool on, b, c) {
        on = Identity(go)  b = Neg(a)  c = Transpose(b) }> }"""
SEQUENCE = """(float[N,4] x) => (y, o) {
    s = SplitToSequence<axis = 1>(x)  y = ConcatFromSequence<axis = 0>(s)
    e = Optional<type = float[3]>()  o = OptionalHasElement(e) }"""
OMITTED = """(float[N,4] x) => (y, z) <float[4] w = {1,2,3,4}, float top = {1}> {
    y, "", z = LayerNormalization<epsilon = 0.5>(x, w)  u = Clip(x, "", top) }"""
STRINGS = """(float[N,4] x) => (y, z) {
    c = Constant<value = string[2] {"a", "b"}>()  d = Constant<value_strings = ["c"]>()
    y = Concat<axis = 0>(c, d)  f = Constant<value_floats = [1.0, 0.5]>()
    z = Resize<mode = "nearest">(x, "", f) }"""
MODELS = {
    "branches": BRANCHES,
    "function": FUNCTION,
    "loop": LOOP,
    "sequence": SEQUENCE,
    "omitted": OMITTED,
    "strings": STRINGS,
    "minus one": "(float[-1,4] x) => (float[-1,4] y) { t = Identity(x)  y = Relu(t) }",
}


def load(text):
    return ir.from_proto(parse(text))


def normal(message):
    """As onnx-ir would save it."""
    return ir.to_proto(ir.from_proto(message))


def value(graph, name):
    return ir.convenience.create_value_mapping(graph)[name]


def assert_same_runs(original, model):
    """`original` is a ModelProto, with the inputs of the models above."""
    names = [given.name for given in original.graph.input]
    random = np.random.default_rng(0)
    feeds = [{"x": random.random((n, 4), np.float32), "c": np.array(n % 2 == 0)} for n in (1, 2, 5)]
    feeds = [{name: feed[name] for name in names} for feed in feeds]
    # Runs that fail would prove nothing.
    assert find_harm(original, onnx.ModelProto(), feeds)
    assert not find_harm(original, ir.to_proto(model), feeds)
