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
            if all(agree([outputs], _outcomes(original, [feed], optimized), is_fixed) for _ in range(3)):
                shapes = {name: np.shape(array) for name, array in feed.items()}
                what = outcome if isinstance(outcome, Exception) else "other outputs"
                return f"with optimizations {'on' if optimized else 'off'} and inputs {shapes}: {what}"
    return None
