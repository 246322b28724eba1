"""The spelling of sizes that real models compute, each also checked in onnxruntime."""

from oracle import assert_exact, assert_sound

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


def test_a_float_scale_gives_a_formula_only_where_rounding_cannot_matter():
    found = assert_sound('(float[a,b,c] x) => (y) <float[3] s = {0.5, 1.5, 0.7}> { y = Resize(x, "", s) }')
    assert found["y"] == ("a//2", "3*b//2", "unk__0")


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
