"""The modules of `eager.opsets`, and their stubs."""

import ast
import re
import runpy
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx_light.onnx_optim.eager import opset, opsets

PYTHON = Path(__file__).parents[2] / "python"

PROGRAM = """\
import numpy as np
from onnx_light.onnx_optim.eager import Tensor, Var, argument
from onnx_light.onnx_optim.eager.opsets import ml_v3, v17, v21 as op
from onnx_light.onnx_optim.eager.opsets.v21 import add

x = argument(Tensor(np.float32, ("N", 1, 4)))
y: Var = op.cast(add(x, op.leaky_relu(x, alpha=0.5)), to="float32")
pooled, indices = op.max_pool(y, kernel_shape=[2])
alone: Var = op.max_pool(y, kernel_shape=(2,), outputs_count=1)
(z,) = op.if_(op.const(True), then_branch=lambda: [x], else_branch=lambda: y)
scaled = ml_v3.scaler(v17.reduce_max(z, axes=[1], keepdims=0), offset=[0], scale=[2.0])
"""
MISTAKES = {
    "op.leaky_relu(x, alfa=0.5)": "call-arg",
    "op.leaky_relu(x, alpha='0.5')": "arg-type",
    "op.concat([x], axis=0.5)": "arg-type",
    "op.reduce_max(x, keepdims=0, axes=[1])": "arg-type",
    "ml_v3.scaler(x, scale=2.0)": "arg-type",
    "add(x, 1)": "arg-type",
    "op.relu(op.top_k(x, x))": "arg-type",
    "v17.gelu(x)": "attr-defined",
}


def test_the_modules_are_current():
    script = runpy.run_path(str(PYTHON / "tools" / "generate_opsets.py"))
    texts = {path.name: path.read_text(encoding="utf-8") for path in script["FOLDER"].glob("*.py*")}
    version = re.search(r"from onnx (\S+)\.\n", texts["__init__.py"])[1]
    if version != onnx.__version__:
        pytest.skip(f"the modules are from onnx {version}")
    assert texts == script["files"](), "run python/tools/generate_opsets.py"


@pytest.mark.parametrize("name", ["v13", "v21", "ml_v3", "ml_v5"])
def test_a_module_has_what_its_stub_says(name):
    module = getattr(opsets, name)
    operators = opset(int(name.rpartition("v")[2]), "ai.onnx.ml" if "ml" in name else "")
    stub = ast.parse(Path(module.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    (listed,) = (ast.literal_eval(line.value) for line in stub.body if isinstance(line, ast.Assign))
    assert listed == dir(module) == sorted(module.__all__)
    assert all(getattr(module, function) == getattr(operators, function) for function in listed)
    assert not hasattr(module, "upsample")


def test_mypy_finds_the_mistakes_and_nothing_else(tmp_path):
    exec(PROGRAM, {})
    (tmp_path / "program.py").write_text(PROGRAM + "\n".join(MISTAKES))
    # Reading onnx and numpy would take most of the time, and the lines above do not depend on their types.
    options = (
        f"mypy_path = {PYTHON}",
        "follow_imports = silent",
        "no_site_packages = True",
        "ignore_missing_imports = True",
    )
    (tmp_path / "mypy.ini").write_text("\n".join(["[mypy]", *options]))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.findall(r"^program.py:(\d+): error: .*\[(.+)\]$", done.stdout, re.MULTILINE)
    first = PROGRAM.count("\n") + 1
    assert found == [(str(line), code) for line, code in enumerate(MISTAKES.values(), first)], done
