"""`infer_shapes_model` writes only what has changed, since a message never frees what it replaces."""

import random

import onnx
import pytest
from capped import capped, memory_in_use
from onnx_light.onnx_optim.shape_inference import infer_shapes, infer_shapes_model
from oracle import parse


def make_model(length):
    nodes = " ".join(f"v{i + 1} = Relu(v{i})" for i in range(length))
    outputs = ", ".join(f"v{i}" for i in range(1, length, 5))
    model = parse(f"""(float[N,?,3] v0, bool c) => (y, z, {outputs}) {{
        first = Neg(v0)  {nodes}  found = NonZero(v0)
        y = Transpose(found)  z = If(c) <then_branch = t () => (r) {{ s = Neg(v0)  r = Abs(s) }},
                                         else_branch = e () => (q) {{ q = Abs(v0) }}> }}""")
    for output in model.graph.output:
        output.doc_string = "an output"
        output.type.denotation = "TENSOR"
    return model


def rename_first(model, index):
    model.graph.node[0].output[0] = f"first{index}"


@pytest.mark.parametrize("edit", [lambda model, index: None, rename_first])
def test_memory_stays_flat(edit):
    def growth():
        model = make_model(1000)
        for index in range(600):
            edit(model, index)
            infer_shapes_model(model)
            if index == 100:
                start = memory_in_use("resident")
        return memory_in_use("resident") - start

    assert capped(growth) < 4 << 20


@pytest.mark.parametrize("seed", range(40))
def test_the_result_is_that_of_a_fresh_copy(seed):
    rng, model = random.Random(seed), infer_shapes(make_model(12))
    entries = [onnx.ValueInfoProto.FromString(entry.SerializeToString()) for entry in model.graph.value_info]
    for _ in range(rng.randrange(1, 4)):
        at, other = rng.randrange(len(entries)), rng.randrange(len(entries))
        match rng.randrange(5):
            case 0:
                del entries[at]
            case 1:
                entries.insert(other, entries[at])
            case 2:
                entries.insert(other, entries.pop(at))
            case 3:
                entries[at].ClearField("type")
            case 4:
                entries.insert(at, onnx.ValueInfoProto(name="gone"))
    del model.graph.value_info[:]
    model.graph.value_info.extend(entries)
    rng.choice(model.graph.output).ClearField("type")
    expected, held = infer_shapes(model.SerializeToString()), list(model.graph.output)
    infer_shapes_model(model)
    assert model == expected
    assert held == list(expected.graph.output)
