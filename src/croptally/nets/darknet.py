"""YOLOv5s's backbone, with the tomato paper's two changes as switches."""

from collections.abc import Collection

from torch import Tensor, nn

from croptally.nets.blocks import C3, SPPF, Conv, ShuffleDown, ShuffleUnit
from croptally.nets.cbam import CBAM

# Level n is the paper's Pn: its cells are 2**n pixels wide.
LEVEL_WIDTHS = {2: 64, 3: 128, 4: 256, 5: 512}


class Darknet(nn.Module):
    """Gives P2 to P5. CBAM follows the convolution that enters each of `cbam_levels`."""

    def __init__(self, cbam_levels: Collection[int] = (), shuffle: bool = False) -> None:
        super().__init__()

        def enter(level: int, inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
            halve = Conv(inputs, outputs, kernel, stride=2)
            return nn.Sequential(halve, CBAM(outputs)) if level in cbam_levels else halve

        self.p1 = enter(1, 3, 32, kernel=6)
        self.p2 = nn.Sequential(enter(2, 32, 64), C3(64, 64, 1, residual=True))
        self.p3 = nn.Sequential(enter(3, 64, 128), C3(128, 128, 2, residual=True))
        self.p4 = nn.Sequential(enter(4, 128, 256), C3(256, 256, 3, residual=True))
        if shuffle:
            self.p5 = nn.Sequential(ShuffleDown(256), ShuffleUnit(512), SPPF(512))
        else:
            self.p5 = nn.Sequential(enter(5, 256, 512), C3(512, 512, 1, residual=True), SPPF(512))

    def forward(self, images: Tensor) -> list[Tensor]:
        p2 = self.p2(self.p1(images))
        p3 = self.p3(p2)
        p4 = self.p4(p3)
        return [p2, p3, p4, self.p5(p4)]
