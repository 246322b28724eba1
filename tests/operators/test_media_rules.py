"""Signals, images and text."""

import pytest

from .cases import each, exact, exact_by_reference, inferred, positive_sizes, refused

LENGTH = "s = Shape(like) n = Squeeze(s)"


@each(
    ("float[B,L,1] x | y = DFT(x)", 17, 20),
    ("float[B,L,M,1] x | y = DFT<onesided=1>(x)", 17, 20),
    f"float[B,L,2] x, float[K] like | {LENGTH} y = DFT<inverse=1>(x, n)",
    "float[B,L,M,1] x, int64 n = {6}, int64 axis = {1} | y = DFT<onesided=1>(x, n, axis)",
    "float[B,L,2] x | y = DFT<inverse=1, onesided=1>(x)",
    "float[B,L,1] x, int64 step = {2}, int64 n = {4} | y = STFT(x, step, , n)",
    "float[B,L] x, int64 step = {2}, int64 n = {4} | y = STFT(x, step, , n)",
    f"float[K] like | {LENGTH} a = HannWindow(n) b = HammingWindow<output_datatype=11>(n) "
    f"y = BlackmanWindow(n)",
    "float[K] like, int64 bins = {3}, int64 rate = {8000}, float low = {0}, float high = {2000} | "
    f"{LENGTH} y = MelWeightMatrix(bins, n, rate, low, high)",
    ("float[1,C,4,4] x, float[R,4] r, int64[Q] at | y = RoiAlign<output_height=2>(x, r, at)", 10, 16),
    ("float[N,C,4,4] x, float[M,H,W,2] grid | y = GridSample(x, grid)", 16, 20),
    "float[N,C,2,2,2] x, float[N,D,H,W,3] grid | y = GridSample(x, grid)",
    "float[N,2,3] theta, float[N,C,H,W] x | size = Shape(x) y = AffineGrid(theta, size)",
    "float[N,3,4] theta, float[N,1,D,H,W] x | size = Shape(x) y = AffineGrid(theta, size)",
    "float[N,K,4] x, int64[2] image = {3,2}, int64[2] block = {2,1} | y = Col2Im(x, image, block)",
    "string[N,1] a, string[M] b | y = StringConcat(a, b)",
    'string[N,M] x | y = RegexFullMatch<pattern="1">(x)',
    "string[N] x | y = StringNormalizer(x)",
    'string[1,N] x | y = StringNormalizer<case_change_action="UPPER", locale="C">(x)',
)
def test_against_onnxruntime(text, opset):
    exact(text, opset)


def test_max_roi_pool():
    text = "float[4,C,4,4] x, float[R,5] r | y = MaxRoiPool<pooled_shape=[2,3]>(x, r)"
    exact(text, sizes=[{"C": 1, "R": 3}, {"C": 2, "R": 1}])


@each(
    "float[B,L,C] x | y = DFT<onesided=1>(x)",
    "float[B,L,2] x, int64 step = {2}, int64 n = {4} | y = STFT(x, step, , n)",
)
def test_a_complex_signal_has_a_one_sided_transform(text, opset):
    exact(text, opset, sizes=[{"B": 2, "L": n, "C": 2} for n in (4, 7, 12)])


def test_a_window_gives_the_length_of_a_frame():
    text = "float[B,L,1] x, int64 step = {3}, float[K] w | y = STFT<onesided=0>(x, step, w)"
    exact(text, sizes=positive_sizes(text))


def test_a_transform_of_the_whole_signal_has_one_frame():
    exact_by_reference("float[B,L,1] x, int64 step = {2} | y = STFT(x, step)", 17)


def test_an_unknown_axis_matters_only_if_its_size_changes():
    sizes = [{"B": 2, "L": 5, "axis": axis} for axis in (0, 1)]
    exact("float[B,L,1] x, int64 axis | y = DFT(x, , axis)", sizes=sizes)
    shapes = exact("float[B,L,1] x, int64 axis | y = DFT<onesided=1>(x, , axis)", sizes=sizes, but=["y"])
    assert shapes["y"][2] == 2


@pytest.mark.parametrize("shape", ["N", "B,N"])
def test_tf_idf(shape):
    counts = 'mode="TF", min_gram_length=1, max_gram_length=1, max_skip_count=0, ngram_counts=[0]'
    exact(f"int64[{shape}] x | y = TfIdfVectorizer<{counts}, ngram_indexes=[6,2], pool_int64s=[0,1]>(x)")


def test_counts_that_depend_on_the_words():
    shapes = exact('string[1,N] x | y = StringNormalizer<stopwords=["1", "2"], locale="C">(x)', but=["y"])
    assert shapes["y"] == (1, "unk__0")
    shapes = exact('string[N,M] x | y, counts = StringSplit<delimiter="1">(x)', but=["y"])
    assert shapes["y"] == ("N", "M", "unk__0")


def test_a_decoded_image_has_the_channels_of_its_format():
    shapes = inferred('uint8[N] x | y = ImageDecoder<pixel_format="Grayscale">(x)')
    assert shapes["y"] == ("unk__0", "unk__1", 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("float[B,L,1] x | y = DFT<inverse=1, onesided=1>(x)", "1 is not 2"),
        ("float[B,L,1] x, int64 axis = {2} | y = DFT(x, , axis)", "last axis"),
        ("float[B,L,1] x, int64 step = {0}, float[4] w | y = STFT(x, step, w)", "positive"),
        ("float[B,L,1] x, int64 n = {3}, float[4] w | y = STFT(x, n, w, n)", "3 is not 4"),
        ("float[N,C,H,W] x, float[N,H,W,3] grid | y = GridSample(x, grid)", "3 is not 2"),
        ("float[N,C,H,W] x, float[R,5] r, int64[R] at | y = RoiAlign(x, r, at)", "4 is not 5"),
        ("float[N,4,L] x, int64[2] image, int64[3] block | y = Col2Im(x, image, block)", "2 is not 3"),
        ("string[2,N] x | y = StringNormalizer(x)", "2 is not 1"),
    ],
)
def test_refused(text, reason):
    refused(text, reason)
