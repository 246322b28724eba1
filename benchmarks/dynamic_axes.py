"""The dynamic-axis pass beside torch-to-nnef's: `python -m benchmarks.dynamic_axes`.

An axis is truly static if it has one size in three runs with other batch, sequence or image sizes.
"""

from functools import partial

from dynamic_axes import captures, tiny_models
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map

from .timing import best_time, duration, print_header, print_row

MODELS = [(name, 1) for name in tiny_models.NAMES] + [("Llama", 16)]


def print_result(model, kind, pass_name, analyse, axes, runs, static_map):
    axis_map, static = analyse(axes), captures.static_axis_count(runs)
    found = static - captures.count(captures.overstated(axis_map, runs))
    print_row(
        model,
        kind,
        len(runs[0]),
        pass_name,
        captures.count(captures.missed(axis_map, runs)),
        f"{found} of {static} ({found / static:.1%})",
        f"{captures.count(static_map)} of {captures.count(runs[0])}",
        duration(best_time(partial(analyse, axes))),
    )


def compare_on_nnef_graph(title, model, axes, input_sets):
    try:
        graphs = [captures.nnef_graph(model, inputs, axes) for inputs in input_sets]
    except Exception as error:
        print_row(title, "torch-to-nnef IR", "", f"no graph: {type(error).__name__}", *[""] * 4)
        return
    from torch_to_nnef.torch_graph import dynamic_axes as peer

    runs = captures.nnef_runs(graphs)
    for name, function in (
        ("onnx-light", compute_dynamic_axis_map),
        ("torch-to-nnef", peer.compute_dynamic_axis_map),
    ):
        analyse = partial(function, graphs[0])
        print_result(title, "torch-to-nnef IR", name, analyse, axes, runs, analyse({}))


def main():
    print_header(
        *("model", "graph", "tensors", "pass", "varying axes missed", "static axes found"),
        *("dynamic axes without a dynamic input", "time"),
    )
    for name, layers in MODELS:
        title = name if layers == 1 else f"{name}, {layers} layers"
        model, axes, input_sets = tiny_models.build(name, layers=layers)
        for kind, capture_type in (("traced", captures.Traced), ("exported", captures.Exported)):
            capture = capture_type(model, input_sets[0], axes)
            runs = [capture.shapes(inputs) for inputs in input_sets]
            static_map = capture_type(model, input_sets[0], {}).axis_map({})
            print_result(title, kind, "onnx-light", capture.axis_map, axes, runs, static_map)
        compare_on_nnef_graph(title, model, axes, input_sets)


if __name__ == "__main__":
    main()
