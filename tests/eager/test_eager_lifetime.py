"""Long graphs, long-lived processes and threads."""

import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

from eager_support import op, shape_of, tensor
from onnx_light.onnx_optim.eager import _engine, build, override


def chain(start, length, step=op.neg):
    for _ in range(length):
        start = step(start)
    return start


def churn(count, stem="d"):
    """Builds and drops graphs with new names, and returns the most that the engine held."""
    most = 0
    for index in range(count):
        x = tensor(f"{stem}{index}")
        assert shape_of(op.concat([x, x], axis=0)) == (f"2*{stem}{index}",)
        most = max(most, _engine._engine.bytes_used())
    return most


def test_long_chains_need_no_stack():
    def work():
        x = tensor("N")
        assert len(build({"x": x}, {"y": chain(x, 20_000)}).graph.node) == 20_000
        return chain(op.const([1] * 300), sys.getrecursionlimit() + 1).value[0]

    previous = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(work).result() == (-1) ** (sys.getrecursionlimit() + 1)
    finally:
        threading.stack_size(previous)


def test_memory_is_reclaimed_while_old_variables_keep_what_they_know():
    x, condition = tensor("N", None), tensor(dtype=bool)
    count = op.non_zero(chain(x, 2000))
    target = op.cast(op.exp(op.const([1.0])), to=int)
    (either,) = op.if_(condition, then_branch=lambda: op.neg(x), else_branch=lambda: x)
    churn(1)
    assert churn(20_000) < 8 << 20
    assert _engine._is_stale(count._node)

    assert op.equal(op.shape(count), op.shape(op.neg(count))).value.all()
    assert op.equal(op.shape(either), op.shape(x)).value.all()
    assert shape_of(op.expand(op.const(1), target)) == (2,)
    assert shape_of(op.concat([x, tensor("N", None)], axis=0)) == ("2*N", None)


def test_a_cycle_through_a_replaced_rule_is_collected():
    class Layer:
        def negate(self, value):
            return -value

    layer = Layer()
    with override(op.neg, values=layer.negate):
        layer.output = op.relu(op.neg(tensor(2)))
    layer = weakref.ref(layer)
    gc.collect()
    assert layer() is None


def test_threads_share_variables():
    shared = chain(tensor("N"), 100)

    def work(stem):
        for _ in range(10):
            churn(300, stem)
            assert shape_of(op.concat([shared, tensor(stem)], axis=0)) == (f"N+{stem}",)

    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, "abcd"))
    finally:
        sys.setswitchinterval(previous)
