"""Following the camera between keyframes, and choosing when the next one is due."""

from collections.abc import Sequence

from croptally.core.boxes import Array
from croptally.core.frames import Frame
from croptally.core.notices import NoticeKind
from croptally.tracking.map.conditions import Conditions
from croptally.tracking.map.flow import Flow
from croptally.tracking.map.motion import Motion
from croptally.tracking.map.pictures import LONG_SIDE, Picture
from croptally.tracking.map.pose import Similarity
from croptally.tracking.map.settings import MapSettings

# Frames between keyframes: until a viewpoint has had enough looks, and from then on.
KEYFRAME_GAP, RESTING_KEYFRAME_GAP = 17, 30
ENOUGH_LOOKS = 6
TOO_FAST = 0.2  # of the frame, in one frame
TEXTURED_CORNERS = 20
LASTING = 0.85


class Camera:
    """What is known of the motion since the keyframe: from flow, or else from the last pace."""

    def __init__(self, settings: MapSettings, conditions: Conditions, first: Frame) -> None:
        self._settings, self._conditions = settings, conditions
        self._size, self._first_index = first.size, first.index
        self._keyframe = Frame(first.index, first.seconds, first.size)
        self._flow: Flow | None = None
        self._flow_held = False  # at the latest keyframe
        self._followed = False  # whether flow ties the latest picture to that keyframe
        self._rate = Similarity()  # of the row, for one frame
        self._rate_doubt = 0.1  # in frame lengths
        self.picture: Picture | None = None

    def see(self, frame: Frame, looks: int) -> bool:
        """Take a frame, and say whether it should be a keyframe, after these looks from here."""
        settings, since_start = self._settings, self._keyframe.index - self._first_index
        gap = min(KEYFRAME_GAP if looks < ENOUGH_LOOKS else RESTING_KEYFRAME_GAP, since_start + 2)
        due = settings.every_frame or frame.due or self.frames_since(frame) >= gap
        # Flow soon loses organs that grow, so a camera that moves forward is judged by its pace.
        due |= abs(abs(self._rate.turn) - 1) * self.frames_since(frame) > settings.keyframe_travel
        if not frame.has_pixels:
            return True
        if self._flow and self._followed and not due and not self._flow.due(frame.index):
            return False
        luma = frame.luma(LONG_SIDE)
        self.picture = Picture(luma, max(luma.shape) / max(frame.size))
        self._conditions.judge(self.picture, frame.seconds)
        self._followed = self._flow is not None and self._flow.advance(self.picture, frame.index)
        if not self._flow or not self._followed:
            return True
        return due or self._flow.travel + self._flow.speed > settings.keyframe_travel

    def frames_since(self, frame: Frame) -> int:
        return frame.index - self._keyframe.index

    @property
    def blind(self) -> bool:
        """Whether the latest picture shows nothing that could be followed."""
        return not self._followed and self.picture is not None and not _textured(self.picture)

    @property
    def broken(self) -> bool:
        """Whether the latest picture, clear as it is, has nothing to do with the one before."""
        if self._followed or not (self._flow and self._flow_held):
            return False
        return not self.blind and _textured(self._flow.picture)

    @property
    def followed(self) -> bool:
        return self._followed

    def motion(self, frame: Frame) -> Similarity:
        """The best guess of how the row has moved since the keyframe."""
        if not self._flow or self._flow.index <= self._keyframe.index:
            return self._rate.scaled(self.frames_since(frame))
        return self._flow.row_motion.then(self._rate.scaled(frame.index - self._flow.index))

    def belief(self, frame: Frame, perspective: float) -> Motion:
        """What is known of the motion since the keyframe."""
        guess = self.motion(frame)
        travel = abs(guess.shift) / max(self._size)
        if self._flow and self._followed:
            # The guess may come from a far background, which hardly shows the camera's travel.
            travel = max(travel, min(self._flow.travel, 0.2))
            return Motion.about(self._size, perspective, guess, 0.005, 0.005 + travel, travel)
        frames = max(self.frames_since(frame), 1)
        slide_doubt = min(0.3, (self._rate_doubt + 0.001) * frames + 0.15 * travel)
        doubt = 0.003 * min(frames, 9) ** 0.5
        return Motion.about(self._size, perspective, guess, doubt, slide_doubt, slide_doubt / 2)

    @property
    def traces(self) -> Sequence[Array | None]:
        """Of the corners and of the boxes that were planted, where flow has followed them."""
        return self._flow.traces if self._flow and self._followed else (None, None)

    def settle(self, frame: Frame, motion: Motion, corners: Array, boxes: Array) -> None:
        """Make this frame the keyframe: the row moved so, and these are to be followed."""
        if frames := self.frames_since(frame):
            rate = motion.similarity.scaled(1 / frames)
            # Part of a roll or a zoom is shake, which will not go on.
            self._rate = Similarity(rate.scaled(LASTING).turn, rate.shift)
            self._rate_doubt = motion.shift_variance**0.5 / frames
            shares = abs(rate.shift.real) / frame.size[0], abs(rate.shift.imag) / frame.size[1]
            if max(shares) > TOO_FAST:
                self.note("too-fast", frame)
        self._keyframe = Frame(frame.index, frame.seconds, frame.size)
        self._flow_held = self._followed or self._flow is None
        if self.picture:
            if not self._flow or not self._followed:
                self._flow = Flow(self.picture, frame.index, self._rate)
            self._flow.plant(corners, boxes)

    def note(self, kind: NoticeKind, frame: Frame) -> None:
        """Warn of the stretch since the keyframe."""
        self._conditions.note(kind, self._keyframe.seconds, frame.seconds)


def _textured(picture: Picture) -> bool:
    return len(picture.corners) >= TEXTURED_CORNERS
