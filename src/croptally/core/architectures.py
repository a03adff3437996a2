"""The networks that can be trained. A test holds this table equal to the networks as built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    parameters: int  # at three stages, with batch normalisation unfused
    description: str


ARCHITECTURES = {
    "swift": Architecture(1_326_792, "The default: MobileNetV4, a light neck, no anchors"),
    "swift-p2": Architecture(1_311_304, "swift with cells of 4 pixels, for small organs"),
    "fpndyh-yolov5": Architecture(5_003_980, "The cabbage paper's (neck E): P2, FPN and DyHead"),
    "yolo-deepsort": Architecture(5_069_388, "The tomato paper's: CBAM, ShuffleNetV2, its BiFPN"),
    "yolov5s": Architecture(7_027_720, "The baseline: CSP-Darknet and PANet, on P3 to P5"),
    "fpn": Architecture(4_804_360, "Cabbage Table 3's baseline: FPN without P2"),
    "p2-fpn": Architecture(4_837_152, "Cabbage neck A: P2 and FPN"),
    "p2-fpn-spatial": Architecture(4_998_523, "Neck A with spatial attention"),
    "p2-fpn-spatial-scale": Architecture(4_998_588, "Neck A with spatial and scale attention"),
    "p2-panet": Architecture(7_172_000, "Cabbage neck B: P2 and PANet"),
    "p2-bifpn": Architecture(7_231_214, "Cabbage neck C: P2 and a weighted BiFPN"),
    "p2-dyhead": Architecture(4_486_860, "Cabbage neck D: DyHead straight on the backbone"),
    "p2-panet-dyhead": Architecture(7_349_068, "Cabbage neck F: P2, PANet and DyHead"),
    "yolov5s-shuffle": Architecture(5_003_016, "YOLOv5s with the ShuffleNetV2 blocks alone"),
    "yolov5s-shuffle-cbam": Architecture(5_003_852, "YOLOv5s with ShuffleNetV2 blocks and CBAM"),
    "yolo-deepsort-4cbam": Architecture(5_079_824, "yolo-deepsort with CBAM on four convolutions"),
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
