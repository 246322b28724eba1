"""Some kernels crash on empty tensors, so they run in another process."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

SECONDS_PER_CALL = 10


class Died(Exception):
    """The process crashed or hung."""


def _with_alarm(function, arguments):
    signal.alarm(SECONDS_PER_CALL)
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


class Isolated:
    """Calls functions in another process."""

    def __init__(self):
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["onnx", "onnxruntime"])
        self.pool = ProcessPoolExecutor(1, self.context)

    def __call__(self, function, *arguments):
        try:
            return self.pool.submit(_with_alarm, function, arguments).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1, self.context)
            raise Died from None
