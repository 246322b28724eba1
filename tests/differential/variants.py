"""A case's model as files really come: static, with declarations left over from tracing, with defaults."""

import copy

import numpy as np
from onnx import helper, numpy_helper
from oracle import Tensor
from oracle.runtime import subgraphs

from .cases import all_nodes


def with_output_ranks(case):
    """The model as onnx's checker wants it, if all of its outputs are tensors of one rank."""
    model = copy.deepcopy(case.model)
    for output in model.graph.output:
        values = [trial.run.values[output.name] for trial in case.trials if output.name in trial.run.values]
        kinds = {(v.dtype, len(v.shape)) if isinstance(v, Tensor) else None for v in values}
        if len(kinds) == 1 and (kind := kinds.pop()):
            output.type.CopyFrom(helper.make_tensor_type_proto(kind[0], [None] * kind[1]))
    return model


def static(model, trial):
    fixed = copy.deepcopy(model)
    for value in fixed.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, trial.feeds[value.name].shape, strict=True):
            dim.dim_value = size
    return fixed


def traced(model, trial, trials):
    """Each value is declared with its shape in this one trial, in subgraphs too."""
    stale = copy.deepcopy(model)
    # Where a caller feeds a node its sizes, the declaration is believed.
    fed = {name for name, array in trial.feeds.items() if array.ndim < 2 and array.size <= 10}
    # The checker needs ranks on the model's outputs, so those stay that are not derived.
    varying = {
        output.name
        for output in model.graph.output
        if len({len(v.shape) for t in trials if isinstance(v := t.run.values.get(output.name), Tensor)}) > 1
    }
    for graph in stale.graph, *(g for node in all_nodes(stale.graph.node) for g in subgraphs(node)):
        outputs = {output.name: output for output in graph.output}
        for name in (name for node in graph.node if fed.isdisjoint(node.input) for name in node.output):
            if name not in varying and isinstance(value := trial.run.values.get(name), Tensor):
                entry = outputs[name] if name in outputs else graph.value_info.add(name=name)
                entry.type.CopyFrom(helper.make_tensor_type_proto(*value))
    return stale


def overridden(model, changes=True):
    """The initializers become inputs with other defaults, so that the true values have to be fed."""
    changed, feeds = copy.deepcopy(model), {}
    for tensor in changed.graph.initializer:
        feeds[tensor.name] = array = numpy_helper.to_array(tensor)
        changed.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        if changes and array.dtype.kind in "if":
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(np.minimum(array, 100) + 1), tensor.name))
    return changed, feeds


def forms(case, good, seed, feeds):
    """The model with free sizes, and in one other form: each a label, an original, a source and feeds."""
    model = with_output_ranks(case)
    found = [("", model, model, feeds)]
    if seed % 4 == 0:
        found.append((" with stale declarations", model, traced(model, good, case.trials), feeds))
    elif seed % 4 == 1:
        # onnx infers with the defaults, so they have to be ones that run.
        defaulted, values = overridden(model, changes=False)
        found.append((" with defaults", defaulted, defaulted, [feed | values for feed in feeds]))
    else:
        fixed = static(model, good)
        found.append((" at fixed sizes", fixed, fixed, [good.feeds]))
    return found
