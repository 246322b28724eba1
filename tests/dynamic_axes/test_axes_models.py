"""Soundness and precision on whole models."""

import pytest

pytest.importorskip("transformers")

from dynamic_axes import architectures, captures, tiny_models
from dynamic_axes.captures import Exported, Traced, TracedWithWeights
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map

MODELS = [(name, "sdpa") for name in tiny_models.NAMES] + [("GPT-2", "eager"), ("Llama", "eager")]


def assert_sound_and_precise(axis_map, runs):
    assert captures.missed(axis_map, runs) == {}
    overstated = captures.overstated(axis_map, runs)
    assert captures.count(overstated) <= 0.02 * captures.static_axis_count(runs), overstated


@pytest.mark.parametrize("capture_type", [Traced, TracedWithWeights, Exported])
@pytest.mark.parametrize(("name", "attention"), MODELS)
def test_dynamic_inputs(name, attention, capture_type):
    model, axes, input_sets = tiny_models.build(name, attention, layers=2)
    capture = capture_type(model, input_sets[0], axes)
    runs = [capture.shapes(inputs) for inputs in input_sets]
    assert_sound_and_precise(capture.axis_map(axes), runs)


@pytest.mark.parametrize("capture_type", [Traced, Exported])
@pytest.mark.parametrize("name", tiny_models.NAMES)
def test_nothing_is_dynamic_without_dynamic_inputs(name, capture_type):
    model, _, input_sets = tiny_models.build(name)
    capture = capture_type(model, input_sets[0], {})
    axis_map = capture.axis_map({})
    assert axis_map.keys() >= capture.shapes(input_sets[0]).keys()
    assert captures.count(axis_map) == 0


@pytest.mark.parametrize("name", ["BERT", "Llama", "ResNet"])
def test_graph_of_torch_to_nnef(name):
    pytest.importorskip("torch_to_nnef")
    model, axes, input_sets = tiny_models.build(name)
    graphs = [captures.nnef_graph(model, inputs, axes) for inputs in input_sets]
    assert_sound_and_precise(compute_dynamic_axis_map(graphs[0], axes), captures.nnef_runs(graphs))
    assert captures.count(compute_dynamic_axis_map(graphs[0], {})) == 0


def test_depth_loses_no_static_axis_when_the_weights_have_no_shapes():
    model, axes, input_sets = tiny_models.build("Llama", layers=10)
    capture = captures.Traced(model, input_sets[0], axes)
    runs = [capture.shapes(inputs) for inputs in input_sets]
    axis_map = capture.axis_map(axes)
    assert captures.missed(axis_map, runs) == captures.overstated(axis_map, runs) == {}


@pytest.mark.parametrize(
    ("name", "capture_type"),
    [
        ("longformer", TracedWithWeights),
        ("whisper", Traced),
        ("mixtral", TracedWithWeights),
        ("mixtral", Exported),
    ],
)
def test_slices_and_experts(name, capture_type):
    model, axes, input_sets = architectures.build(name)
    capture = capture_type(model, input_sets[0], axes)
    short = [(input_sets[0][0][:, :length],) for length in range(5)]
    runs = captures.successful_runs(capture, input_sets + short)
    assert len(runs) >= 3
    axis_map = capture.axis_map(axes)
    assert captures.missed(axis_map, runs) == captures.overstated(axis_map, runs) == {}
