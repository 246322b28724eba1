"""The registry covers the installed onnx, and the files generated from either are current."""

import re
import runpy
from pathlib import Path

import onnx
import pytest
from onnx_light.onnx_optim._core import registry
from oracle import ours, parse, written_shapes

ROOT = Path(__file__).parents[2]


def test_every_version_of_every_operator_has_a_rule():
    first_opsets = {(domain, name): since for domain, name, since in reversed(registry.rules())}
    missing = [
        (schema.domain, schema.name, schema.since_version)
        for schema in onnx.defs.get_all_schemas_with_history()
        if first_opsets.get((schema.domain, schema.name), float("inf")) > schema.since_version
    ]
    assert not missing


def test_no_rule_is_registered_twice():
    assert len(set(registry.rules())) == len(registry.rules())


def test_an_unknown_opset_gets_the_newest_rule():
    model = parse("(float[B,M,K] a, float[K,N] b) => (y) { y = Gemm(a, b) }", opset=200)
    assert written_shapes(ours(model))["y"] == ("B", "M", "N")


def test_the_schema_table_is_current():
    script = runpy.run_path(str(ROOT / "cpp" / "tools" / "generate_schemas.py"))
    table = script["TABLE"].read_text()
    version = re.search(r"from onnx (\S+)\.\n", table)[1]
    if version != onnx.__version__:
        pytest.skip(f"the table is from onnx {version}")
    assert table == script["table_text"](), "run cpp/tools/generate_schemas.py"


def test_the_page_of_operators_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "generate_operators.py"))
    assert script["PAGE"].read_text() == script["page_text"](), "run docs/generate_operators.py"
