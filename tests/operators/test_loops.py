"""Loops whose trips and carried sizes follow from the input sizes."""

import pytest
from oracle import assert_sound

from .cases import exact, model_of, strictly

CONSTANTS = (
    "int64[1] zero = {0}, int64[1] one = {1}, int64[1] four = {4}, int64[1] last = {-1}, bool go = {1}, "
    "int64[1] end = {9223372036854775807}, int64 forever = {9223372036854775807}"
)
LENGTHS = [{"T": t} for t in (0, 1, 2, 3, 4, 5, 8, 9, 14)]


def looping(nodes, others=""):
    """`s` is [T] and `n` is T."""
    return f"float[T,3] x, {CONSTANTS}, {others} | s = Shape<end=1>(x) n = Squeeze(s) {nodes}"


def body(carried, results, nodes):
    return f"<body = g (int64 i, bool c{carried}) => ({results}) {{ {nodes} }}>"


def test_a_while_loop_as_tf2onnx_writes_it():
    trip = body(
        ", t",
        "again, next, row",
        "row = Gather(x, t) next = Add(t, step) real = Cast<to=1>(next) again = Less(real, limit)",
    )
    text = looping(
        f"limit = Cast<to=1>(n) starts = Less(nought, limit) count, y = Loop{trip}(forever, starts, start)",
        "int32 start = {0}, int32 step = {1}, float nought = {0}",
    )
    assert exact(text, sizes=LENGTHS)["y"] == ("T", 3)


@pytest.mark.parametrize(
    ("first", "advance", "test", "trips"),
    [
        ("zero", "Add(t, four)", "Less({}, s)", "(3+T)//4"),
        ("zero", "Add(t, one)", "LessOrEqual({}, s)", "1+T"),
        ("s", "Sub(t, four)", "Greater({}, zero)", "(3+T)//4"),
        ("four", "Add(t, one)", "Less({}, s)", "max(0,T-4)"),
    ],
)
def test_the_trips_follow_from_a_counter_and_a_comparison(first, advance, test, trips):
    trip = body(
        ", t",
        "again, next, row",
        f"next = {advance} on = {test.format('next')} again = Squeeze(on) row = Neg(t)",
    )
    text = looping(
        f'on0 = {test.format(first)} starts = Squeeze(on0) count, y = Loop{trip}("", starts, {first})'
    )
    assert exact(text, sizes=LENGTHS)["y"] == (trips, 1)


@pytest.mark.parametrize("starts", ["go", '""'])
def test_a_limit_is_only_a_maximum(starts):
    trip = body("", "again, row", "again = Less(i, n) row = Relu(x)")
    found = exact(looping(f"y = Loop{trip}(most, {starts})", "int64 most = {6}"), sizes=LENGTHS)
    assert found["y"] == ("1+min(5,T)", "T", 3)


def test_a_counter_that_doubles_has_no_formula():
    trip = body(
        ", t", "again, next, row", "next = Add(t, t) on = Less(next, s) again = Squeeze(on) row = Neg(t)"
    )
    found = assert_sound(model_of(looping(f'count, y = Loop{trip}("", go, one)')), LENGTHS, engine=strictly)
    assert found["y"] == ("unk__0", 1)


def test_the_index_is_below_the_limit():
    trip = body(
        "", "again, row", "a = Unsqueeze(i, zero) b = Add(a, one) row = Slice(x, a, b) again = Identity(c)"
    )
    found = exact(looping(f"y = Loop{trip}(n, go)"), sizes=LENGTHS)
    assert (found["row"], found["y"]) == ((1, 3), ("T", 1, 3))


def test_the_parts_of_a_split_are_joined_again():
    trip = body(
        ", seq(float[]) before",
        "again, seq(float[]) after",
        "piece = SequenceAt(pieces, i) twice = Concat<axis=0>(piece, piece) "
        "after = SequenceInsert(before, twice) again = Identity(c)",
    )
    text = looping(
        "pieces = SplitToSequence(x, chunk) count = SequenceLength(pieces) empty = SequenceEmpty() "
        f"done = Loop{trip}(count, go, empty) y = ConcatFromSequence<axis=0>(done)",
        "int64 chunk = {4}",
    )
    assert exact(text, sizes=LENGTHS, but=["pieces", "empty", "done"])["y"] == ("2*T", 3)


def test_windows_that_a_while_loop_appends_add_up():
    trip = body(
        ", t, out",
        "again, next, more",
        "next = Add(t, four) w = Slice(x, t, next) more = Concat<axis=0>(out, w) "
        "on = Less(next, s) again = Squeeze(on)",
    )
    text = looping(
        "none = Slice(x, zero, zero) on0 = Less(zero, s) starts = Squeeze(on0) "
        f"count, y = Loop{trip}(forever, starts, zero, none)"
    )
    assert exact(text, sizes=LENGTHS)["y"] == ("T", 3)


def test_a_sequence_of_repeated_rows_keeps_its_rank():
    trip = body(
        ", seq(float[]) before",
        "again, seq(float[]) after",
        "row = SequenceAt(rows, i) k = SequenceAt(times, i) size = Concat<axis=0>(k, one) "
        "block = Expand(row, size) after = SequenceInsert(before, block) again = Identity(c)",
    )
    text = looping(
        "each = ConstantOfShape<value=int64[1]{1}>(s) rows = SplitToSequence(x, each) "
        f"times = SplitToSequence(counts, each) empty = SequenceEmpty() done = Loop{trip}(n, go, empty) "
        "y = ConcatFromSequence<axis=0>(done)",
        "int64[T] counts",
    )
    sizes = [{"T": len(counts), "counts": counts} for counts in ([1], [2, 0, 3])]
    assert assert_sound(model_of(text), sizes, engine=strictly)["y"] == ("unk__0", 3)


@pytest.mark.parametrize(
    ("added", "size"),
    [("Slice(a, last, end)", "T+min(1,T)*unk__0"), ("Identity(a)", "unk__0")],
    ids=["one", "all"],
)
def test_values_that_grow_in_step_share_a_symbol(added, size):
    grow = f"p = {added} q = {added.replace('(a', '(b')} u = Concat<axis=0>(a, p) v = Concat<axis=0>(b, q)"
    trip = body(", a, b", "again, u, v", f"{grow} again = Identity(c)")
    text = looping(f"other = Neg(x) y, z = Loop{trip}(count, go, x, other)", "int64 count")
    sizes = [{"T": t, "count": count} for t in (0, 1, 3) for count in (-1, 0, 1, 4)]
    found = assert_sound(model_of(text), sizes, engine=strictly)
    assert found["y"] == found["z"] == (size, 3)


def test_values_that_start_alike_and_part_later_do_not_share():
    grow = "u = Concat<axis=0>(a, a) v = Concat<axis=0>(b, x)"
    trip = body(", a, b", "again, u, v", f"{grow} again = Identity(c)")
    text = looping(f"y, z = Loop{trip}(n, go, x, x)")
    found = assert_sound(model_of(text), LENGTHS[:6], engine=strictly)
    assert (found["y"], found["z"]) == (("unk__0", 3), ("T+T*T", 3))
