"""Seeded random torch programs that mix tensor operators with arithmetic on sizes."""

import random

import torch

F = torch.nn.functional
_LARGEST = 20_000
_INDEX = torch.tensor([0, 0, 0])


class _Picker:
    """The choices of one step. They depend on the seed and on ranks, never on sizes."""

    def __init__(self, seed, tensors):
        self.random = random.Random(seed)
        self._tensors = tensors
        self.x = self.tensor()

    def tensor(self):
        return self.random.choice(self._tensors[:1] + self._tensors[-3:])

    def of(self, *options):
        return self.random.choice(options)

    def small(self, low=1, high=3):
        return self.random.randint(low, high)

    def axis(self, extra=0):
        rank = self.x.dim() + extra
        return self.random.randrange(-rank, rank)

    def size(self):
        if self.random.random() < 0.3:
            return self.small(-3, 5)
        tensor = self.tensor()
        size = tensor.size(self.random.randrange(tensor.dim()))
        return self.of(
            *[lambda: size] * 4,
            lambda: size + self.size(),
            lambda: size - self.size(),
            lambda: size * self.size(),
            lambda: size // self.of(2, 3, -2),
            lambda: size % self.small(2),
            lambda: -size,
        )()

    def sizes(self, with_rest=False):
        sizes = [self.size() for _ in range(self.small())]
        if with_rest:
            sizes.insert(self.small(0), -1)
        return sizes

    def subscript(self):
        return self.of(
            lambda: slice(None),
            lambda: slice(self.size(), None),
            lambda: slice(None, self.size(), self.small()),
            lambda: slice(self.size(), self.size()),
            lambda: self.of(0, -1, None, _INDEX, _INDEX[:, None]),
        )()

    def filters(self):
        return torch.ones(self.small(), self.x.size(1), self.small(), self.small())


_STEPS = [
    lambda p: p.x + p.tensor(),
    lambda p: p.x * torch.ones(p.sizes()),
    lambda p: p.x.clone().mul_(p.tensor()),
    lambda p: p.x.reshape(p.sizes(with_rest=True)),
    lambda p: p.x.reshape(p.sizes(with_rest=True)),
    lambda p: p.x.reshape(p.sizes()),
    lambda p: p.x.flatten(p.axis(), p.axis()),
    lambda p: p.x.unflatten(p.axis(), (p.size(), -1)),
    lambda p: p.x.transpose(p.axis(), p.axis()),
    lambda p: p.x.movedim(p.axis(), p.axis()),
    lambda p: p.x.unsqueeze(p.axis(1)),
    lambda p: p.x.squeeze(p.axis()),
    lambda p: p.of(p.x.squeeze, lambda: p.x.squeeze((p.axis(), p.axis())))(),
    lambda p: p.x.expand([p.of(-1, p.size()) for _ in range(p.x.dim() + p.small(0, 1))]),
    lambda p: p.x.tile(p.sizes()),
    lambda p: p.x[tuple(p.subscript() for _ in range(p.small()))],
    lambda p: p.x[tuple(p.subscript() for _ in range(p.small()))],
    lambda p: p.x[p.tensor() > 0],
    lambda p: (p.x > 0).nonzero().float(),
    lambda p: p.x.narrow(p.axis(), 0, p.size()),
    lambda p: p.x.index_select(p.axis(), torch.arange(p.size())),
    lambda p: torch.cat([p.x, p.tensor()], p.axis()),
    lambda p: torch.stack([p.x, p.tensor()], p.axis(1)),
    lambda p: p.x.chunk(p.small(2), p.axis())[p.of(0, -1)],
    lambda p: p.x.split(p.small(2, 4), p.axis())[p.of(0, -1)],
    lambda p: p.x.split([p.size(), p.size()], p.axis())[1],
    lambda p: p.x.sum(p.axis(), keepdim=p.of(True, False)),
    lambda p: p.x.max(p.axis(), p.of(True, False))[0],
    lambda p: p.x.topk(p.size(), p.axis())[0],
    lambda p: p.x @ p.tensor().transpose(0, -1),
    lambda p: p.x @ p.tensor().mT,
    lambda p: F.linear(p.x, p.tensor()),
    lambda p: F.scaled_dot_product_attention(p.x, *[p.tensor()] * 2),
    lambda p: F.conv2d(p.x, p.filters(), None, p.small(), p.small(0), p.small()),
    lambda p: F.max_pool2d(p.x, p.small(), p.small(), p.small(0, 1), ceil_mode=p.of(True, False)),
    lambda p: F.avg_pool1d(p.x, p.small(), p.small(), p.small(0, 1), ceil_mode=p.of(True, False)),
    lambda p: F.interpolate(p.x, scale_factor=p.of(2.0, 0.5, 1.3)),
    lambda p: F.pad(p.x, (p.size(), p.small(-1))),
    lambda p: p.x.unfold(p.axis(), p.small(), p.small()),
    lambda p: p.x.diagonal(p.small(-2, 2), p.axis(), p.axis()),
    lambda p: p.x.repeat_interleave(p.small(), p.axis()),
    lambda p: torch.arange(p.size(), p.size(), p.of(1, 2, -1)).float(),
    lambda p: p.of(torch.hstack, torch.vstack, torch.dstack, torch.column_stack)([p.x, p.tensor()]),
    lambda p: p.x.tensor_split([p.small(-3, 5), p.small(-3, 5)], p.axis())[p.small(0, 2)],
    lambda p: F.cosine_similarity(p.x, p.tensor(), p.axis()),
    lambda p: torch.tensordot(p.x, p.tensor(), ([p.axis()], [0])),
    lambda p: p.of(torch.fft.rfft, torch.fft.irfft)(p.x, p.of(None, p.size()), p.axis()).abs(),
    lambda p: p.x.diag_embed(p.small(-2, 2), p.axis(1), p.axis(1)),
    lambda p: p.of(torch.kron, torch.cdist, torch.inner)(p.x.contiguous(), p.tensor().contiguous()),
]


def _step(seed, tensors):
    picker = _Picker(seed, tensors)
    return picker.random.choice(_STEPS)(picker)


def _try_step(seed, tensors):
    try:
        result = _step(seed, tensors)
    except (RuntimeError, IndexError, ValueError):
        return None
    return [*tensors, result] if 0 < result.dim() <= 5 and result.numel() <= _LARGEST else None


def generate(seed, smallest_example=1, length=8):
    """A program, its input's dynamic axes, and sets of inputs, the first of which is the example."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    example = [rng.randint(smallest_example, 6) for _ in range(rng.randint(2, 4))]
    labels = {axis: f"n{axis}" for axis in rng.sample(range(len(example)), rng.randint(1, 2))}
    shapes = [[rng.randint(0, 9) if i in labels else n for i, n in enumerate(example)] for _ in range(8)]
    inputs = [torch.randn(shape) for shape in [example, *shapes]]
    runs, seeds = [[x] for x in inputs], []
    while len(seeds) < length:
        step_seed = rng.getrandbits(32)
        first = _try_step(step_seed, runs[0])
        others = first and [run for run in (_try_step(step_seed, run) for run in runs[1:]) if run]
        # A step that works at few sizes would leave nothing to compare.
        if first and first[-1].numel() and len(others) >= 4:
            runs = [first, *others]
            seeds.append(step_seed)

    def program(x):
        tensors = [x]
        for step_seed in seeds:
            tensors.append(_step(step_seed, tensors))
        return tuple(tensors[1:])

    return program, labels, [(x,) for x in inputs]
