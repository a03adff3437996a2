"""The papers' ways to fuse the backbone's levels. Lists of levels run from fine to coarse."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from croptally.nets.blocks import C3, Conv, upsample


class Neck(nn.Module):
    """Takes levels of the given widths, each twice the last, and gives levels of `widths`."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = tuple(widths)


class NoFusion(Neck):
    """The backbone's own levels. The coarsest is narrowed, as it is in every other neck."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__([*widths[:-1], widths[-2]])
        self.narrow = Conv(widths[-1], widths[-2])

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [*levels[:-1], self.narrow(levels[-1])]


class FPN(Neck):
    """One path, from coarse to fine."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__([*widths[:-1], widths[-2]])
        self.narrow = nn.ModuleList(Conv(coarse, fine) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(C3(2 * fine, fine) for fine in widths[:-1])

    def descend(self, levels: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Every level but the coarsest merged, and every level but the finest narrowed."""
        merged: list[Tensor] = []
        narrowed: list[Tensor] = []
        features = levels[-1]
        for index in reversed(range(len(self.merge))):
            narrowed.insert(0, self.narrow[index](features))
            features = self.merge[index](torch.cat([upsample(narrowed[0]), levels[index]], 1))
            merged.insert(0, features)
        return merged, narrowed

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        merged, narrowed = self.descend(levels)
        return [*merged, narrowed[-1]]


class PANet(Neck):
    """YOLOv5's neck: an FPN, then a path back from fine to coarse."""

    backbone_skips = False

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        # Whether the backbone's map joins the path back, for each level but the finest.
        self.skips = [self.backbone_skips] * (len(widths) - 2) + [False]
        self.fpn = FPN(widths)
        self.halve = nn.ModuleList(Conv(fine, fine, 3, 2) for fine in widths[:-1])
        self.merge = nn.ModuleList(
            C3(2 * width if skip else width, width)
            for width, skip in zip(widths[1:], self.skips, strict=True)
        )

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        merged, narrowed = self.fpn.descend(levels)
        outputs = merged[:1]
        for index, skip in enumerate(self.skips):
            backbone = [levels[index + 1]] if skip else []
            parts = [self.halve[index](outputs[-1]), *backbone, narrowed[index]]
            outputs.append(self.merge[index](torch.cat(parts, 1)))
        return outputs


class SkipPANet(PANet):
    """The tomato paper's "BiFPN": PANet with a skip from the backbone, and no fusion weights."""

    backbone_skips = True


class WeightedFusion(nn.Module):
    """A learned, normalised sum of equally shaped maps, then SiLU and a 1×1 convolution."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(count))
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, maps: list[Tensor]) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        total = shares[0] * maps[0]
        for index in range(1, len(maps)):
            total = total + shares[index] * maps[index]
        return self.mix(functional.silu(total))


class WeightedBiFPN(Neck):
    """The cabbage paper's BiFPN (its neck C): both paths, joined by weighted sums."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)

        def node(count: int, inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(WeightedFusion(count, inputs), C3(inputs, outputs))

        self.narrow = nn.ModuleList(Conv(coarse, fine) for fine, coarse in pairwise(widths))
        self.down = nn.ModuleList(node(2, width, width) for width in widths[:-1])
        self.halve = nn.ModuleList(
            nn.Sequential(Conv(fine, fine, 3, 2), Conv(fine, coarse))
            for fine, coarse in pairwise(widths[:-1])
        )
        self.up = nn.ModuleList(node(3, width, width) for width in widths[1:-1])
        self.halve_last = Conv(widths[-2], widths[-2], 3, 2)
        self.up_last = node(2, widths[-2], widths[-1])

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        top = self.narrow[-1](levels[-1])
        merged = [self.down[-1]([upsample(top), levels[-2]])]
        for index in reversed(range(len(self.down) - 1)):
            coarser = upsample(self.narrow[index](merged[0]))
            merged.insert(0, self.down[index]([coarser, levels[index]]))
        outputs = merged[:1]
        for index, (halve, up) in enumerate(zip(self.halve, self.up, strict=True), 1):
            outputs.append(up([halve(outputs[-1]), merged[index], levels[index]]))
        return [*outputs, self.up_last([self.halve_last(outputs[-1]), top])]
