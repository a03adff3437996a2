"""Both papers' detectors and their ablations, as choices of backbone, neck and attention."""

from dataclasses import dataclass

from torch import Tensor, nn

from croptally.nets import dyhead
from croptally.nets.anchor_head import AnchorHead
from croptally.nets.darknet import LEVEL_WIDTHS, Darknet
from croptally.nets.detector import DetectorNet
from croptally.nets.necks import FPN, Neck, NoFusion, PANet, SkipPANet, WeightedBiFPN


@dataclass(frozen=True)
class Design:
    neck: type[Neck]
    finest_level: int = 3
    attentions: tuple[dyhead.Attention, ...] = ()
    cbam_levels: tuple[int, ...] = ()
    shuffle: bool = False


_WHOLE_DYHEAD: tuple[dyhead.Attention, ...] = ("spatial", "scale", "task")

DESIGNS = {
    "yolov5s": Design(PANet),
    "yolo-deepsort": Design(SkipPANet, cbam_levels=(1, 2), shuffle=True),
    "yolo-deepsort-4cbam": Design(SkipPANet, cbam_levels=(1, 2, 3, 4), shuffle=True),
    "yolov5s-shuffle": Design(PANet, shuffle=True),
    "yolov5s-shuffle-cbam": Design(PANet, cbam_levels=(1, 2), shuffle=True),
    "fpndyh-yolov5": Design(FPN, 2, _WHOLE_DYHEAD),
    "fpn": Design(FPN),
    "p2-fpn": Design(FPN, 2),
    "p2-fpn-spatial": Design(FPN, 2, ("spatial",)),
    "p2-fpn-spatial-scale": Design(FPN, 2, ("spatial", "scale")),
    "p2-panet": Design(PANet, 2),
    "p2-bifpn": Design(WeightedBiFPN, 2),
    "p2-dyhead": Design(NoFusion, 2, _WHOLE_DYHEAD),
    "p2-panet-dyhead": Design(PANet, 2, _WHOLE_DYHEAD),
}


class Yolo(DetectorNet):
    def __init__(self, design: Design, stages: int) -> None:
        super().__init__()
        levels = [level for level in LEVEL_WIDTHS if level >= design.finest_level]
        self.strides = tuple(2**level for level in levels)
        self.backbone = Darknet(design.cbam_levels, design.shuffle)
        self.neck = design.neck([LEVEL_WIDTHS[level] for level in levels])
        self.dyhead: nn.Module = nn.Identity()
        widths = self.neck.widths
        if design.attentions:
            self.dyhead = dyhead.DyHead(widths, design.attentions)
            widths = (dyhead.WIDTH,) * len(levels)
        self.head = AnchorHead(widths, self.strides, stages)

    def fused_levels(self, images: Tensor) -> list[Tensor]:
        return self.neck(self.backbone(images)[-len(self.strides) :])

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.head(self.dyhead(self.fused_levels(images)))

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        return self.head.decode(maps)


def build_yolo(name: str, stages: int) -> Yolo:
    """One of `DESIGNS`, with random weights."""
    return Yolo(DESIGNS[name], stages)
