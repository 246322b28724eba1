"""Runs a model as its users do: onnxruntime then folds shapes and shares buffers by the annotations."""

import onnxruntime
from oracle import ENGINES
from oracle.runtime import describe


def _outputs(model, trials):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=0)
        return [[describe(value) for value in session.run(None, trial.feeds)] for trial in trials]
    except Exception as error:  # its errors share no narrower base
        return str(error)


def harm_when_optimized(case, engine):
    """What goes wrong with the annotated model that does not without annotations, if anything."""
    trials = [trial for trial in case.trials if trial.outcome == "succeeded"][:4]
    expected = [[trial.run.values.get(output.name) for output in case.model.graph.output] for trial in trials]
    if not trials or _outputs(case.model, trials) != expected:
        return None
    found = _outputs(ENGINES[engine](case.model), trials)
    return None if found == expected else f"gave {found}, not {expected}"
