"""The model card: what travels with the weights, as JSON in the ONNX file's metadata.

A croptally detector takes `image`, uint8 RGB (batch, height, width, 3) with sides that are
multiples of SIDE_MULTIPLE. It gives `boxes` (batch, n, 4) in that image's pixels and `scores`
(batch, n, stages) from 0 to 1, before non-maximum suppression.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from croptally.core.limits import MAX_LONG_SIDE

CARD_KEY = "croptally"
SIDE_MULTIPLE = 32
LEAST_LONG_SIDE = 2 * SIDE_MULTIPLE
LongSide = Annotated[int, Field(ge=LEAST_LONG_SIDE, le=MAX_LONG_SIDE)]
# The score from which a box counts, wherever nothing has measured it.
FALLBACK_THRESHOLD = 0.4


def usual_ready(stages: Sequence[str]) -> tuple[str, ...]:
    """Where nobody has said which stages are picked: the last, unless others are named as ripe.

    Labelling tools sort classes by name, which puts "unripe" last. Cards and runs from 0.1.0 name
    no ready stages and were read by this rule, so it may not change.
    """
    ripe = {"red", "ripe", "ripened", "mature", "ready", "成熟", "成熟期"}
    other = {"half", "semi", "over", "un", "not", "green"}
    words = {s: set(s.casefold().replace("_", " ").replace("-", " ").split()) for s in stages}
    return tuple(s for s in stages if words[s] & ripe and not words[s] & other) or (stages[-1],)


class Credit(BaseModel):
    """One set that a model was trained on."""

    model_config = ConfigDict(frozen=True)

    name: str
    photos: int
    credit: str = ""
    note: str = ""
    fingerprinted: bool = False  # its photos' fingerprints are in the model's file


class ColourRule(BaseModel):
    """The log odds of some stages, from an organ's colour and from the network's own."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    network_weight: float
    # By stage: those of redness, blueness and brightness, and a constant.
    weights: dict[str, tuple[float, float, float, float]] = Field(min_length=2)


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    name: str
    architecture: str
    stages: tuple[str, ...] = Field(min_length=1)
    # The stages at which an organ is picked.
    ready: tuple[str, ...] = Field(default_factory=lambda card: usual_ready(card["stages"]))
    # A picture is shrunk to this long side before detection.
    long_side: int = Field(default=640, ge=SIDE_MULTIPLE, le=MAX_LONG_SIDE)
    # Where set, the shrunk picture is searched in overlapping squares of this side.
    tile_side: int | None = Field(default=None, ge=2 * SIDE_MULTIPLE)
    # The 5th, 50th and 95th percentile of the training organs' side at that scale.
    organ_pixels: tuple[float, float, float] | None = None
    # By stage, the score at which false boxes balance missed ones on the validation photos.
    thresholds: dict[str, float] = {}
    # Stages that fine-tuning was not shown. The network that it started from still finds them.
    kept_stages: tuple[str, ...] = ()
    colour_rule: ColourRule | None = None
    nms_iou: float = Field(default=0.5, gt=0, le=1)
    parameters: int | None = None
    training_data: tuple[Credit, ...] = ()
    scores: dict[str, float] = {}
    licence: str = ""
    notes: str = ""

    @model_validator(mode="after")
    def _names_its_own_stages(self) -> Self:
        if not self.ready or set(self.ready) - set(self.stages):
            raise ValueError(f"the ready stages must be among {', '.join(self.stages)}")
        if self.colour_rule and self.colour_rule.weights.keys() - set(self.stages):
            raise ValueError(f"the colour rule's stages must be among {', '.join(self.stages)}")
        return self
