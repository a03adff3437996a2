"""Every choice that training makes, with its default. This module does not need torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from croptally.core.card import SIDE_MULTIPLE, LongSide
from croptally.core.settings import Positive, Settings, Share

DEFAULT_MINUTES = 15

Side = Annotated[LongSide, Field(multiple_of=SIDE_MULTIPLE)]


class Augment(Settings):
    """How a training crop differs from its photo. A share is the chance of the effect."""

    # Zoom against the card's scale, drawn evenly in its logarithm. Videos show organs smaller
    # than photos do, so the default leans small, as far as the organs' size allows.
    zoom: tuple[Positive, Positive] | None = None
    stretch: float = Field(default=1.25, ge=1)  # the most that width and height differ in zoom
    rotate_degrees: float = Field(default=10, ge=0, le=180)
    shear_degrees: float = Field(default=0, ge=0, le=30)
    flip_horizontal: Share = 0.5
    flip_vertical: Share = 0.1
    quarter_turn: Share = 0.2
    on_organ: Share = 0.6  # the crop is placed over an organ, not anywhere
    mosaic: Share = 0.4  # four photos in one crop
    mixup: Share = 0.0  # two crops blended
    copy_paste: Share = 0.0  # organs from another photo laid over the crop
    # The most that each HSV channel changes: hue as a share of the circle, the others as gains.
    hue: float = Field(default=0.005, ge=0, le=0.5)
    saturation: Share = 0.2
    value: Share = 0.3
    # The most that red and blue gain or lose.
    white_balance: float = Field(default=0.03, ge=0, le=0.5)
    motion_blur: Share = 0.3
    softness: Share = 0.15  # the lost detail and blocks of compressed video
    # Over this last share of the budget there is no mosaic, MixUp or copy-paste.
    plain_ending: Share = 0.15


UNCHANGED = Augment().changed(
    dict.fromkeys(Augment.model_fields, 0) | {"zoom": (1, 1), "stretch": 1}
)


class Optimiser(Settings):
    """Weights, norm scales and biases form three groups, and only weights decay."""

    kind: Literal["muon", "adamw", "sgd"] = "muon"
    learning_rate: Positive = 0.002
    backbone_rate_share: Positive = 0.5  # of the rate, for a backbone that starts trained
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(default=0.05, ge=0)
    schedule: Literal["linear", "cosine"] = "linear"
    final_rate_share: Share = 0.01
    warmup_share: Share = 0.03  # of the budget
    # During warm-up, momentum rises from this, and the biases' rate falls from this.
    warmup_momentum: float | None = Field(default=None, ge=0, lt=1)
    warmup_bias_rate: float = Field(default=0.0, ge=0)
    # The saved weights are a moving average over about this share of the steps so far.
    averaging_share: Share = 0.1


class TrainSettings(Settings):
    architecture: str = "swift"
    # The budget: one, the other, or DEFAULT_MINUTES.
    # An epoch is as many crops as there are training photos.
    minutes: Positive | None = None
    epochs: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)

    # The card's scale, and whether swift adds a stride-4 level. By default, from the organs' size.
    long_side: Side | None = None
    tile_side: Side | None = None
    stride_4: bool | None = None
    crop_side: Side = 256
    batch: int = Field(default=16, ge=2, le=4096)  # crops a step, in each process
    # By set name, how often its photos are drawn against those of a set that is not named.
    set_weights: dict[str, Positive] = Field(default_factory=dict)
    augment: Augment = Augment()
    optimiser: Optimiser = Optimiser()

    # What swift starts from, unless a model is given: "bundled" (the base network), "imagenet"
    # (timm's backbone, from the Hugging Face hub), "random", or that backbone's .safetensors file.
    start_weights: str = "bundled"
    # Fine-tuning keeps the stages that it is not shown, and its start if that scores better.
    protect_start: bool = True
    # The backbone's layers down to this stride keep their trained weights, which saves time.
    frozen_stride: Literal[0, 4, 8, 16, 32] = 4
    # So do its depthwise filters, whose gradients take half of a step on a CPU.
    frozen_depthwise: bool = True

    validations: int = Field(default=8, ge=1)  # spread evenly over the budget
    # Validations without a gain before training stops. None spends the whole budget.
    patience: int | None = Field(default=5, ge=1)
    # The best checkpoint has the most of this share of mAP50 plus the rest of mAP50-95.
    map50_share: Share = 0.5
    colour_rule: bool = True  # swift's stages go by colour too, where that tells them apart
    int8: bool = True  # where it costs under one point of mAP50

    device: Literal["auto", "cpu"] = "auto"
    # Loader processes; by default none on a CPU.
    workers: int | None = Field(default=None, ge=0, le=256)

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.minutes and self.epochs:
            raise ValueError("give minutes or epochs, not both")
        return self
