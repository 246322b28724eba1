"""Results outlive their files, threads end with their process, and Ctrl-C is heard."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
from capped import capped
from onnx_light.onnx_optim.shape_inference import analyze, register_rule, unregister_rule
from oracle import parse


def chain(length, op_type="Relu"):
    nodes = " ".join(f"v{i + 1} = {op_type}(v{i})" for i in range(length))
    return parse(f"(float[N] v0) => (y) {{ {nodes} y = NonZero(v{length}) }}")


def python(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("weights", [0, 3_000_000])
@pytest.mark.parametrize("is_external", [False, True])
def test_an_analysis_outlives_its_files(tmp_path, weights, is_external):
    model, path = chain(1000), tmp_path / "m.onnx"
    for name, array in ("w", np.ones(weights, np.float32)), ("small", np.arange(3)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))

    def answers(analysis):
        return analysis.values, analysis.causes, analysis.explain("y"), analysis.evaluate({"N": 2})

    def work():
        analysis = analyze(path)
        for file in tmp_path.iterdir():
            file.write_bytes(b"")
        return answers(analysis), str(tmp_path) in Path("/proc/self/maps").read_text()

    expected = answers(analyze(model))
    onnx.save(model, path, save_as_external_data=is_external, size_threshold=0)
    assert capped(work) == (expected, False)


def test_a_rule_still_sees_a_large_attribute_of_a_file(tmp_path):
    model = parse("(float[N] x) => (y) { y = local.Table(x) }")
    table = onnx.numpy_helper.from_array(np.arange(10_000))
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("table", table))
    onnx.save(model, tmp_path / "m.onnx")

    @register_rule("local", "Table")
    def last_entry(op):
        op.set_output(0, 1, [int(onnx.numpy_helper.to_array(op.node.attribute[0].t)[-1])])

    try:
        assert analyze(tmp_path / "m.onnx").shape("y") == (9999,)
    finally:
        unregister_rule("local", "Table")


@pytest.mark.parametrize(
    ("op_type", "call"),
    [
        ("Relu", "ours.infer_shapes(content)"),
        ("Relu", "ours.infer_shapes_model(model)"),
        ("Relu", "ours.infer_shapes_path(path, path + '.out')"),
        ("Relu", "ours.analyze(path)"),
        ("local.Slow", "ours.infer_shapes(content)"),
    ],
)
def test_daemon_threads_do_not_abort_the_exit(tmp_path, op_type, call):
    onnx.save(chain(20_000, op_type), tmp_path / "m.onnx")
    script = f"""
        import sys, threading, time, onnx
        from onnx_light.onnx_optim import shape_inference as ours
        path = sys.argv[1]
        content = open(path, "rb").read()
        ours.register_rule("local", "Slow")(lambda op: time.sleep(0.001))

        def work():
            model = onnx.load(path)
            started.release()
            while True:
                {call}

        started = threading.Semaphore(0)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
            started.acquire()
        time.sleep(0.05)"""
    result = python(script, tmp_path / "m.onnx")
    assert (result.returncode, result.stderr) == (0, "")


# The first node arms a timer, whose signal arrives inside the core and acts as Ctrl-C.
INTERRUPTED = """
    import signal, sys
    from onnx_light.onnx_optim import shape_inference as ours, symbolic_shape_infer
    from onnx_light.onnx_optim.command import main
    path = sys.argv[1]
    signal.signal(signal.SIGALRM, signal.default_int_handler)

    @ours.register_rule("local", "First")
    def first(op):
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    {}"""


def slow_model():
    """Each function calls the next twice, until the limit on visits ends the inference with an error."""
    header = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    functions = [
        f"{header} f{i} (x) => (y) {{ t = local.f{i + 1}(x)  y = local.f{i + 1}(t) }}" for i in range(40)
    ]
    padding = " ".join(f"p{i} = Relu(x)" for i in range(200_000))  # which raises that limit
    return parse(
        f"(float[N] x) => (y) {{ s = local.First(x)  y = local.f0(x) {padding} }}"
        + "\n".join(functions)
        + f"{header} f40 (x) => (y) {{ y = Relu(x) }}"
    )


@pytest.fixture(scope="module")
def slow_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("slow") / "m.onnx"
    onnx.save(slow_model(), path)
    return path


@pytest.mark.parametrize(
    "call",
    ["ours.infer_shapes(open(path, 'rb').read())", "ours.infer_shapes_path(path)", "ours.analyze(path)"],
)
def test_ctrl_c_ends_the_inference(slow_path, call):
    result = python(INTERRUPTED.format(call), slow_path)
    assert result.stderr.endswith("KeyboardInterrupt\n")
    assert "past the limit" not in result.stderr


@pytest.mark.parametrize("call", ["main(['infer', path])", "symbolic_shape_infer.main(['--input', path])"])
def test_ctrl_c_ends_a_command_quietly(slow_path, call):
    result = python(INTERRUPTED.format(call), slow_path)
    assert (result.returncode, result.stderr) == (-signal.SIGINT, "")
    assert os.listdir(slow_path.parent) == ["m.onnx"]
