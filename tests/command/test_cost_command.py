import json
from pathlib import Path

import onnx
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import evaluate, parse

EXAMPLE = str(Path(__file__).parents[2] / "docs/example.onnxtxt")
ODD = "<b>$x$\x1b[2J</b>"


def odd_model():
    model = parse("(float[N,4] x, float[4,4] w) => (y) { h = MatMul(x, w) y = MatMul(h, w) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = ODD
    for index, node in enumerate(model.graph.node):
        node.name = f"/{ODD}/layer.{index}/MatMul"
    return model


def test_json_has_numbers_and_formulas_that_agree(command):
    (line,) = command(
        "cost", EXAMPLE, "--dim", "seq=7", "--dim", "past=9", "--fit", "64MiB", "batch", "--json"
    )
    report = json.loads(line)
    sizes = report["sizes"]
    assert sizes == {"batch": report["fit"]["size"], "seq": 7, "past": 9}
    for name in ("macs", "peak_bytes", "input_bytes", "cache_bytes_per_token"):
        assert report[name] == evaluate(report["formulas"][name], sizes)
    more = evaluate(report["formulas"]["peak_bytes"], sizes | {"batch": sizes["batch"] + 1})
    assert report["peak_bytes"] <= 2**26 - report["weight_bytes"] < more
    assert (
        sum(report["macs_by_operator"].values())
        == sum(node["macs"] for node in report["nodes"])
        == report["macs"]
    )


def test_layers_are_grouped_and_names_stay_text(command):
    onnx.save(odd_model(), "odd.onnx")
    lines = command("cost", "odd.onnx", "--plot", "memory.svg")
    assert lines[-1].split() == ["32", "100%", "<b>$x$\\x1b[2J</b>/layer.*"]
    assert all(line.isprintable() for line in lines)
    assert "Memory against <b>$x$" in Path("memory.svg").read_text().replace("&lt;", "<").replace("&gt;", ">")


def test_notebooks_show_names_as_text():
    analysis = analyze(odd_model())
    for page in (analysis._repr_html_(), analysis.cost()._repr_html_()):
        assert "&lt;b&gt;$x$" in page and "<b>" not in page
    assert (
        repr(analyze(parse("(float[N] x) => (y) { y = Relu(x) }")))
        == "<Analysis (x: float[N]) -> (y: float[N]), 2 values>"
    )


def test_what_is_not_known_is_said(command):
    lines = command("cost", "open.onnx")
    assert "Not counted (1): local.Mystery" in lines and "Size not known (1): z" in lines
    assert any(line.startswith("  Peak") and "at most" in line and "+ ?" in line for line in lines)


def test_refusals(command):
    assert "past+seq <= 512" in command("cost", EXAMPLE, "--dim", "seq=600", "--dim", "past=0", status=1)[0]
    assert "cannot run" in command("cost", EXAMPLE, "--dim", "seq=600", status=1)[0]
    assert "give a size for each" in command("cost", EXAMPLE, "--fit", "1GiB", "batch", status=1)[0]
    assert (
        command("cost", EXAMPLE, "--dim", "seq=1", "--dim", "past=0", "--fit", "1KiB", "batch")[-1]
        == "In 1.00 KiB, no batch fits."
    )
