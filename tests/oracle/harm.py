"""Runs a model as its users do: onnxruntime then folds shapes and shares buffers by the annotations."""

import numpy as np
import onnx
import onnxruntime

_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def _session(model, optimized):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=0)


def _attempt(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:  # its errors share no narrower base
        return error


def _outcomes(model, feeds, optimized):
    """The outputs or the error for each feed; or the error of loading."""
    session = _attempt(_session, model, optimized)
    return session if isinstance(session, Exception) else [_attempt(session.run, None, f) for f in feeds]


def agree(a, b, compares_values=True):
    if isinstance(a, dict):
        return (
            isinstance(b, dict) and a.keys() == b.keys() and agree(*(np.array([*d.values()]) for d in (a, b)))
        )
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(agree, a, b, [compares_values] * len(a)))
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return a is b
    if (a.shape, a.dtype) != (b.shape, b.dtype) or not compares_values:
        return (a.shape, a.dtype) == (b.shape, b.dtype)
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    # Fusions round differently.
    scale = np.abs(a[np.isfinite(a)].astype(float)).max(initial=0) + 1e-3
    return np.allclose(a, b, rtol=0, atol=scale * (2e-2 if a.dtype.itemsize < 4 else 1e-3), equal_nan=True)


def _refusal(model):
    return _attempt(onnx.checker.check_model, model, full_check=True)


def find_harm(original, changed, feeds):
    """How `changed` behaves otherwise than `original` on a list of feeds, in words; None if it does not.

    Only runs count that onnxruntime's kernels complete, and whose result its optimizer leaves as it is.
    """
    if not _refusal(original) and (error := _refusal(changed)):
        return f"fails the full check: {error}"
    text = original.SerializeToString()
    is_fixed = not any(word.encode() in text for word in _RANDOM)
    expected = _outcomes(original, feeds, False)
    if isinstance(expected, Exception):
        return None
    runs = [
        (feed, outputs) for feed, outputs in zip(feeds, expected, strict=True) if isinstance(outputs, list)
    ]
    for optimized in (False, True):
        feeds = [feed for feed, _ in runs]
        found = _outcomes(changed, feeds, optimized)
        outcomes = [found] * len(runs) if isinstance(found, Exception) else found
        for (feed, outputs), outcome in zip(runs, outcomes, strict=True):
            if agree(outputs, outcome, is_fixed):
                continue
            # Some kernels return memory that they never set.
            again = (
                [
                    agree([outputs], _outcomes(model, [feed], optimized), is_fixed)
                    for model in (original, changed)
                ]
                for _ in range(3)
            )
            if all(agreements == [True, False] for agreements in again):
                shapes = {name: np.shape(array) for name, array in feed.items()}
                what = outcome if isinstance(outcome, Exception) else "other outputs"
                return f"with optimizations {'on' if optimized else 'off'} and inputs {shapes}: {what}"
    return None


def _has_rank(value):
    return value.type.tensor_type.HasField("shape") and value.type.tensor_type.elem_type


def embedded(model):
    """The model as it stands in the middle of a larger one, with one more input, `veil`, of shape [?].

    Its inputs are in buffers that a kernel may overwrite, and we know their dims while onnx does not.
    """
    outer = onnx.ModelProto()
    outer.CopyFrom(model)
    graph, node = outer.graph, onnx.helper.make_node
    defaults = {tensor.name for tensor in graph.initializer}
    before = [node("Shape", ["veil"], ["veil.n"]), node("Sub", ["veil.n", "veil.n"], ["veil.0"])]
    for value in graph.input:
        if _has_rank(value) and value.name not in defaults:
            name, value.name = value.name, f"outer.{value.name}"
            before += [
                node("Shape", [value.name], [f"{name}.shape"]),
                node("Add", [f"{name}.shape", "veil.0"], [f"{name}.dims"]),
                node("Reshape", [value.name, f"{name}.dims"], [f"{name}.view"]),
                node("Expand", [f"{name}.view", f"{name}.dims"], [name]),
            ]
    after = [node("Identity", [value.name], [f"after.{value.name}"]) for value in graph.output]
    for value in graph.output:
        value.name = f"after.{value.name}"
    graph.input.append(onnx.helper.make_tensor_value_info("veil", onnx.TensorProto.FLOAT, [None]))
    inner = list(model.graph.node)
    del graph.node[:]
    graph.node.extend(before + inner + after)
    return outer


def harm_when_embedded(model, feed, engine):
    """The first float input gets signs, which a kernel that runs in place can lose."""
    outer, feed = embedded(model), dict(feed)
    if first := next((name for name, a in feed.items() if getattr(a, "dtype", None) == np.float32), None):
        signs = np.random.default_rng(0).choice(np.float32([-1, 1]), feed[first].shape)
        feed[first] = np.asarray(feed[first] * signs)
    names = {value.name.removeprefix("outer."): value.name for value in outer.graph.input}
    feed = {names[name]: data for name, data in (feed | {"veil": np.zeros(1, np.float32)}).items()}
    return find_harm(outer, engine(outer), [feed])
