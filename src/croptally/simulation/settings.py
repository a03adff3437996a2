"""What a simulated row is made of, and how it is filmed."""

from dataclasses import dataclass
from typing import Literal, get_args

from croptally.core.boxes import Size
from croptally.core.errors import InputError

Crop = Literal["tomato", "cabbage"]
Gait = Literal["steady", "pause", "out-and-back", "forward"]

SIDES = (64, 4096)
MAX_ASPECT = 4
MAX_SECONDS = 3600


@dataclass(frozen=True)
class RowSettings:
    crop: Crop = "tomato"
    gait: Gait = "steady"
    seconds: float = 6.0
    # None is 960×540 for a tomato row and 540×960 for a cabbage bed.
    size: Size | None = None
    fps: float = 30.0
    # The frame's short side covers about 0.6 m of the row.
    metres_per_second: float = 0.35
    # 0 is a camera on a rail, 1 a careful walker, 4 a rough one.
    shake: float = 1.0
    # A second tomato row, twice as far away, whose organs have `far` set.
    far_row: bool = False
    # The plants begin after the first frame's middle and end before the last one's, so that
    # every organ crosses it, as counting rules need. Otherwise they run on out of view.
    whole_row: bool = False
    seed: int = 0
    # The camera also measures depth, aligned with the picture.
    depth: bool = False
    # Its error in metres at 1 m, which grows with the square of the distance, as in stereo.
    depth_noise: float = 0.005
    # The share of the plants' pixels that get no depth.
    depth_holes: float = 0.2

    def __post_init__(self) -> None:
        for name, value, choices in (("crop", self.crop, Crop), ("gait", self.gait, Gait)):
            if value not in get_args(choices):
                raise InputError(f"unknown {name} '{value}': use {', '.join(get_args(choices))}")
        for name, number, (least, most) in (
            ("seconds", self.seconds, (0, MAX_SECONDS)),
            ("fps", self.fps, (1, 240)),
            ("metres per second", self.metres_per_second, (0, 5)),
            ("shake", self.shake, (0, 10)),
            ("depth noise", self.depth_noise, (0, 0.1)),
            ("depth holes", self.depth_holes, (0, 1)),
            ("seed", self.seed, (0, 2**63)),
            *(("a side of the frame", side, SIDES) for side in self.frame_size),
        ):
            if not least <= number <= most:
                raise InputError(f"{name} must be from {least} to {most}, not {number}")
        if max(self.frame_size) > MAX_ASPECT * min(self.frame_size):
            raise InputError(
                f"the frame's long side may be at most {MAX_ASPECT} times its short one"
            )
        if self.crop == "cabbage" and (self.far_row or self.gait == "forward"):
            raise InputError("a cabbage bed is seen from above: it has no far row or forward gait")
        if self.gait == "forward" and (self.far_row or self.whole_row):
            raise InputError("the forward gait looks down the aisle: it has no far or whole row")

    @property
    def frame_size(self) -> Size:
        return self.size or ((960, 540) if self.crop == "tomato" else (540, 960))

    @property
    def frames(self) -> int:
        return max(1, round(self.seconds * self.fps))
