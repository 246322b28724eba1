import os
import subprocess
import sys
import textwrap
import types

import onnx
import pytest
from onnx_light.onnx_optim import shape_inference
from onnx_light.onnx_optim.compat import patch

TEXT = '<ir_version: 10, opset_import: ["" : 21]> g (float[N] x) => (y) { y = Concat<axis = 0>(x, x) }'


def output_dim(infer, text=TEXT):
    return infer(onnx.parser.parse_model(text)).graph.output[0].type.tensor_type.shape.dim[0].dim_param


def python(*words, cwd=None):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, cwd=cwd)


def test_names_bound_before_and_inside_are_restored(monkeypatch):
    def load(name):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        exec("from onnx.shape_inference import infer_shapes as infer", vars(sys.modules[name]))
        return sys.modules[name]

    before, finders, early = dict(vars(onnx.shape_inference)), list(sys.meta_path), load("early_tool")
    early.chosen = shape_inference.infer_shapes_path
    with pytest.raises(ZeroDivisionError), patch():
        with patch():
            late = load("late_tool")
        kept = late.infer
        assert {output_dim(f) for f in (early.infer, late.infer, onnx.shape_inference.infer_shapes)} == {
            "2*N"
        }
        raise ZeroDivisionError
    assert (vars(onnx.shape_inference), sys.meta_path) == (before, finders)
    assert early.infer is late.infer is before["infer_shapes"]
    assert early.chosen is shape_inference.infer_shapes_path
    assert output_dim(kept) == "unk__0"


def test_a_lone_node_gets_no_formula_of_generated_names():
    with patch():
        assert output_dim(onnx.shape_inference.infer_shapes, TEXT.replace("[N]", "[?]")) == ""


@pytest.mark.parametrize("imported_before", [False, True])
def test_both_copies_of_onnxruntime_s_classes(imported_before):
    script = f"""
        import onnx
        from onnx_light.onnx_optim.compat import patch

        def owners():
            import onnxruntime.tools.symbolic_shape_infer as first
            import onnxruntime.transformers.shape_infer_helper as helper
            import onnxruntime.transformers.float16, float16
            import symbolic_shape_infer as second, shape_infer_helper, convert_to_packing_mode
            functions = [m.SymbolicShapeInference.infer_shapes for m in (first, second)]
            holders = helper, shape_infer_helper, convert_to_packing_mode
            functions += [m.SymbolicShapeInferenceHelper.infer for m in holders]
            functions += [m.infer_shapes for m in (float16, onnxruntime.transformers.float16)]
            return {{"onnx_optim" in f.__code__.co_filename for f in functions}}

        if {imported_before}:
            owners()
        with patch():
            print(owners())
        print(owners())"""
    result = python("-c", textwrap.dedent(script))
    assert result.stdout.split() == ["{True}", "{False}"], result.stderr


TOOL = f"""
import sys
sys.modules["onnxruntime"] = None
import onnx, neighbour
model = onnx.shape_inference.infer_shapes(onnx.parser.parse_model({TEXT!r}))
print(__name__, sys.argv[1:], model.graph.output[0].type.tensor_type.shape.dim[0].dim_param)
sys.exit(3)
"""


@pytest.mark.parametrize("tool", [["tool.py"], ["-m", "tool"]])
def test_run(tmp_path, tool):
    (tmp_path / "tool.py").write_text(TOOL)
    (tmp_path / "neighbour.py").touch()
    result = python("-m", "onnx_light", "run", *tool, "-h", "a b", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "__main__ ['-h', 'a b'] 2*N\n"), result.stderr


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Installs a command with this text, and runs it beside a folder of its name."""

    def run(text, name="tool"):
        (tmp_path / name).mkdir()
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/neighbour.py").touch()
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
        return python("-m", "onnx_light", "run", name, "--version", cwd=tmp_path)

    return run


@pytest.mark.parametrize("start", ["#!/usr/bin/env python3", "#!/bin/sh\n'''exec' '/a b/python' $0\n' '''"])
def test_run_finds_a_command_on_the_path(run_command, start):
    result = run_command(start + TOOL)
    assert (result.returncode, result.stdout) == (3, "__main__ ['--version'] 2*N\n"), result.stderr


def test_run_looks_past_a_shim(run_command):
    result = run_command("#!/bin/sh\nexit 9", "pytest")
    assert (result.returncode, result.stdout) == (0, f"pytest {pytest.__version__}\n"), result.stderr


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("#!/bin/sh\nexec python tool.py", "no Python program"),
        ("#!/x/python\nimport absent", "one environment"),
    ],
)
def test_run_explains_a_command_that_it_cannot_patch(run_command, text, advice):
    result = run_command(text)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert advice in result.stderr


@pytest.mark.parametrize("tool", [["absent.py"], ["-m", "absent.tool"]])
def test_run_names_a_missing_tool(tool):
    result = python("-m", "onnx_light", "run", *tool)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert tool[-1] in result.stderr


def test_run_onnxruntime_s_script(tmp_path):
    onnx.save(onnx.parser.parse_model(TEXT), tmp_path / "m.onnx")
    words = "-m onnx_light run -m onnxruntime.tools.symbolic_shape_infer --input m.onnx --output o.onnx"
    assert python(*words.split(), cwd=tmp_path).returncode == 0
    assert output_dim(lambda _: onnx.load(tmp_path / "o.onnx")) == "2*N"
