"""Modules whose sizes are hard to follow: loops, padding, crops, and sizes that the data decides."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional


class Chunks(nn.Module):
    """Filters a signal in pieces, of which the last may be short."""

    def forward(self, input_values: torch.Tensor) -> torch.Tensor:
        pieces = torch.jit.annotate(list[torch.Tensor], [])
        for start in range(0, input_values.size(1), 1000):
            pieces.append(torch.tanh(input_values[:, start : start + 1000]))
        return torch.cat(pieces, 1).softmax(1)


class Greedy(nn.Module):
    """Appends its most likely token until the text has 24."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.head = nn.Embedding(99, 8), nn.Linear(8, 99)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        while input_ids.size(1) < 24:
            logits = self.head(self.embedding(input_ids).mean(1))
            input_ids = torch.cat([input_ids, logits.argmax(1, keepdim=True)], 1)
        return self.embedding(input_ids).flatten(1)


class PaddedUNet(nn.Module):
    """Pads an image to a multiple of 8, and crops the result."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Conv2d(3, 3, 3, stride=2, padding=1) for _ in range(3))
        self.up = nn.ModuleList(nn.Conv2d(6, 3, 3, padding=1) for _ in range(3))

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        height, width = pixel_values.shape[2:]
        x, skipped = functional.pad(pixel_values, (0, (8 - width % 8) % 8, 0, (8 - height % 8) % 8)), []
        for down in self.down:
            skipped.append(x)
            x = down(x)
        for up in self.up:
            x = up(torch.cat([functional.interpolate(x, scale_factor=2.0), skipped.pop()], 1))
        return x[..., :height, :width]


class Detector(nn.Module):
    """Keeps the best of the boxes whose score passes a threshold."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Conv2d(3, 5, 8, stride=8)

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        rows = self.head(pixel_values).flatten(2).transpose(1, 2).reshape(-1, 5)
        passed = rows[rows[:, 4] >= rows[:, 4].mean()]
        return passed[passed[:, 4].argsort(descending=True)[:50], :4]


MODULES: dict[str, Callable[[], nn.Module]] = {
    "chunks": lambda: torch.jit.script(Chunks()),
    "greedy": lambda: torch.jit.script(Greedy()),
    "padded_unet": PaddedUNet,
    "detector": Detector,
}
