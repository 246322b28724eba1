"""Scores an engine on the outputs of ONNX's backend node cases.

From the tests folder: python -m oracle.backend_cases [--engine onnx] [--misses] [WORD]
"""

import argparse
import functools
import warnings

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from .engines import ENGINES
from .judge import VERDICTS, Judgement, judge
from .runtime import Run, Tensor, describe

MODES = ("static", "symbolic")
LARGEST_CONSTANT = 16


@functools.cache
def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some cases overflow on purpose
        return collect_testcases(None)


def _declare(declared, value, name_dim):
    """Writes the value's shape into the type. Of a sequence, only the dims that all items share."""
    kind = declared.WhichOneof("value")
    while kind in ("optional_type", "sequence_type"):
        declared = getattr(declared, kind).elem_type
        kind = declared.WhichOneof("value")
    shapes = [item.shape for item in (value if isinstance(value, list) else [value]) if item]
    if len(set(map(len, shapes))) != 1:
        return
    del declared.tensor_type.shape.dim[:]
    declared.tensor_type.shape.SetInParent()
    for sizes in zip(*shapes, strict=True):
        declared.tensor_type.shape.dim.add(**(name_dim(sizes[0]) if len(set(sizes)) == 1 else {}))


def prepare(case, mode):
    """The case's model without output types and with small inputs as constants, and its one run."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, sizes = model.graph, {}
    inputs, outputs = case.data_sets[0]

    def name_dim(size):
        if mode == "static":
            return {"dim_value": size}
        symbol = f"d{len(sizes)}"
        sizes[symbol] = size
        return {"dim_param": symbol}

    del graph.input[:], graph.value_info[:]
    for declared, data in zip(case.model.graph.input, inputs, strict=True):
        value = describe(data)
        is_small = isinstance(value, Tensor) and len(value.shape) < 2 and sum(value.shape) <= LARGEST_CONSTANT
        if is_small and declared.type.HasField("tensor_type"):
            is_proto = isinstance(data, onnx.TensorProto)
            graph.initializer.append(data if is_proto else onnx.numpy_helper.from_array(np.asarray(data)))
            graph.initializer[-1].name = declared.name
        else:
            graph.input.append(declared)
            _declare(graph.input[-1].type, value, name_dim)
    model.ir_version = max(model.ir_version, 4)  # before it, an initializer had to be an input
    for output in graph.output:
        output.ClearField("type")
    expected = {output.name: describe(data) for output, data in zip(graph.output, outputs, strict=True)}
    return model, Run(sizes, expected)


def score(engine, mode, word=""):
    """The worst verdict of each case's outputs, and the errors raised, by case name."""
    cases, raised = Judgement(), {}
    for case in all_cases():
        if word not in case.name:
            continue
        model, run = prepare(case, mode)
        try:
            outputs = judge(engine(model), [run])
        except Exception as error:
            raised[case.name] = f"{type(error).__name__}: {error}"
            cases.note(case.name, "unknown", raised[case.name])
            continue
        cases.note(case.name, "exact", "")
        for name, verdict in outputs.verdicts.items():
            cases.note(case.name, verdict, f"{name} {outputs.reasons[name]}")
    return cases, raised


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the cases with this in their name")
    parser.add_argument("--engine", choices=ENGINES, default="onnx-light")
    parser.add_argument("--misses", action="store_true", help="list every case that is not exact")
    options = parser.parse_args()
    for mode in MODES:
        cases, raised = score(ENGINES[options.engine], mode, options.word)
        counts = cases.counts()
        listed = cases.having("wrong") + (
            cases.having("unknown", "ranked") if options.misses else list(raised)
        )
        for name in listed:
            print(" ", cases.explain([name])[:220])
        print(
            f"{mode}: {counts.total()} cases, {100 * counts['exact'] / max(counts.total(), 1):.1f}% exact;",
            *(f"{counts[verdict]} {verdict}," for verdict in VERDICTS),
            f"{len(raised)} raised",
        )


if __name__ == "__main__":
    main()
