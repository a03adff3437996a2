"""Both papers' detectors and their ablations, as choices of backbone, neck and attention."""

from torch import Tensor, nn

from croptally.core.architectures import Architecture
from croptally.nets import dyhead
from croptally.nets.anchor_head import AnchorHead
from croptally.nets.darknet import LEVEL_WIDTHS, Darknet
from croptally.nets.detector import DetectorNet
from croptally.nets.necks import FPN, Neck, NoFusion, PANet, SkipPANet, WeightedBiFPN

NECKS: dict[str, type[Neck]] = {
    "none": NoFusion,
    "fpn": FPN,
    "panet": PANet,
    "skip-panet": SkipPANet,
    "bifpn": WeightedBiFPN,
}


class Yolo(DetectorNet):
    def __init__(self, design: Architecture, stages: int) -> None:
        super().__init__()
        levels = [level for level in LEVEL_WIDTHS if level >= design.finest_level]
        self.strides = tuple(2**level for level in levels)
        self.backbone = Darknet(design.cbam_levels, design.shuffle)
        self.neck = NECKS[design.neck]([LEVEL_WIDTHS[level] for level in levels])
        self.dyhead: nn.Module = nn.Identity()
        widths = self.neck.widths
        if design.attentions:
            self.dyhead = dyhead.DyHead(widths, design.attentions)
            widths = (dyhead.WIDTH,) * len(levels)
        self.head = AnchorHead(widths, self.strides, stages)

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.head(self.dyhead(self.neck(self.backbone(images)[-len(self.strides) :])))

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        return self.head.decode(maps)
