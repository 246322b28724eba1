"""ONNX's own cases of one node, made by calling the operator's function on constants and on arguments."""

import numpy as np
import onnx
import pytest
from onnx_light.onnx_optim.eager import Tensor, argument, build, opset
from oracle.backend_cases import all_cases


def as_array(data):
    return onnx.numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else np.asarray(data)


def plain_cases():
    for case in all_cases():
        graph = case.model.graph
        has_tensors = all(info.type.HasField("tensor_type") for info in (*graph.input, *graph.output))
        if len(graph.node) == 1 and has_tensors and not any(a.HasField("g") for a in graph.node[0].attribute):
            yield case


def call(case, inputs):
    """The outputs of the case's node, for Vars by name."""
    (node,) = case.model.graph.node
    version = next(entry.version for entry in case.model.opset_import if entry.domain == node.domain)
    function = getattr(opset(version, node.domain), node.op_type.lower())
    operands, last = [inputs.get(name) for name in node.input], len(function.schema.inputs) - 1
    if last >= 0 and function.schema.inputs[last].option.name == "Variadic":
        operands[last:] = [operands[last:]]
    keywords = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    if function.schema.min_output != function.schema.max_output:
        keywords["outputs_count"] = len(node.output)
    outputs = function(*operands, **keywords)
    outputs = outputs if isinstance(outputs, tuple) else [outputs]
    return {name: var for name, var in zip(node.output, outputs, strict=True) if name}


def check(case):
    """Returns whether the outputs had values."""
    given, expected = ([as_array(data) for data in part] for part in case.data_sets[0])
    given = dict(zip((info.name for info in case.model.graph.input), given, strict=True))
    arguments = {name: argument(Tensor(array.dtype, array.shape)) for name, array in given.items()}
    model = build(arguments, call(case, arguments))
    if all(info.type.tensor_type.HasField("shape") for info in model.graph.output):
        onnx.checker.check_model(model)

    const = opset(onnx.defs.onnx_opset_version()).const
    outputs = call(case, {name: const(array) for name, array in given.items()}).values()
    for var, array in zip(outputs, expected, strict=True):
        if var.value is None:
            return False
        assert (var.value.dtype.kind, var.value.shape) == (Tensor(array.dtype).dtype.kind, array.shape)
        if var.value.dtype.kind == "U":
            assert var.value.tolist() == array.tolist()
        else:
            actual, wanted = var.value.astype(complex), array.astype(complex)
            np.testing.assert_allclose(actual, wanted, rtol=max(case.rtol, 1e-2), atol=max(case.atol, 1e-5))
    return True


@pytest.mark.filterwarnings("ignore")
def test_all_build_and_only_random_ones_have_no_value():
    valueless = set()
    for case in plain_cases():
        try:
            if not check(case):
                valueless.add(case.model.graph.node[0].op_type)
        except Exception as error:
            raise AssertionError(case.name) from error
    assert valueless == {"Bernoulli", "Dropout"}
