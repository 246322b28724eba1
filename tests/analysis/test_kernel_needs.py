"""What kernels check beyond the shapes: the requirements refuse just the sizes that onnxruntime refuses."""

import itertools
import math

import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import RunError, Runner, parse


def weights(name, *dims):
    return f"float[{','.join(map(str, dims))}] {name} = {{{','.join(['1'] * math.prod(dims))}}}"


CONSTANTS = (
    "int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] last = {-1}, int64[1] unit = {1}"
)
# 0, 1, ... along the rows and the columns of x.
COUNTED = """s = Shape(x) b = Gather(s, zero) t = Gather(s, one)
    rows = Range(zero, b, one) steps = Range(zero, t, one)
    row = Unsqueeze(steps, first) column = Unsqueeze(rows, last) bs = Shape<end=1>(x)
    repeats = Concat<axis=0>(bs, unit) tiled = Tile(row, repeats)"""
TABLE = weights("table", 5, 2)
CACHES = f"{weights('cos', 5, 2)}, {weights('sin', 5, 2)}"
PROJECTION = f"{weights('w', 4, 12)}, {weights('bias', 12)}"
NORM = f"{weights('gamma', 2)}, {weights('beta', 2)}"

CASES = {
    "tiled positions": ("float[B,T] x", TABLE, f"{COUNTED} y = Gather(table, tiled)"),
    "shifted positions": (
        "float[B,T] x",
        TABLE,
        f"{COUNTED} wide = Expand(row, s) next = Add(wide, one) i = Cast<to=6>(next) y = Gather(table, i)",
    ),
    "positions from the end": ("float[B,T] x", TABLE, f"{COUNTED} i = Sub(zero, tiled) y = Gather(table, i)"),
    "distances": ("float[B,T] x", TABLE, f"{COUNTED} i = Add(column, row) y = Gather(table, i)"),
    "elements": (
        "float[B,T] x, float[B,U] u",
        "",
        f"{COUNTED} y = GatherElements<axis=1>(u, tiled)",
    ),
    "coordinates": (
        "float[B,T] x, float[3,U] u",
        "",
        f"""{COUNTED} r = Expand(column, s) r1 = Unsqueeze(r, last) c1 = Unsqueeze(tiled, last)
        at = Concat<axis=-1>(r1, c1) y = GatherND(u, at)""",
    ),
    "reflection": ("float[B,T] x", "int64[4] pads = {0, 3, 0, 1}", 'y = Pad<mode="reflect">(x, pads)'),
    "reflection on axes": (
        "float[B,T] x, float[U] u",
        "",
        'n = Shape(u) pads = Concat<axis=0>(unit, n) y = Pad<mode="reflect">(x, pads, "", last)',
    ),
    "resize to nothing": (
        "float[B,T] x",
        "int64[2] by = {1, 3}",
        's = Shape(x) to = Div(s, by) y = Resize(x, "", "", to)',
    ),
    "attention mask": ("float[B,1,T,4] q, float[B,1,U,4] k, float[T,3] m", "", "y = Attention(q, k, k, m)"),
    "rotary positions": (
        "float[B,T] x, float[B,1,T,4] q",
        CACHES,
        f"{COUNTED} y = RotaryEmbedding(q, cos, sin, tiled)",
    ),
    "rotary cache": ("float[B,1,T,4] q, float[B,U,2] c", "", "y = RotaryEmbedding(q, c, c)"),
    "fused rotary": ("float[B,1,T,4] q", CACHES, "y = com.microsoft.RotaryEmbedding(q, first, cos, sin)"),
    "fused attention": (
        "float[B,T,4] x, int32[B,U] m",
        PROJECTION,
        "y = com.microsoft.Attention<num_heads=1>(x, w, bias, m)",
    ),
    "multi-head mask": (
        "float[B,T,4] q, float[B,U,4] k, int32[B,3] m",
        "",
        'y = com.microsoft.MultiHeadAttention<num_heads=1>(q, k, k, "", m)',
    ),
    "multi-head bias": (
        "float[B,T,4] q, float[B,U,4] k, float[1,1,2,3] m",
        "",
        'y = com.microsoft.MultiHeadAttention<num_heads=1>(q, k, k, "", "", m)',
    ),
    "fused embedding": (
        "float[B,T] x",
        f"{TABLE}, {NORM}",
        """z = Sub(x, x) ids = Cast<to=6>(z)
        y, i = com.microsoft.EmbedLayerNormalization(ids, "", table, table, "", gamma, beta)""",
    ),
}


def model_of(name):
    inputs, stored, nodes = CASES[name]
    return parse(f"({inputs}) => (y) <{CONSTANTS}{', ' if stored else ''}{stored}> {{ {nodes} }}", 23)


def runs(runner, sizes):
    try:
        runner.run(sizes)
    except RunError:
        return False
    return True


@pytest.mark.parametrize("name", CASES)
def test_the_same_sizes_are_refused(name):
    model = model_of(name)
    analysis, runner = analyze(model), Runner(model)
    dims = sorted({dim.dim_param for x in model.graph.input for dim in x.type.tensor_type.shape.dim} - {""})
    # Some of onnxruntime's attention kernels divide by an empty dim.
    least = int(any(word in name for word in ("attention", "head", "rotary", "fused")))
    verdicts = set()
    for point in itertools.product(range(least, 8), repeat=len(dims)):
        sizes = dict(zip(dims, point, strict=True))
        is_legal, does_run = not analysis.violations(sizes), runs(runner, sizes)
        assert is_legal == all(eval(need.condition, {}, sizes) for need in analysis.requirements)
        assert is_legal or not does_run, sizes
        # onnxruntime does not pad a short mask, as the standard would.
        assert does_run or not is_legal or 0 in point or name == "attention mask", sizes
        verdicts.add(is_legal)
    assert verdicts == {False, True}


def test_a_limit_reads_plainly_and_is_waived_for_an_empty_batch():
    analysis = analyze(model_of("tiled positions"))
    assert [need.condition for need in analysis.requirements] == ["T <= 5 or B == 0"]
    assert str(analysis.legal_sizes("T")) == "0 to 5"
    assert analysis.nearest({"B": 2, "T": 9}) == {"B": 2, "T": 5}
    assert analysis.violations({"T": 6})
    assert not analysis.baked_sizes
