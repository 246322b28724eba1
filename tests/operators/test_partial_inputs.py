"""With an input's dims or rank withheld from ONNX's own cases, onnx-light knows no less than onnx."""

import copy

from oracle import backend_cases, judge, ours
from oracle.engines import onnx_own
from oracle.runtime import subgraphs

# onnxruntime runs these at sizes that the standard rules out, or gives another size.
LEFT_OPEN = {"AveragePool", "NegativeLogLikelihoodLoss", "PRelu"}


def withheld(model):
    for index, value in enumerate(model.graph.input):
        if not value.type.HasField("tensor_type"):
            continue
        variant = copy.deepcopy(model)
        tensor = variant.graph.input[index].type.tensor_type
        for dim in tensor.shape.dim:
            dim.Clear()
        yield variant
        tensor.ClearField("shape")
        yield variant


def one_case_of_each_form():
    forms = {}
    for case in backend_cases.all_cases():
        node, *others = case.model.graph.node
        if not others and node.op_type not in LEFT_OPEN:
            forms.setdefault((node.op_type, len(node.input), *(a.name for a in node.attribute)), case)
    return forms.values()


def test_no_less_than_onnx():
    compared = 0
    for case in one_case_of_each_form():
        model, run = backend_cases.prepare(case, "static")
        for variant in withheld(model):
            # onnx believes what a body declares.
            trust = True if subgraphs(variant.graph.node[0]) else None
            found = judge(ours(variant, strict_mode=True, trust_declared=trust), [run])
            assert not found.having("wrong"), case.name
            theirs = judge(onnx_own(variant), [run])
            assert set(theirs.having("exact")) <= set(found.having("exact")), case.name
            assert not set(theirs.having("ranked")) & set(found.having("unknown")), case.name
            compared += 1
    assert compared > 500
