"""Soundness on random programs, run at sizes that include 0 and 1."""

import pytest

pytest.importorskip("torch")

from dynamic_axes import captures, random_programs


def check(capture_type, seed):
    """Returns how many runs the captured graph allowed."""
    # torch.export fixes an axis whose example size is 1.
    smallest = 1 if capture_type is captures.Traced else 2
    with captures.quiet():
        program, labels, input_sets = random_programs.generate(seed, smallest)
    try:
        capture = capture_type(program, input_sets[0], {"x": labels})
    except RuntimeError:
        return 0  # torch.export refuses some uses of sizes that depend on data
    runs = captures.successful_runs(capture, input_sets)
    assert captures.missed(capture.axis_map({"x": labels}), runs) == {}, seed
    assert captures.false_formulas(capture, labels, runs) == {}, seed
    return len(runs)


@pytest.mark.parametrize(("capture_type", "count"), [(captures.Traced, 200), (captures.Exported, 25)])
def test_every_varying_axis_is_reported(capture_type, count):
    runs = sum(check(capture_type, seed) for seed in range(count))
    assert runs >= 3 * count
