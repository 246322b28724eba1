"""The spelling of sizes that real models compute, each also checked in onnxruntime."""

import pytest
from onnx_light.onnx_optim.expressions import simplify_expression
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import assert_exact, assert_sound, parse

LISTS = "int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1}"


def test_strided_windows_nest_into_one_quotient():
    found = assert_exact("""(float[1,1,height] x, float[1,1,3] w) => (c) {
        a = Conv<strides=[2], pads=[1,1]>(x, w)
        b = MaxPool<kernel_shape=[3], strides=[2], pads=[1,1]>(a)
        c = Conv<strides=[2]>(b, w)
    }""")
    assert [found[name][2] for name in "abc"] == ["(1+height)//2", "(3+height)//4", "(height-1)//8"]


def test_padding_to_a_multiple_of_a_window():
    found = assert_exact(f"""(float[n] x) => (y)
        <{LISTS}, int64[1] w = {{7}}, int64[2] windows = {{-1, 7}}> {{
        n = Shape(x) over = Mod(n, w) missing = Sub(w, over) amount = Mod(missing, w)
        pads = Concat<axis=0>(zero, amount) padded = Pad(x, pads) y = Reshape(padded, windows)
        cropped = Slice(padded, zero, n)
    }}""")
    assert (found["padded"], found["y"], found["cropped"]) == (("7*((6+n)//7)",), ("(6+n)//7", 7), ("n",))


def test_the_halves_of_a_size_padded_to_be_even_have_one_spelling():
    found = assert_exact(f"""(float[n] x) => (even, odd) <{LISTS}, int64[1] end = {{9223372036854775807}}> {{
        n = Shape(x) amount = Mod(n, two) pads = Concat<axis=0>(zero, amount) padded = Pad(x, pads)
        even = Slice(padded, zero, end, zero, two) odd = Slice(padded, one, end, zero, two)
    }}""")
    assert found["even"] == found["odd"] == ("(1+n)//2",)


def test_a_reshape_makes_its_size_divisible():
    found = assert_exact(f"""(float[n] x) => (y) <{LISTS}, int64[2] pairs = {{-1, 2}}> {{
        t = Reshape(x, pairs) y = Reshape(t, rest)
    }}""")
    assert found == {"t": ("n//2", 2), "y": ("n",)}


def test_a_broadcast_is_settled_by_bounds_or_written_out():
    found = assert_exact(f"""(float[seq] x, float[other] z, float[512] table) => (a, b, c) <{LISTS}> {{
        n = Shape(x) positions = Slice(table, zero, n) a = Add(x, positions)
        doubled = Concat<axis=0>(z, z) b = Add(x, doubled) c = Add(x, z)
    }}""")
    assert found["positions"] == ("min(512,seq)",)
    assert (found["a"], found["b"], found["c"]) == (
        ("seq",),
        ("2*other",),
        ("max(other,seq)*min(1,other,seq)",),
    )


def test_integer_division_truncates():
    assert_exact(f"""(float[n] x) => (y) <{LISTS}, int64[1] five = {{5}}> {{
        n = Shape(x) below = Sub(n, five) half = Div(below, two) size = Add(half, five)
        y = ConstantOfShape(size)
    }}""")


def test_sizes_from_one_number_in_the_data_share_a_symbol():
    found = assert_sound(
        """(int64[n] lengths) => (y) <int64 zero = {0}, int64 one = {1}> {
            longest = ReduceMax<keepdims=0>(lengths)
            a = Range(zero, longest, one) b = Range(zero, longest, one)
            y = Concat<axis=0>(a, b)
        }""",
        sizes=[{"lengths": [2, 5]}, {"lengths": [0]}],
    )
    assert (found["a"], found["b"], found["y"]) == (("unk__0",), ("unk__0",), ("2*unk__0",))


RANGE = """(float[past] cache, float[seq] x, float[16,2] table) => (y)
    <{lists}, int64 step = {{1}}> {{
    p = Size(cache) n = Size(x) total = Add(p, n) positions = Range(p, total, step)
    {body}
}}"""


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("last = Gather(positions, rest) y = ConstantOfShape(last)", "past+seq-1"),
        (
            "at = Gather(positions, zero) t = Sub(positions, at) m = ReduceMax(t) y = ConstantOfShape(m)",
            "seq-1",
        ),
        (
            "ones = Reshape(n, one) filled = ConstantOfShape<value=int64[1]{1}>(ones) y = NonZero(filled)",
            "seq",
        ),
    ],
)
def test_a_range_is_followed_whatever_its_length(body, size):
    assert assert_exact(RANGE.format(lists=LISTS, body=body))["y"][-1] == size


def test_positions_must_lie_inside_their_table():
    model = parse(RANGE.format(lists=LISTS, body="own = Sub(positions, p) y = Gather(table, own)"))
    assert [r.condition for r in analyze(model).requirements] == ["seq <= 16"]
    assert_exact(model, sizes=[{"past": 3, "seq": 16}])


def test_the_pieces_of_a_roll_add_up_to_the_whole():
    found = assert_exact(f"""(float[n] x) => (y) <{LISTS}, int64[1] at = {{-3}}> {{
        n = Shape(x) tail = Slice(x, at, n) head = Slice(x, zero, at) y = Concat<axis=0>(tail, head)
    }}""")
    assert found["y"] == ("n",)


def test_a_window_of_a_window_has_one_bound():
    found = assert_exact(f"""(float[past] cache, float[seq] x) => (y) <{LISTS}, int64[1] w = {{4}}> {{
        kept = Slice(cache, zero, w) both = Concat<axis=0>(kept, x) y = Slice(both, zero, w)
    }}""")
    assert found["y"] == ("min(4,past+seq)",)


def test_a_branch_that_truncates_is_a_minimum():
    found = assert_exact(f"""(float[n] x) => (y) <{LISTS}, int64[1] most = {{4}}> {{
        n = Shape(x) is_long = Greater(n, most)
        y = If(is_long) <
            then_branch = cut () => (float[?] a) {{ a = Slice(x, zero, most) }},
            else_branch = keep () => (float[?] b) {{ b = Identity(x) }}>
    }}""")
    assert found["y"] == ("min(4,n)",)


def test_the_chunks_of_a_size_are_followed_through_a_sequence():
    found = assert_exact(
        """(float[n] x) => (y, last) <int64 i = {0}, int64 j = {1}, int64 k = {2}, int64 three = {3},
                                      int64 back = {-1}> {
            n = Size(x) padded = Add(n, k) chunk = Div(padded, three) parts = SplitToSequence(x, chunk)
            a = SequenceAt(parts, i) b = SequenceAt(parts, j) c = SequenceAt(parts, k)
            y = Concat<axis=0>(c, b, a)
            triples = SplitToSequence(x, three) last = SequenceAt(triples, back)
        }""",
        sizes=[{"n": n} for n in (3, 5, 6, 7, 11)],
        but=("parts", "triples"),
    )
    assert (found["a"], found["b"], found["y"]) == (("(2+n)//3",), ("(2+n)//3",), ("n",))


def test_a_table_of_sizes_is_reduced_along_one_axis():
    found = assert_exact(f"""(float[a,b] x, float[c,d] z) => (areas, sums) <{LISTS}> {{
        s = Shape(x) t = Shape(z) row = Unsqueeze(s, zero) next = Unsqueeze(t, zero)
        table = Concat<axis=0>(row, next)
        across = ReduceProd<keepdims=0>(table, rest) areas = ConstantOfShape(across)
        down = ReduceSum<keepdims=0>(table, zero) sums = ConstantOfShape(down)
    }}""")
    assert (found["areas"], found["sums"]) == (("a*b", "c*d"), ("a+c", "b+d"))


def test_a_target_entry_that_is_negative_only_beside_a_zero_is_a_size():
    found = assert_exact(
        f"""(float[n,n] x) => (y) <{LISTS}> {{
            n = Shape<end=1>(x) less = Sub(n, one) target = Concat<axis=0>(n, less)
            rows = Slice(x, one, n) y = Reshape(rows, target)
        }}""",
        sizes=[{"n": n} for n in (2, 3, 8)],
    )
    assert found["y"] == ("n", "n-1")


@pytest.mark.parametrize("stride", [2, 3, 4, 7, 12])
def test_strided_slices_add_up_to_the_whole(stride):
    starts = ", ".join(f"int64[1] at{i} = {{{i}}}" for i in range(stride))
    slices = " ".join(f"part{i} = Slice(x, at{i}, n, zero, step)" for i in range(stride))
    found = assert_exact(f"""(float[n] x) => (y) <{LISTS}, {starts}, int64[1] step = {{{stride}}}> {{
        n = Shape(x) {slices} y = Concat<axis=0>({", ".join(f"part{i}" for i in range(stride))})
    }}""")
    assert found["y"] == ("n",)


def test_a_branch_that_pads_only_if_needed_rounds_up():
    found = assert_exact(f"""(float[n] x) => (y) <{LISTS}, int64[1] w = {{4}}> {{
        n = Shape(x) over = Mod(n, w) fits = Equal(over, zero)
        missing = Sub(w, over) pads = Concat<axis=0>(zero, missing)
        y = If(fits) <
            then_branch = keep () => (float[?] a) {{ a = Identity(x) }},
            else_branch = pad () => (float[?] b) {{ b = Pad(x, pads) }}>
    }}""")
    assert found["y"] == ("4*((3+n)//4)",)


def test_a_shift_within_a_long_enough_axis_needs_no_remainder():
    found = assert_exact(f"""(float[n] x) => (y)
        <{LISTS}, int64[2] pads = {{0, 3}}, int64[1] back = {{-3}}> {{
        padded = Pad(x, pads) n = Shape(padded) ahead = Mod(two, n) behind = Mod(back, n)
        sizes = Concat<axis=0>(ahead, behind) y = ConstantOfShape(sizes)
    }}""")
    assert found["y"] == (2, "n")


def test_a_broadcast_with_a_clamped_size_is_written_flat():
    found = assert_exact(f"""(float[n] x, float[m] mask) => (y) <{LISTS}> {{
        n = Shape(x) cut = Slice(mask, zero, n) y = Add(x, cut)
    }}""")
    assert found["y"] == ("n*min(1,m,n)",)


def test_the_last_token_is_appended_again_and_again():
    steps = " ".join(f"t{i} = Slice(x{i}, rest, end) x{i + 1} = Concat<axis=0>(x{i}, t{i})" for i in range(6))
    found = assert_exact(f"(float[n] x0) => (x6) <{LISTS}, int64[1] end = {{2147483647}}> {{ {steps} }}")
    assert (found["t5"], found["x6"]) == (("min(1,n)",), ("6*min(1,n)+n",))


def test_a_wildcard_uses_the_element_count_of_an_earlier_reshape():
    found = assert_exact(
        f"""(float[b,h,w] x) => (y) <{LISTS}, int64[3] windows = {{-1, 2, 2}}> {{
            b = Shape<end=1>(x) h = Shape<start=1, end=2>(x) w = Shape<start=2>(x)
            rows = Div(h, two) columns = Div(w, two) grid = Concat<axis=0>(b, rows, two, columns, two)
            cut = Reshape(x, grid) each = Reshape(cut, windows)
            image = Concat<axis=0>(rest, h, w) y = Reshape(each, image)
        }}""",
        sizes=[{"b": b, "h": h, "w": 4} for b in (0, 1, 3) for h in (2, 6)],
    )
    assert found["y"] == ("b", "h", "w")


def test_a_centre_crop_stays_short():
    found = assert_exact(
        f"""(float[height,width] x, float[24,24] table) => (y) <{LISTS}, int64[1] side = {{24}}> {{
            s = Shape(x) patches = Div(s, two) spare = Sub(side, patches) start = Div(spare, two)
            end = Add(start, patches) crop = Slice(table, start, end) y = Flatten<axis=0>(crop)
        }}""",
        sizes=[{"height": n, "width": 160 - n} for n in range(161)],
    )
    assert len(found["crop"][0]) < 70


@pytest.mark.parametrize("block", [2, 3, 4])
def test_a_crop_whose_end_is_open_when_nothing_was_padded(block):
    found = assert_exact(f"""(float[n] x) => (y)
        <{LISTS}, int64[1] block = {{{block}}}, int64[1] to_end = {{2147483647}}> {{
        n = Shape(x) over = Mod(n, block) gap = Sub(block, over) crop = Mod(gap, block)
        pads = Concat<axis=0>(zero, crop) padded = Pad(x, pads)
        none = Equal(crop, zero) some = Not(none) flag = Cast<to=7>(some) sign = Neg(flag)
        back = Mul(crop, sign) is_open = Cast<to=7>(none) open = Mul(to_end, is_open)
        end = Add(back, open) y = Slice(padded, zero, end)
    }}""")
    assert found["y"] == ("n",)


def test_a_billion_is_the_end_for_the_sizes_below_it():
    model = parse(
        f"(float[n] x) => (y) <{LISTS}, int64[1] end = {{1000000000}}> {{ y = Slice(x, zero, end) }}"
    )
    assert assert_exact(model)["y"] == ("n",)
    assert not analyze(model).violations({"n": 10**9})
    assert analyze(model).violations({"n": 10**9 + 1})


def test_a_size_is_split_as_evenly_as_can_be():
    found = assert_exact(f"""(float[n] x) => (a, b, c) <{LISTS}, int64[1] parts = {{3}}> {{
        n = Shape(x) short = Div(n, parts) long = Add(short, one) longer = Mod(n, parts)
        shorter = Sub(parts, longer) head = Tile(long, longer) tail = Tile(short, shorter)
        sizes = Concat<axis=0>(head, tail) a, b, c = Split(x, sizes)
    }}""")
    assert [found[name][0] for name in "abc"] == ["(2+n)//3", "(1+n)//3", "n//3"]


@pytest.mark.parametrize("divisor", [2, 3, 5, 16])
def test_the_strides_of_a_size_add_up_in_an_expression_too(divisor):
    assert simplify_expression("+".join(f"(a+{i})//{divisor}" for i in range(divisor))) == "a"
