"""Lays a crash at the right door when a changed model is run beside its original."""

from oracle.harm import find_harm

from .isolation import Died

MOST_FEEDS = 4


def feeds_of(case):
    return [trial.feeds for trial in case.trials if trial.outcome == "succeeded"][:MOST_FEEDS]


def isolated_harm(in_runtime, original, changed, feeds):
    try:
        return in_runtime(find_harm, original, changed, feeds)
    except Died:
        try:
            in_runtime(find_harm, original, original, feeds)
        except Died:
            return None
    return "onnxruntime crashes or hangs"
