"""Writes the fuzzers' first inputs: python cpp/tests/fuzz/seeds.py FOLDER"""

import contextlib
import random
import re
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx_light.onnx_optim._core import registry
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

TESTS = Path(__file__).parents[3] / "tests"
RANDOM_GRAPHS = 150
VARIANTS = 3

FORMULAS = ["a", "a+1;a", "2*a//a", "max(a,b)-min(a,b);a^b", "(a&b)%3", "floor(a/2)+ceiling(b/3)", "a;d//5"]
FORMULAS += ["(a*b)/:b", "-a**2", "CeilToInt(a,2)", "(past + 1)*2", "onnx::Gather_3", "é+1"]

DECLARING_BRANCH = """<ir_version: 10, opset_import: ["" : 21]> g (float[N] x, bool c) => (y) {
    y = If(c) <then_branch = t () => (r) <int64[1,unk__7] found> { found = NonZero(x)  r = Neg(found) },
               else_branch = e () => (int64[1,count] q) { q = NonZero(x) }> }"""

# What rules compare string attributes with, and an equation.
RULES = Path(__file__).parents[2] / "src" / "rules"
SOURCES = "".join(path.read_text() for path in sorted(RULES.rglob("*.cc")))
WORDS = [*sorted(set(re.findall(r'[=!]= "(\w+)"', SOURCES))), "i...j,jk->ik"]


def attribute(name, kind, rank, rng):
    def small():
        return rng.choice([0, 1, 1, 2, 2, 4, -1])

    count = rng.choice([max(rank - 2, 1), rank, 2, 2 * max(rank - 2, 1)])
    values = {
        AttributeProto.INT: small(),
        AttributeProto.FLOAT: rng.choice([0.5, 1.0, 2.0]),
        AttributeProto.STRING: rng.choice(WORDS),
        AttributeProto.INTS: [rng.choice([1, 1, 2, small()]) for _ in range(count)],
        AttributeProto.FLOATS: [0.5] * rng.choice([count, 200]),
        AttributeProto.STRINGS: ["a"] * count,
        AttributeProto.TENSOR: numpy_helper.from_array(np.arange(count)),
        AttributeProto.TYPE_PROTO: helper.make_tensor_type_proto(TensorProto.FLOAT, ["N"]),
        AttributeProto.SPARSE_TENSOR: onnx.SparseTensorProto(values=TensorProto(data_type=1), dims=[2]),
        AttributeProto.GRAPH: onnx.parser.parse_graph("body (i, go, x) => (go, y) { y = Add(x, x) }"),
    }
    return [helper.make_attribute(name, values[kind], attr_type=kind)] if kind in values else []


def one_node(domain, op_type, opset, schema, rng):
    """A graph that fits the schema roughly; the mutator does the rest."""
    rank = rng.randint(1, 4)
    graph = onnx.GraphProto(name="one")
    node = graph.node.add(domain=domain, op_type=op_type)
    for index in range(
        rng.randint(schema.min_input, min(schema.max_input, schema.min_input + 16)) if schema else 3
    ):
        name = f"x{index}"
        node.input.append(name)
        if index and rng.random() < 0.3:
            data = np.array([rng.randint(0, 3) for _ in range(rng.choice([1, rank]))])
            graph.initializer.append(numpy_helper.from_array(data, name))
        else:
            dims = [rng.choice(["N", "M", "K", 4]) for _ in range(rng.choice([rank, rank, 1, 2]))]
            graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, dims))
    for index in range(
        rng.randint(max(schema.min_output, 1), min(schema.max_output, schema.min_output + 8)) if schema else 1
    ):
        node.output.append(f"y{index}")
        graph.output.add(name=f"y{index}")
    for name, spec in sorted(schema.attributes.items()) if schema else ():
        if spec.required or rng.random() < 0.5:
            node.attribute.extend(attribute(name, int(spec.type), rank, rng))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)])


def models():
    sys.path.append(str(TESTS))
    from differential.cases import generate
    from differential.checks import Died, Isolated

    for path in sorted((TESTS / "reports").glob("*.onnxtxt")):
        yield path.stem, onnx.parser.parse_model(path.read_text())
    yield "declaring-branch", onnx.parser.parse_model(DECLARING_BRANCH)
    isolated = Isolated()
    for seed in range(RANDOM_GRAPHS):
        with contextlib.suppress(Died):
            yield f"random-{seed}", isolated(generate, seed).model
    schemas = {}
    for schema in [*get_all_operator_schema(), *onnx.defs.get_all_schemas_with_history()]:
        schemas.setdefault((schema.domain, schema.name), {})[schema.since_version] = schema
    rng = random.Random(0)
    for domain, op_type, since in registry.rules():
        versions = schemas.get((domain, op_type), {since: None})
        for variant in range(VARIANTS):
            opset = rng.choice(sorted(v for v in versions if v >= since) or [max(versions)])
            model = one_node(domain, op_type, max(opset, since), versions[opset], rng)
            yield f"{domain}.{op_type}-{since}-{variant}".lstrip("."), model


def main(folder):
    for part in ("models", "formulas"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    formulas = set(FORMULAS)
    for name, model in models():
        (folder / "models" / name).write_bytes(model.SerializeToString())
        if any(attribute.HasField("g") for node in model.graph.node for attribute in node.attribute):
            with contextlib.suppress(ValueError):
                (folder / "models" / f"{name}-annotated").write_bytes(infer_shapes(model).SerializeToString())
        if name.startswith("random"):
            formulas |= {
                dim for row in analyze(model).values for dim in row.shape or () if isinstance(dim, str)
            }
    for index, formula in enumerate(sorted(formulas)):
        (folder / "formulas" / str(index)).write_bytes(formula.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
