"""Operators go into the only branch or body that uses them."""

import random

import numpy as np
import pytest
from eager_support import evaluate, floats, op, run, shape_of, tensor
from onnx_light.onnx_optim._messages import nested_graphs
from onnx_light.onnx_optim.eager import build


def op_types(graph):
    return [node.op_type for node in graph.node if node.op_type not in ("Constant", "Identity")]


def choose(condition, yes, no):
    return op.if_(condition, then_branch=lambda: [yes], else_branch=lambda: [no])[0]


def first_or_zero(x):
    first, zero = op.neg(op.gather(x, op.const(0))), op.const(0, np.float32)
    return choose(op.greater(op.size(x), op.const(0)), first, zero)


def test_an_if_guards_what_was_made_before_it():
    x = tensor("N")
    assert evaluate(first_or_zero(x), x=(x, floats(0))) == 0
    assert evaluate(first_or_zero(x), x=(x, floats(2) + 5)) == -5


def test_a_failure_in_the_other_branch_leaves_the_value():
    text = op.const("no number")
    number = choose(op.equal(op.size(text), op.const(2)), op.cast(text, to=float), op.sin(op.const(1.0)))
    assert number.value == np.sin(1.0) == evaluate(number)


def test_what_a_guarded_operator_needs_does_not_leave_its_branch():
    x, condition = tensor("N"), tensor(dtype=bool)
    y = choose(condition, op.reshape(x, op.const([6])), op.concat([x, x], axis=0))
    assert shape_of(y) == (None,) and shape_of(op.concat([x, op.reduce_sum(y)], axis=0)) == ("1+N",)
    assert evaluate(y, x=(x, floats(2)), c=(condition, np.array(False))).shape == (4,)


def test_a_loop_without_trips_runs_nothing():
    x = tensor("N")
    first = op.gather(x, op.const(0))
    (total,) = op.loop(
        op.size(x), v_initial=[op.const(0, np.float32)], body=lambda _, going, v: (going, op.add(v, first))
    )
    assert [evaluate(total, x=(x, floats(count) + 2)) for count in (0, 3)] == [0, 6]


def test_what_is_shared_stays_outside():
    x, condition = tensor("N"), tensor(dtype=bool)
    both, output, only = op.neg(x), op.abs(x), op.relu(x)
    y = choose(condition, op.sum([both, output, only]), op.exp(both))
    graph = build({"x": x, "c": condition}, {"y": y, "z": output}).graph
    assert list(map(op_types, [graph, *nested_graphs(graph.node)])) == [
        ["Neg", "Abs", "If"],
        ["Exp"],
        ["Relu", "Sum"],
    ]


def test_a_random_number_is_not_drawn_again_in_each_trip():
    noise = op.neg(op.random_uniform(shape=[1]))

    def body(trip, going):
        return going, choose(going, noise, op.const([1], np.float32)), op.random_uniform(shape=[1])

    once, each = op.loop(op.const(8), op.const(True), body=body)
    once, each = run(build({}, {"once": once, "each": each}))
    assert len(np.unique(once)) == 1 < len(np.unique(each))


def grow(rng, pool, depth):
    """Adds to a list of integer Vars, each with a function that computes it from the parameters."""
    for _ in range(rng.randint(2, 6)):
        (a, f), (b, g), (c, h) = (rng.choice(pool[-5:] if rng.random() < 0.7 else pool) for _ in range(3))
        kind = rng.randrange(4 if depth else 2)
        if kind == 0:
            pool.append((op.sub(a, b), lambda given, f=f, g=g: f(given) - g(given)))
        elif kind == 1:
            pool.append((op.add(a, op.const(1)), lambda given, f=f: f(given) + 1))
        elif kind == 2:
            pool.append(grow_if(rng, pool, depth, (a, f), (b, g)))
        else:
            pool.append(grow_loop(rng, pool, depth, (c, h)))
    return pool[-1]


def grow_if(rng, pool, depth, left, right):
    traced = []

    def branch():
        traced.append(grow(rng, list(pool), depth - 1) if rng.random() < 0.5 else rng.choice(pool))
        return traced[-1][0]

    (y,) = op.if_(op.less(left[0], right[0]), then_branch=branch, else_branch=branch)
    no, yes = traced
    if rng.random() < 0.3:
        pool.append(yes)  # it leaves its branch
    return y, lambda given: (yes if left[1](given) < right[1](given) else no)[1](given)


def grow_loop(rng, pool, depth, start):
    traced = []

    def body(trip, going, carried):
        result, step = grow(rng, [*pool, (carried, lambda given: given[carried])], depth - 1)
        traced[:] = carried, step
        return going, result

    (y,) = op.loop(op.const(2), v_initial=[start[0]], body=body)
    carried, step = traced
    return y, lambda given: step({**given, carried: step({**given, carried: start[1](given)})})


@pytest.mark.parametrize("seed", range(40))
def test_nested_control_flow_computes_what_python_does(seed):
    x, y = tensor(dtype=int), tensor(dtype=int)
    result, compute = grow(random.Random(seed), [(x, lambda given: given[x]), (y, lambda given: given[y])], 2)
    model = build({"x": x, "y": y}, {"result": result})
    for a, b in (1, 7), (5, -3):
        assert run(model, x=np.array(a), y=np.array(b))[0] == compute({x: a, y: b})
