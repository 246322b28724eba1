"""Each rule against real runs: the reported axes are exactly those that vary, and each formula is true."""

import pytest

torch = pytest.importorskip("torch")

from dynamic_axes import captures  # noqa: E402
from dynamic_axes.captures import Decomposed, Exported, Traced, TracedWithWeights  # noqa: E402

F = torch.nn.functional
SIZES = [(3, 9), (2, 4), (1, 5), (4, 14), (5, 7), (2, 23)]


def elementwise(x):
    y = x.clone()
    y[:, 0] = 1
    y += x[0]
    return (
        (y.relu_() * x.sigmoid()).softmax(1).cumsum(2).flip(0).tril(),
        x[:, :1] + torch.ones(5, 1, 1, 1, 1),
        torch.where(x > 0, x[:, :, :, :1], 0.0).masked_fill(x[0] < 0, 1).to(torch.int32),
        torch.max(x[:, :, 0, None], x[0, :, :, :1]),
        torch.broadcast_tensors(x[:, :1], x[0])[0],
        F.prelu(x, torch.ones(4)),
        x.sort(2)[1],
        x[0].masked_scatter(x > 0, x),
        torch.normal(x[0], x.abs()).normal_(),
    )


def reshapes(x):
    b, c, n, d = x.shape
    joined = torch.cat([x, x.new_ones(b, c, 2, d)], 2)
    return (
        x.view(b, n, -1),
        x.view(-1, 6),
        x.view(b * n, -1, d // 2),
        x.flatten(0, 2).view(b, -1, n, d),
        joined.flatten(0, 2).view(b, -1, joined.shape[2], 3),
        x.unflatten(3, (2, -1)).unflatten(0, (1, -1)),
        x.reshape(x.numel() // (c * d), -1),
        x.flatten().view_as(x),
        F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2),
    )


def layout(x):
    return (
        x.permute(2, 0, 3, 1).transpose(0, -1).mT.movedim((0, 1), (2, 0)),
        x[:, 0, 0].t().unsqueeze(-1).squeeze(-1).squeeze(0),
        x.clone().unsqueeze_(1).transpose_(0, 2),
        x[:, :1].expand(-1, x.shape[0], -1, 6).expand(2, -1, -1, -1, -1),
        x[0, 0].expand_as(x).repeat(2, 1, x.shape[0], 1, 2).tile(2),
        torch.cat([torch.tensor([]), x, x], 1),
        torch.stack([x, x], -2).unbind(3)[1],
        torch.meshgrid(x[:, 0, 0, 0], x[0, 0, 0], indexing="xy")[1],
    )


def splits(x):
    half = x.shape[-1] // 2
    return (
        *x.split([half, half], -1),
        *x.split([1, x.shape[2] - 1], 2),
        *x.split(3, 1),
        *x.chunk(4, -1),
        *x.chunk(2, 2),
        *x.tensor_split(4, 3),
    )


def indexing(x):
    b, _, n, d = x.shape
    rows, columns = torch.arange(b), torch.tensor([[0], [1], [1]])
    return (
        x[1:, 1:3, ::2, -4:],
        x[:, :, -6:, : d // 2],
        x[:, :, 2:-3, : n // 3],
        x[:, :, n - 6 :],
        x[rows, columns],
        x[rows, :, columns],
        x[:, columns, :, columns],
        x[:, :, n - 1].narrow(1, 1, 2),
        x.index_select(3, rows).gather(1, torch.zeros(b, 2, 3, 1, dtype=torch.int64)),
        F.embedding(rows[None], x[0, 0].repeat(2, 1)),
        F.one_hot(rows, 7),
        x.repeat_interleave(2, 1).repeat_interleave(2, 2),
        x.unfold(2, 3, 2),
        x.diff(dim=2).diff(dim=1, prepend=x[:, :2, 1:]),
        x.diagonal(1, 2, 3),
    )


def reductions(x):
    return (
        x.sum(),
        x.sum(dtype=torch.float64),
        x.sum(2),
        x.mean((0, -1), keepdim=True),
        x.var(1, unbiased=False),
        x.amax((1, 2)),
        *x.max(0),
        *x.min(2, keepdim=True),
        x.argmax(keepdim=True),
        (x > 0).any(2),
        x.norm(2, 1),
        x.logsumexp(0, True),
        *x.topk(3, 2),
        x.topk(x.shape[0], 3)[0],
        F.glu(x, 1),
    )


def factories(x):
    b, c, n, _ = x.shape
    return (
        torch.zeros(b, c * 2 + 1, n % 4 + 1),
        torch.full((n - 1, b + c - b), 2.0),
        x.new_ones(c, b * n),
        torch.ones_like(x),
        torch.randint(5, (n, c)),
        torch.arange(n),
        torch.arange(1, n, 3),
        torch.arange(n, 0, -2),
        torch.arange(n, n + c),
        torch.arange(0, c, 0.3),
        torch.arange(0, n, 0.3),
        torch.eye(n, c),
        torch.eye(c),
    )


def products(x):
    matrix, vector = x[:, 0, 0], x[0, 0, 0]
    return (
        x @ x.mT,
        x[0] @ x[:, :1].mT,
        x @ vector,
        vector @ x.mT,
        F.linear(x, matrix),
        F.linear(x, vector),
        torch.addmm(vector, matrix.t(), matrix),
        torch.mm(matrix, matrix.t()),
        torch.baddbmm(vector, x[:, 0].mT, x[:, 1]),
        torch.outer(matrix[:, 0], vector),
        torch.einsum("bcnd,bemd->nceb", x, x),
        torch.einsum("...d,ad", x, matrix),
        F.scaled_dot_product_attention(x[:, :, 0, None], x, x[..., :2]),
        F.scaled_dot_product_attention(x, x[:, :2], x[:, :2], is_causal=True, enable_gqa=True),
    )


def windows(x):
    filters = torch.ones(6, 2, 3, 2)
    small = F.conv2d(x, filters, stride=2, padding=1, groups=2)
    return (
        small.flatten(2).view(x.shape[0], -1, *small.shape[2:]),
        F.conv2d(x, filters, padding=(2, 0), dilation=(3, 2), groups=2),
        F.conv2d(x, filters, padding="same", groups=2),
        F.conv1d(x[0, :, :, 0], filters[..., 0], padding="valid", groups=2),
        F.conv_transpose2d(x, filters[:4], stride=3, padding=1, output_padding=2, groups=2, dilation=2),
        F.max_pool2d(x, 2),
        *F.max_pool2d(x, 2, 3, 1, ceil_mode=True, return_indices=True),
        F.avg_pool2d(x, (3, 2), 2, 1, ceil_mode=True),
        F.adaptive_avg_pool2d(x, (1, x.shape[0])),
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, scale_factor=(1.5, 0.7), mode="bilinear"),
        F.interpolate(x, size=(5, x.shape[2]), mode="bicubic"),
        F.unfold(x, 2, padding=1, stride=2),
        F.pad(x, (1, x.shape[0], 2, -1)),
        F.pad(x, (1, 1, 2, 0), mode="reflect"),
        F.grid_sample(x, x[..., :2], align_corners=False),
    )


class Weights(torch.nn.Module):
    """A bare TorchScript graph shows none of these shapes."""

    def __init__(self):
        super().__init__()
        self.token = torch.nn.Parameter(torch.ones(1, 4, 1, 6))
        self.table = torch.nn.Parameter(torch.ones(30, 6))
        self.scale = torch.nn.Parameter(torch.ones(6))
        self.layers = torch.nn.Sequential(
            *(torch.nn.Conv2d(4, 4, 3, padding=1), torch.nn.BatchNorm2d(4), torch.nn.GroupNorm(2, 4)),
            *(torch.nn.LayerNorm(6), torch.nn.RMSNorm(6), torch.nn.Linear(6, 5)),
        ).eval()

    def forward(self, x):
        b, _, n, _ = x.shape
        y = self.layers(self.scale * x + self.table[:n])
        return (
            y.view(y.shape[0], y.shape[2], -1),
            torch.cat([self.token.expand(b, -1, -1, -1), x], 2),
            x @ self.scale,
            self.table @ x.mT,
            x @ self.table.t(),
            self.table[torch.arange(n)],
            self.table[n],
            self.token.squeeze().repeat(b, 1, 1),
        )


class StaticWhenExported(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(6, 5, bidirectional=True, batch_first=True)
        self.gru = torch.nn.GRU(6, 3, num_layers=2)
        self.attention = torch.nn.MultiheadAttention(6, 2)

    def forward(self, x):
        x = x[:, 0]
        return self.lstm(x), self.gru(x), self.attention(x, x, x), x.take_along_dim(x.argmax(1, True), 1)


FAMILIES = [
    elementwise,
    reshapes,
    layout,
    splits,
    indexing,
    reductions,
    factories,
    products,
    windows,
    Weights,
]
CASES = [(family, capture) for family in FAMILIES for capture in (Traced, Exported)]
CASES += [(Weights, TracedWithWeights), (Weights, Decomposed), (StaticWhenExported, Traced)]


@pytest.mark.parametrize(("family", "capture_type"), CASES)
def test_rules_are_exact(family, capture_type):
    captures.check_rules(family() if isinstance(family, type) else family, capture_type, SIZES)
