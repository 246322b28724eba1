"""Which of onnxruntime's operators have rules, and that no node can break them."""

import random

import onnx
from onnx_light.onnx_optim._core import registry
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema, get_all_opkernel_def
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference
from oracle import ours, written_shapes

KNOWN = {(domain, name) for domain, name, _ in registry.rules()}
SCRIPT = SymbolicShapeInference(int_max=2**31 - 1, auto_merge=False, guess_output_rank=False, verbose=0)
NUMBERS = [0, 1, 1, 2, 2, 3, 4, 8, -1, -2, 2**31, 2**63 - 1, -(2**63)]
TEXTS = ["", "qsa", "csa", "NOTSET", "SAME_UPPER", "bidirectional"]
TRIALS = 30


def test_every_kernel_has_a_rule():
    assert not {(kernel.domain, kernel.op_name) for kernel in get_all_opkernel_def()} - KNOWN


def test_every_schema_that_defines_its_shapes_has_a_rule():
    undefined = {"EPContext", "Snpe", "GivenTensorFill"}
    assert {
        name for domain, name in {(s.domain, s.name) for s in get_all_operator_schema()} - KNOWN
    } == undefined


def test_every_operator_of_the_symbolic_script_has_a_rule():
    assert not set(SCRIPT.dispatcher_) - {name for _, name in KNOWN}


def random_attribute(kind, draw):
    if kind == "INT":
        return draw.choice(NUMBERS)
    if kind == "INTS":
        return draw.choices(NUMBERS, k=draw.randint(1, 4))
    return draw.choice(TEXTS) if kind == "STRING" else None


def random_model(domain, name, attributes, input_count, draw):
    graph = onnx.GraphProto()
    names = [
        f"x{i}" if draw.random() < 0.85 else "" for i in range(draw.choice([input_count] * 3 + [0, 1, 2]))
    ]
    for each in filter(None, names):
        if draw.random() < 0.3:
            items = draw.choices(NUMBERS, k=draw.choice([0, 1, 1, 2, 4]))
            graph.initializer.append(
                onnx.helper.make_tensor(each, onnx.TensorProto.INT64, [len(items)], items)
            )
        else:
            shape = draw.choices([0, 1, 2, 8, 2**62, "N", "M", None], k=draw.randint(0, 5))
            shape = shape if draw.random() < 0.85 else None
            graph.input.append(onnx.helper.make_tensor_value_info(each, draw.choice([1, 2, 7]), shape))
    outputs = [f"y{i}" for i in range(draw.choice([0, 1, 2, 4, 9]))]
    graph.node.append(onnx.helper.make_node(name, names, outputs, domain=domain, **attributes))
    return onnx.helper.make_model(graph)


def assert_no_negative_dim(model):
    dims = [dim for shape in written_shapes(ours(model)).values() for dim in shape or ()]
    assert all(dim >= 0 for dim in dims if isinstance(dim, int)), onnx.printer.to_text(model)


def test_malformed_nodes():
    draw = random.Random(0)
    schemas = {
        (s.domain, s.name): s for s in get_all_operator_schema() if not onnx.defs.has(s.name, s.domain)
    }
    for (domain, name), schema in sorted(schemas.items()):
        for _ in range(TRIALS):
            given = [a for _, a in sorted(schema.attributes.items()) if a.required or draw.random() < 0.3]
            attributes = {a.name: random_attribute(a.type.name, draw) for a in given}
            assert_no_negative_dim(random_model(domain, name, attributes, len(schema.inputs), draw))
    for name in list(SCRIPT.aten_op_dispatcher_) * TRIALS:
        assert_no_negative_dim(random_model("org.pytorch.aten", "ATen", {"operator": name}, 7, draw))
