"""The dynamic-axis pass beside torch-to-nnef's: `python -m benchmarks.dynamic_axes`.

An axis is truly static if it has one size in three runs with other batch, sequence or image sizes.
With `--wide`, it measures only precision, on 63 architectures, which takes a quarter of an hour.
"""

import argparse
from collections import Counter, defaultdict
from functools import partial

from dynamic_axes import architectures, captures, tiny_models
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


def on_torch_graph(capture_type, model, axes, input_sets):
    """The map, the runs, and further runs in which one axis is tiny, if the graph allows that."""
    capture = capture_type(model, input_sets[0], axes)
    (example,) = input_sets[0]
    tiny = [(example.narrow(axis, 0, size),) for axis in axes["x"] for size in (0, 1, 2)]
    runs = [capture.shapes(inputs) for inputs in input_sets]
    return capture.axis_map(axes), runs, captures.successful_runs(capture, tiny)


def on_nnef_graph(model, axes, input_sets):
    graphs = [captures.nnef_graph(model, inputs, axes) for inputs in input_sets]
    return compute_dynamic_axis_map(graphs[0], axes), captures.nnef_runs(graphs), []


def survey(group, names):
    kinds = {
        "traced": partial(on_torch_graph, captures.TracedWithWeights),
        "exported": partial(on_torch_graph, captures.Exported),
        "torch-to-nnef IR": on_nnef_graph,
    }
    totals, failures = defaultdict(Counter), defaultdict(list)
    for name in names:
        built = architectures.build(name)
        for kind, measure in kinds.items():
            try:
                axis_map, runs, tiny_runs = measure(*built)
            except Exception as error:
                failures[kind].append(f"{name} ({type(error).__name__})")
                continue
            totals[kind].update(
                graphs=1,
                missed=captures.count(captures.missed(axis_map, runs + tiny_runs)),
                lost=captures.count(captures.overstated(axis_map, runs)),
                static=captures.static_axis_count(runs),
            )
    for kind, total in totals.items():
        found, static = total["static"] - total["lost"], total["static"]
        share = f"{found} of {static} ({found / static:.2%})"
        print_row(group, kind, total["graphs"], total["missed"], share, ", ".join(failures[kind]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", action="store_true")
    if parser.parse_args().wide:
        print_header("models", "graph", "graphs", "varying axes missed", "static axes found", "not captured")
        survey("unseen", architectures.UNSEEN)
        survey("studied", architectures.STUDIED)
    else:
        main()
