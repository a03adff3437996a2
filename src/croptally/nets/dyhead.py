"""The cabbage paper's dynamic head: one block of three attentions, shared by all levels."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from croptally.core.architectures import Attention
from croptally.nets.blocks import Conv
from croptally.nets.deformable import TAPS, DeformableConv

WIDTH = 64


class _Branch(nn.Module):
    def __init__(self, stride: int = 1) -> None:
        super().__init__()
        self.convolution = DeformableConv(WIDTH, stride)
        self.norm = nn.GroupNorm(16, WIDTH)

    def forward(self, features: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
        return self.norm(self.convolution(features, offsets, mask))


class SpatialAwareness(nn.Module):
    """Samples a level and its neighbours where that level points, onto that level's grid."""

    def __init__(self) -> None:
        super().__init__()
        self.pointer = nn.Conv2d(WIDTH, 3 * TAPS, 3, padding=1)
        for parameter in self.pointer.parameters():
            nn.init.zeros_(parameter)  # start as a plain convolution
        self.same, self.finer, self.coarser = _Branch(), _Branch(stride=2), _Branch()

    def forward(self, levels: list[Tensor], index: int) -> list[Tensor]:
        offsets, mask = self.pointer(levels[index]).split([2 * TAPS, TAPS], 1)
        mask = mask.sigmoid()
        branches = [self.same(levels[index], offsets, mask)]
        if index > 0:
            branches.append(self.finer(levels[index - 1], offsets, mask))
        if index + 1 < len(levels):
            # Convolving before upsampling costs a quarter as much. The cells there are twice as
            # wide, so the same shift is half as many of them.
            offsets, mask = functional.avg_pool2d(offsets, 2) / 2, functional.avg_pool2d(mask, 2)
            coarser = self.coarser(levels[index + 1], offsets, mask)
            branches.append(functional.interpolate(coarser, scale_factor=2.0, mode="bilinear"))
        return branches


class ScaleAwareness(nn.Module):
    """Weighs a whole branch by how much it matters in this picture."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.Conv2d(WIDTH, 1, 1), nn.ReLU(), nn.Hardsigmoid())

    def forward(self, branch: Tensor) -> Tensor:
        return branch * self.gate(branch.mean((2, 3), keepdim=True))


class TaskAwareness(nn.Module):
    """Dynamic ReLU: the larger of two lines for each channel, which the picture chooses."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH // 4, 1),
            nn.ReLU(),
            nn.Conv2d(WIDTH // 4, 4 * WIDTH, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        # With every gate at one half, the lines are x and 0: a plain ReLU.
        gates = self.gates(features.mean((2, 3), keepdim=True)) - 0.5
        slope_1, shift_1, slope_2, shift_2 = gates.split(WIDTH, 1)
        return torch.maximum(
            features * (1 + 2 * slope_1) + shift_1, features * (2 * slope_2) + shift_2
        )


class DyHead(nn.Module):
    """Spatial awareness always. Without the other two, branches are averaged and rectified."""

    def __init__(self, widths: Sequence[int], attentions: Collection[Attention]) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(Conv(width, WIDTH) for width in widths)
        self.spatial = SpatialAwareness()
        self.scale = ScaleAwareness() if "scale" in attentions else nn.Identity()
        self.task = TaskAwareness() if "task" in attentions else nn.ReLU()

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        levels = [lateral(level) for lateral, level in zip(self.laterals, levels, strict=True)]
        outputs = []
        for index in range(len(levels)):
            first, *others = map(self.scale, self.spatial(levels, index))
            outputs.append(self.task(sum(others, first) / (1 + len(others))))
        return outputs
