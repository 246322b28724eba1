"""The short form in which these tests write a model: `inputs | nodes`.

    float[N,3] x, int64[1] axes = {0} | y = Unsqueeze(x, axes)

An input with a value is a constant. The model's output is the first one of its last node.
"""

import re

import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from oracle import assert_exact, judge, ours, parse, written_shapes
from oracle.asserts import spread_of_sizes
from oracle.runtime import Run, describe, input_symbols, make_feeds

_INPUT = re.compile(r"[\w()]+(?:\[[^\]]*\]\)*)? \w+(?: = \{[^}]*\})?")
_OPERATOR = re.compile(r"= ([\w.:]+) ?[<(]")


def model_of(text, opset=21, functions=""):
    inputs, nodes = text.split("|", 1)
    declared = _INPUT.findall(inputs)
    constants = ", ".join(entry for entry in declared if "=" in entry)
    variables = ", ".join(entry for entry in declared if "=" not in entry)
    model = parse(f"({variables}) => (unnamed) <{constants}> {{ {nodes} }} {functions}", opset)
    model.graph.output[0].name = next(filter(None, model.graph.node[-1].output))
    for domain in {node.domain for node in model.graph.node} - {entry.domain for entry in model.opset_import}:
        model.opset_import.add(domain=domain, version=1)
    return model


def strictly(model):
    return ours(model, check_type=True, strict_mode=True)


def positive_sizes(text):
    """For the kernels that crash on an empty tensor."""
    return [entry for entry in spread_of_sizes(input_symbols(model_of(text))) if all(entry.values())]


def exact(text, opset=21, *, sizes=None, feeds=None, but=(), functions=""):
    """Holds strict inference to onnxruntime's runs, and returns the written shapes."""
    return assert_exact(model_of(text, opset, functions), sizes, feeds, engine=strictly, but=but)


def exact_by_reference(text, opset):
    """The same against onnx's reference implementation, for what onnxruntime cannot run."""
    model = model_of(text, opset)
    names = [name for node in model.graph.node for name in node.output if name]
    evaluator = ReferenceEvaluator(model)
    runs = []
    for entry in positive_sizes(text):
        values = evaluator.run(names, make_feeds(model, entry))
        runs.append(Run(entry, dict(zip(names, map(describe, values), strict=True))))
    judgement = judge(strictly(model), runs)
    misses = judgement.having("wrong", "ranked", "unknown")
    assert runs and not misses, judgement.explain(misses)


def inferred(text, opset=21):
    """The written shapes, for a model that nothing runs."""
    return written_shapes(strictly(model_of(text, opset)))


def refused(text, reason, opset=21, functions=""):
    with pytest.raises(onnx.shape_inference.InferenceError, match=reason):
        strictly(model_of(text, opset, functions))


def each(*cases):
    """Runs a test for each `text` at each `opset`. A case is its text, or a tuple of that and its opsets."""
    rows = [
        pytest.param(text, opset, id=f"{_OPERATOR.findall(text)[-1]}-{opset}")
        for text, *opsets in ((case, 21) if isinstance(case, str) else case for case in cases)
        for opset in opsets
    ]
    return pytest.mark.parametrize(("text", "opset"), rows)
