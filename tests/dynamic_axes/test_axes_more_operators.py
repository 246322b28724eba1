"""Spectra, linear algebra, packed sequences and other rarer operators, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from dynamic_axes import captures  # noqa: E402
from dynamic_axes.captures import Decomposed, Exported, Traced, TracedWithWeights  # noqa: E402

F, fft, rnn = torch.nn.functional, torch.fft, torch.nn.utils.rnn
SIZES = [(3, 9), (2, 4), (1, 5), (4, 14), (5, 7), (2, 23), (2, 2), (2, 1), (0, 5), (2, 0)]


def transforms(x):
    names = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    return (
        *(getattr(fft, name)(x, n, dim) for name in names for n, dim in [(None, 2), (7, 2), (None, -1)]),
        *(getattr(fft, name + "2")(x, sizes) for name in names for sizes in [None, (5, -1)]),
        *(getattr(fft, name + "n")(x, None, dims) for name in names for dims in [None, (3, 2)]),
        fft.rfftn(x, (3, x.shape[2] + 1)),
        fft.ifftshift(fft.fftshift(x)),
    )


def short_time_transforms(x):
    signal, window = x.flatten(1), torch.hann_window(16)
    spectrum = torch.stft(signal, 16, window=window, return_complex=True)
    return (
        torch.stft(signal[0], 12, 5, 8, center=False, onesided=False, return_complex=False),
        torch.stft(signal, 12, 5, 8, center=False, return_complex=True, align_to_window=True),
        torch.ops.aten.stft.center(signal, 9, 2, return_complex=True),
        torch.istft(spectrum, 16, window=window),
        torch.istft(spectrum[0], 16, 3, center=False),
        torch.istft(spectrum, 16, window=window, length=20),
    )


def spectrum(x):
    return fft.irfft(fft.fft(fft.rfft(x, dim=2)), 8)


def stacks(x):
    vector, matrix = x[0, 0, :, 0], x[:, 0, :, 0]
    return (
        torch.hstack([x, x]),
        torch.hstack([vector, x[0, 0, 0, 0]]),
        torch.hstack([torch.ones(0), matrix, matrix]),
        torch.vstack([vector, matrix]),
        torch.row_stack([vector, vector]),
        torch.dstack([matrix, x[:, 0]]),
        torch.dstack([vector, vector]),
        torch.column_stack([vector, x[0, 0]]),
        torch.atleast_1d(x.sum()),
        torch.atleast_2d(vector),
        *torch.atleast_3d(vector, matrix, x),
        *x.hsplit(2),
        *x.vsplit([1]),
        *x.transpose(2, 3).dsplit([1, 3]),
        x.rot90(1, [1, 2]),
        x.rot90(-2, [0, 1]),
    )


def algebra(x):
    square = x.mT @ x + torch.eye(6)
    return (
        F.cosine_similarity(x, x[0], 2),
        F.cosine_similarity(x[:, :1], x, -1),
        F.pairwise_distance(x, x[0]),
        F.pairwise_distance(x, x, keepdim=True),
        torch.cdist(x, x[0, :, :, :].mT @ x[0]),
        torch.tensordot(x, x, ([0, 3], [0, 3])),
        torch.tensordot(x, torch.ones(6, 2), 1),
        torch.inner(x, x[0, 0]),
        torch.inner(x.sum(), x),
        torch.kron(x, x[0, 0]),
        torch.linalg.cross(x[..., :3], x[:1, :, :, 3:]),
        torch.diag_embed(x[..., 0], -2, 0, 2),
        x[0, 0, :, 0].diag(1),
        x[0, 0].diag(),
        torch.linalg.det(torch.linalg.inv(torch.linalg.cholesky(square))),
        F.bilinear(x, x[..., :2], torch.ones(5, 6, 2)),
    )


def samples(x):
    rows, edges = x.flatten(0, 2), torch.linspace(0, 1, 5)
    return (
        torch.histc(x, 7, -1, 1),
        torch.searchsorted(edges, x),
        torch.searchsorted(x.sort()[0], x[..., :2].contiguous()),
        torch.searchsorted(edges, 0.5),
        torch.multinomial(rows.exp(), 3),
        torch.multinomial(x.flatten().exp(), 2),
        F.mse_loss(x, x + 1, reduction="none"),
        F.l1_loss(x, x + 1),
        F.huber_loss(x, x[0], reduction="none"),
        F.nll_loss(rows, rows.argmax(1), reduction="none"),
        F.cross_entropy(x, x.argmax(1), reduction="none"),
        F.cross_entropy(x, x.argmax(1)),
    )


def images(x):
    pooled, places = F.max_pool2d(x, 2, return_indices=True)
    return (
        F.fold(F.unfold(x, 2), x.shape[2:], 2),
        F.fold(x.permute(0, 2, 1, 3).flatten(1, 2), (2, 3), 1),
        F.affine_grid(x[:, :2, 0, :3], x.shape, align_corners=False),
        F.affine_grid(x[:, :3, 0, :4], (x.shape[0], 1, 2, 3, 5), align_corners=False),
        torch.ops.aten.max_unpool2d(pooled, places, x.shape[2:]),
    )


def experts(x):
    rows = F.pad(x.flatten(0, 2), (0, 2))
    ends = torch.histc(rows[:, 0].sign(), 3, -1, 1).cumsum(0).int()
    rows, weights = rows.bfloat16(), torch.ones(3, 8, 16).bfloat16()
    return (
        torch._grouped_mm(rows, weights, ends),
        torch._grouped_mm(rows.t(), rows, ends),
        torch._grouped_mm(weights.mT.contiguous(), rows.t(), ends),
        torch._grouped_mm(rows.repeat(3, 1, 1), weights),
    )


def slices_of_axes_that_cannot_be_empty(x):
    """Each slice comes before the node that refuses a small input."""
    parts = x[:1], x[:, :, :2], x[:, :, -3:], x[:, :, 1:].view(x.shape[0], 4, x.shape[2] - 1, -1, 2)
    return *parts, F.conv2d(x, torch.ones(1, 4, 3, 3))


def slices_before_a_selection(x):
    return x[:2], x[:3], x[:, :, :2], x[:, :, :3], x[-2], x.new_zeros(x.shape[2] // 2 * 2 - 1)


def slices_of_axes_that_can_be_empty(x):
    return x[:1], x[:, :, -1:], x.view(-1, 6), x.sum(2)


FAMILIES = [transforms, short_time_transforms, stacks, algebra, samples, images, experts]
FAMILIES += [slices_of_axes_that_cannot_be_empty, slices_before_a_selection, slices_of_axes_that_can_be_empty]
CASES = [(family, capture) for family in FAMILIES for capture in (Traced, Exported)]


@pytest.mark.parametrize(("family", "capture_type"), [*CASES, (spectrum, Decomposed)])
def test_rules_are_exact(family, capture_type):
    captures.check_rules(family, capture_type, SIZES)


def test_factories_of_a_length():
    def program(x):
        n = x.shape[2]
        return fft.fftfreq(n), fft.rfftfreq(n), torch.hann_window(n), torch.kaiser_window(4)

    captures.check_rules(program, Traced, SIZES)


class FusedAttention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.MultiheadAttention(6, 2, batch_first=True).eval().requires_grad_(False)

    def forward(self, x):
        x = x[:, 0]
        return (
            *self.layer(x, x, x),
            *self.layer(x, x, x, average_attn_weights=False),
            self.layer(x, x, x, need_weights=False)[0],
        )


def result_axes(program, capture_type=Traced):
    """For programs with an intermediate result that the pass leaves open."""
    capture, axis_map = captures.check_rules(program, capture_type, SIZES, is_exact=False)
    return [axis_map[value.debugName()] for value in next(capture.graph.outputs()).node().inputs()]


def test_fused_attention():
    assert captures.trace(FusedAttention(), torch.ones(3, 4, 9, 6)).inlined_graph.findNode(
        "aten::_native_multi_head_attention"
    )
    assert result_axes(FusedAttention()) == [{0, 1}, {0, 1, 2}, {0, 1}, {0, 2, 3}, {0, 1}]


def test_embedding_bags():
    def program(x):
        indices, table = x.argmax(3).flatten(0, 1), torch.ones(6, 5)
        offsets = torch.arange(3)
        return (
            F.embedding_bag(indices, table, mode="max"),
            F.embedding_bag(indices.flatten(), table, offsets),
            F.embedding_bag(indices.flatten(), table, offsets, include_last_offset=True).repeat(2, 1),
        )

    assert result_axes(program) == [{0}, set(), set()]


class Packed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.LSTM(6, 5, bidirectional=True)

    def forward(self, x):
        lengths = (x[:, 0, :4, 0] > 0).sum(1).clamp(min=1)
        packed = rnn.pack_padded_sequence(x[:, 0], lengths, batch_first=True, enforce_sorted=False)
        result, (state, _) = self.layer(packed)
        padded = rnn.pad_packed_sequence(result, total_length=30)[0]
        return result.data, state, rnn.pad_packed_sequence(result, batch_first=True)[0], padded


@pytest.mark.parametrize("capture_type", [Traced, TracedWithWeights])
def test_packed_sequences(capture_type):
    assert result_axes(Packed(), capture_type) == [{0}, {1}, {0, 1}, {1}]
