"""The networks that can be trained. nets/architectures.py builds them; this needs no torch."""

from dataclasses import dataclass
from typing import Literal

Attention = Literal["spatial", "scale", "task"]
DYHEAD: tuple[Attention, ...] = ("spatial", "scale", "task")


@dataclass(frozen=True)
class Architecture:
    """swift, or YOLOv5s with a choice of neck, attentions and backbone blocks."""

    description: str
    neck: Literal["swift", "none", "fpn", "panet", "skip-panet", "bifpn"]
    finest_level: int = 3  # its cells are 2**level pixels wide
    attentions: tuple[Attention, ...] = ()
    cbam_levels: tuple[int, ...] = ()
    shuffle: bool = False


ARCHITECTURES = {
    "swift": Architecture("The default: MobileNetV4, a light neck, no anchors", "swift"),
    "swift-p2": Architecture("swift with cells of 4 pixels, for small organs", "swift", 2),
    "fpndyh-yolov5": Architecture("The cabbage paper's (neck E): FPN and DyHead", "fpn", 2, DYHEAD),
    "yolo-deepsort": Architecture(
        "The tomato paper's: CBAM, ShuffleNetV2, its BiFPN", "skip-panet", 3, (), (1, 2), True
    ),
    "yolov5s": Architecture("The baseline: CSP-Darknet and PANet, on P3 to P5", "panet"),
    "fpn": Architecture("Cabbage Table 3's baseline: FPN without P2", "fpn"),
    "p2-fpn": Architecture("Cabbage neck A: P2 and FPN", "fpn", 2),
    "p2-fpn-spatial": Architecture("Neck A with spatial attention", "fpn", 2, DYHEAD[:1]),
    "p2-fpn-spatial-scale": Architecture("The same with scale attention too", "fpn", 2, DYHEAD[:2]),
    "p2-panet": Architecture("Cabbage neck B: P2 and PANet", "panet", 2),
    "p2-bifpn": Architecture("Cabbage neck C: P2 and a weighted BiFPN", "bifpn", 2),
    "p2-dyhead": Architecture("Cabbage neck D: DyHead straight on the backbone", "none", 2, DYHEAD),
    "p2-panet-dyhead": Architecture("Cabbage neck F: P2, PANet and DyHead", "panet", 2, DYHEAD),
    "yolov5s-shuffle": Architecture("YOLOv5s with the ShuffleNetV2 blocks", "panet", shuffle=True),
    "yolov5s-shuffle-cbam": Architecture(
        "YOLOv5s with ShuffleNetV2 blocks and CBAM", "panet", cbam_levels=(1, 2), shuffle=True
    ),
    "yolo-deepsort-4cbam": Architecture(
        "yolo-deepsort with CBAM on four convolutions", "skip-panet", 3, (), (1, 2, 3, 4), True
    ),
}

# The rows of the papers' tables, in their order.
TABLES = {
    "cabbage-table-3": ("fpn", "p2-fpn", "p2-fpn-spatial", "p2-fpn-spatial-scale", "fpndyh-yolov5"),
    "cabbage-table-4": (
        "p2-fpn",
        "p2-panet",
        "p2-bifpn",
        "p2-dyhead",
        "fpndyh-yolov5",
        "p2-panet-dyhead",
    ),
    "tomato-steps": ("yolov5s", "yolov5s-shuffle", "yolov5s-shuffle-cbam", "yolo-deepsort"),
}
