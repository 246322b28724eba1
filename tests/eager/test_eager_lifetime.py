"""Long graphs, long-lived processes and threads."""

import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from eager_support import op, shape_of, tensor
from onnx_light.onnx_optim._core import eager as core
from onnx_light.onnx_optim.eager import InferenceError, build, override
from onnx_light.onnx_optim.shape_inference import register_rule, unregister_rule


def chain(start, length, step=op.neg):
    for _ in range(length):
        start = step(start)
    return start


def churn(start, count, stem="d"):
    """Adds to the graph of a vector of N and drops that again. Returns the most that the graph held."""
    most = 0
    for index in range(count):
        joined = op.concat([start, tensor(f"{stem}{index}")], axis=0)
        assert shape_of(joined) == (f"N+{stem}{index}",)
        most = max(most, core.bytes_used(joined._node.results[0][0]))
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
    sizes = tensor(2, dtype=int)
    filled = op.expand(x, sizes)
    assert churn(op.reduce_sum(x, op.const([1]), keepdims=0), 20_000) < 4 << 20

    assert op.equal(op.shape(count), op.shape(op.neg(count))).value.all()
    assert op.equal(op.shape(either), op.shape(x)).value.all()
    assert op.equal(op.shape(filled), op.shape(op.expand(x, sizes))).value.all()
    assert shape_of(op.expand(op.const(1), target)) == (2,)
    assert shape_of(op.concat([x, tensor("N", None)], axis=0)) == ("2*N", None)


def test_the_cycle_collector_sees_variables():
    x = tensor(2)
    y = op.neg(x)
    assert all(map(gc.is_tracked, (y, y._node, y._node.inputs)))


def test_unrelated_graphs_change_nothing():
    def shapes(stem):
        a, b = tensor(f"{stem}a", 3), tensor(f"{stem}b", 3)
        scaled = op.mul(op.cast(op.shape(a), to=float), op.const([3.0, 1.0]))
        results = op.concat([a, b], axis=1), op.concat([a, a], axis=0), op.expand(a, op.cast(scaled, to=int))
        return [str(shape_of(result)).replace(stem, "") for result in results]

    # The same names: in another order, under a need, and as a label that reads like a formula.
    others = [tensor("usedb"), tensor("2*useda"), op.reshape(tensor("useda"), op.const([5]))]
    others += [op.concat([tensor("useda")] * 3, axis=0), op.matmul(tensor("usedb"), tensor(7))]
    assert shapes("used") == shapes("fresh")
    assert shapes("used")[:2] == ["('a', 6)", "('2*a', 3)"]


def test_graphs_that_meet_keep_what_they_know():
    x, y = tensor("N", None), tensor("N", "M")
    target, flat = op.shape(x), op.reshape(y, op.const([-1]))
    large = chain(flat, 500)
    assert op.equal(op.shape(op.expand(op.reduce_sum(large), target)), op.shape(x)).value.all()
    assert shape_of(op.concat([op.reduce_sum(x, op.const([1]), keepdims=0), large], axis=0)) == ("M*N+N",)


def test_masks_keep_their_counts_when_graphs_meet():
    first, second = tensor(9, dtype=bool), tensor(9, dtype=bool)
    found = op.non_zero(first)
    op.mul(chain(op.cast(second, to=float), 500), op.cast(first, to=float))
    counts = [op.shape(op.non_zero(mask)) for mask in (first, second)]
    assert op.equal(op.shape(found), counts[0]).value.all()
    assert op.equal(*counts).value is None


@pytest.fixture
def relu_rule():
    yield register_rule("", "Relu")
    unregister_rule("", "Relu")


def test_a_registered_rule_serves_the_builder(relu_rule):
    x = tensor("N")
    assert shape_of(op.relu(x)) == ("N",)

    @relu_rule
    def longer(node):
        (size,) = node.inputs[0].shape
        node.require(size != 3, "not three")
        node.set_output(0, node.inputs[0].dtype, [size + shape_of(op.neg(tensor(2)))[0]])

    assert shape_of(op.relu(x)) == ("2+N",)
    with pytest.raises(InferenceError, match="not three"):
        op.relu(tensor(3))


def test_a_rule_cannot_add_to_its_own_graph(relu_rule):
    x = tensor("N")
    relu_rule(lambda node: op.neg(x))
    with pytest.raises(RuntimeError, match="cannot add"):
        op.relu(x)
    assert shape_of(op.neg(x)) == ("N",)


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
            churn(shared, 300, stem)
            assert shape_of(op.concat([shared, tensor(stem)], axis=0)) == (f"N+{stem}",)

    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, "abcd"))
    finally:
        sys.setswitchinterval(previous)
