"""How each paper trains. Where a paper gives no value, YOLOv5's usual one stands."""

from croptally.training.settings import UNCHANGED, Optimiser, TrainSettings

_YOLOV5 = TrainSettings(
    batch=8,
    augment=UNCHANGED.changed(
        {
            "zoom": (0.5, 1.5),
            "flip_horizontal": 0.5,
            "mosaic": 1,
            "hue": 0.015,
            "saturation": 0.7,
            "value": 0.4,
        }
    ),
    optimiser=Optimiser(
        kind="sgd",
        learning_rate=0.01,
        backbone_rate_share=1,
        momentum=0.937,
        weight_decay=0.0005,
        final_rate_share=0.01,
        warmup_share=0.03,
        warmup_momentum=0.8,
        warmup_bias_rate=0.1,
    ),
    frozen_stride=0,
    patience=None,
    map50_share=0.1,
    int8=False,
)

PRESETS = {
    "cabbage-paper": _YOLOV5.changed(
        {
            "architecture": "fpndyh-yolov5",
            "epochs": 100,
            "validations": 100,
            "long_side": 1280,
            "crop_side": 1280,
            "augment.mixup": 0.1,
            "augment.rotate_degrees": 10,
            "augment.shear_degrees": 2,
            "optimiser.schedule": "linear",
        }
    ),
    "tomato-paper": _YOLOV5.changed(
        {
            "architecture": "yolo-deepsort",
            "epochs": 350,  # where the paper's curve levels off
            "validations": 350,
            "long_side": 640,
            "crop_side": 640,
            "augment.saturation": 0.6,
            "optimiser.schedule": "cosine",
        }
    ),
}
