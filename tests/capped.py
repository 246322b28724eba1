"""Runs a function in a process of its own, under caps on memory and time."""

import multiprocessing
import sys
import warnings
from pathlib import Path

import pytest
from onnx_light.onnx_optim.shape_inference import infer_shapes

if sys.platform != "linux":
    pytest.skip("the caps need Linux", allow_module_level=True)

import resource

MEMORY = 1 << 30
CPU_SECONDS = 20
WALL_SECONDS = 60


class Died(AssertionError):
    """The process crashed, was killed or met a cap."""


def memory_in_use(kind):
    """In bytes: "mapped" or "resident"."""
    pages = Path("/proc/self/statm").read_text().split()[("mapped", "resident").index(kind)]
    return int(pages) * resource.getpagesize()


def _child(work, pipe):
    mapped = memory_in_use("mapped") + MEMORY
    for kind, cap in (
        (resource.RLIMIT_AS, mapped),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (cap, cap))
    try:
        pipe.send((work(), None))
    except Exception as error:
        pipe.send((None, error))


def capped(work):
    """Returns what `work` returns, and raises what it raises."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(work, sender))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of other tests' threads, which it does not need
        child.start()
    sender.close()
    try:
        if not receiver.poll(WALL_SECONDS):
            raise Died("it hangs")
        result, error = receiver.recv()
    except EOFError:
        child.join()
        raise Died(f"it ended with status {child.exitcode}") from None
    finally:
        child.kill()
        child.join()
    if error:
        raise error
    return result


def _dims(value):
    tensor = value.type.tensor_type
    names = [d.dim_param or d.dim_value for d in tensor.shape.dim]
    return (
        tuple("?" if str(d).startswith("unk__") else d for d in names) if tensor.HasField("shape") else None
    )


def shapes(model, *names, **options):
    """The inferred shapes of these values, with "?" for an open dim and None for an open rank."""

    def work():
        graph = infer_shapes(model, **options).graph
        found = {value.name: value for value in (*graph.output, *graph.value_info) if value.name in names}
        return [_dims(found[name]) if name in found else None for name in names]

    return capped(work)
