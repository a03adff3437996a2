"""Film a scene: frames, with the true box, identity, stage and visibility of every organ."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from croptally.core.boxes import Array, as_boxes, centres, clip, sides
from croptally.core.frames import Intrinsics
from croptally.simulation.cabbage import cabbage_scene
from croptally.simulation.camera import walk
from croptally.simulation.canvas import EMPTY, Canvas, mask_box, paint_over, transparency
from croptally.simulation.depth import measured_depth
from croptally.simulation.settings import RowSettings
from croptally.simulation.tomato import tomato_scene

IDS_PER_CARD = 20
NEAREST_METRES, FARTHEST_METRES = 0.3, 4.5
SHUTTER_SECONDS = 1 / 200
# An organ belongs to the true count once this much of it has shown on this many frames.
MIN_VISIBILITY, MIN_FRAMES = 0.5, 5


@dataclass(frozen=True, eq=False)
class Truth:
    """Parallel arrays over the organs that show in one frame."""

    boxes: Array  # around the part that shows
    ids: Array  # the same on every frame; not consecutive
    stages: Array
    visibility: Array  # the share that is neither hidden nor outside the frame
    far: Array  # of the far row
    metres: Array  # along the row, from the camera's first position
    sizes_mm: Array  # the width and height of the whole organ


@dataclass(frozen=True, eq=False)
class Shot:
    pixels: Array  # RGB
    truth: Truth
    depth: Array | None = None  # float32 metres, with 0 in holes


@dataclass(frozen=True, eq=False)
class _Organ:
    id: int
    stage: int
    area: float  # in pixels, of the whole
    box: Array
    far: bool
    metres: float
    size_mm: Array


@dataclass(frozen=True, eq=False)
class _Picture:
    """A painted card, ready to composite."""

    pixels: Array
    clear: Array
    owners: Array  # organ ids, and FOLIAGE
    solid: Array
    resolution: float
    corner: Array  # of `pixels`, in pixels from the card's centre
    organs: list[_Organ]
    relief: Array | None


class Row:
    """A simulated row and a walk along it. Equal settings give equal frames, in any order."""

    def __init__(self, settings: RowSettings) -> None:
        self.settings = settings
        self.size = settings.frame_size
        camera_rng, scene_rng = np.random.default_rng(settings.seed).spawn(2)
        self._camera = camera = walk(settings, camera_rng)
        grow = tomato_scene if settings.crop == "tomato" else cabbage_scene
        scene = grow(settings, camera, scene_rng)
        self.stages = scene.stages
        self._cards = sorted(scene.cards, key=lambda card: -card.centre[2])
        self._centres = np.array([card.centre for card in self._cards])
        self._sizes = np.array([card.size for card in self._cards])
        self._pictures: dict[int, _Picture] = {}
        # Cards are composited upright on a larger sheet, and the camera's roll is applied once.
        self._sheet_size = np.array(self.size) + 2 * camera.margin
        column = np.insert(scene.backdrop, 3, 255, axis=1).astype(np.uint8)[:, None]
        self._backdrop = cv2.resize(column, self._sheet_size.tolist())

    @property
    def intrinsics(self) -> Intrinsics:
        focal_length = self._camera.resolution  # since the row is 1 m away
        return Intrinsics(focal_length, focal_length, *((side - 1) / 2 for side in self.size))

    @property
    def length(self) -> float:
        """The metres from the camera's first position to its farthest."""
        along = self._camera.places[:, self._camera.axis]
        return float(along.max() - along[0])

    def __len__(self) -> int:
        return self.settings.frames

    def __iter__(self) -> Iterator[Shot]:
        return map(self.shot, range(len(self)))

    def shot(self, index: int) -> Shot:
        camera = self._camera
        sheet = self._backdrop.copy()
        owners = np.zeros(sheet.shape[:2], np.float32)
        depths = np.zeros_like(owners) if self.settings.depth else None
        organs = []
        pictures = {}
        for number, centre, resolution in self._in_view(index):
            pictures[number] = picture = self._pictures.get(number) or self._paint(number)
            scale = resolution / picture.resolution
            corner = (centre + picture.corner * scale).round().astype(int)
            _composite(sheet, owners, picture, corner, scale)
            if depths is not None and picture.relief is not None:
                _lay(depths, float(camera.resolution / resolution) - picture.relief, corner, scale)
            for organ in picture.organs:
                place = organ.box * scale + np.tile(corner, 2)
                organs.append(replace(organ, area=organ.area * scale**2, box=place))
        self._pictures = pictures

        middle = (self._sheet_size - 1) / 2
        roll = cv2.getRotationMatrix2D(middle.tolist(), np.degrees(camera.rolls[index]), 1)
        roll[:, 2] -= camera.margin
        pixels = cv2.warpAffine(cv2.cvtColor(sheet, cv2.COLOR_RGBA2RGB), roll, self.size)
        owners = cv2.warpAffine(owners, roll, self.size, flags=cv2.INTER_NEAREST)
        if depths is not None:
            settings = self.settings
            depths = cv2.warpAffine(depths, roll, self.size, flags=cv2.INTER_NEAREST)
            rng = np.random.default_rng([settings.seed, index, 1])
            depths = measured_depth(depths, settings.depth_noise, settings.depth_holes, rng)
        return Shot(self._motion_blur(pixels, index), self._measure(owners, organs), depths)

    def _in_view(self, index: int) -> Iterator[tuple[int, Array, float]]:
        """From far to near: a card's number, its centre on the sheet, and its pixels a metre."""
        camera = self._camera
        offsets = self._centres - camera.places[index]
        depths = offsets[:, 2]
        resolutions = camera.resolution / np.maximum(depths, NEAREST_METRES)[:, None]
        centres = offsets[:, :2] * resolutions + camera.pans[index] * camera.resolution
        seen = (2 * np.abs(centres) < self._sheet_size + self._sizes * resolutions).all(1)
        for number in np.flatnonzero(seen & (depths > NEAREST_METRES) & (depths < FARTHEST_METRES)):
            yield int(number), centres[number] + self._sheet_size / 2, resolutions[number, 0]

    def _paint(self, number: int) -> _Picture:
        card = self._cards[number]
        depth = 1.2 if self.settings.gait == "forward" else card.centre[2]
        canvas = Canvas(*card.size, self._camera.resolution / depth)
        card.paint(canvas, np.random.default_rng([self.settings.seed, number]))
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(canvas.pixels, 3))
        window = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
        pixels, labels = canvas.pixels[window], canvas.labels[window]
        first_id = number * IDS_PER_CARD
        organs = []
        origin = np.array([canvas.origin.real, canvas.origin.imag])
        for label, organ in enumerate(canvas.organs, 1):
            on_card = (centres(organ.whole) - 0.5 - origin) / canvas.resolution
            place = card.centre + np.append(on_card, 0) - self._camera.places[0]
            size_mm = 1000 * sides(organ.whole) / canvas.resolution
            facts = card.far, place[self._camera.axis], size_mm
            box = mask_box(labels == label)
            organs.append(_Organ(first_id + label, organ.stage, organ.area, box, *facts))
        return _Picture(
            pixels,
            transparency(pixels),
            np.where(labels > 0, labels + first_id, labels),
            (labels != EMPTY).view(np.uint8),
            canvas.resolution,
            np.array([left, top]) - origin,
            organs,
            canvas.relief()[window] if self.settings.depth else None,
        )

    def _motion_blur(self, pixels: Array, index: int) -> Array:
        """Motion blur, as it is at the row's depth."""
        camera = self._camera
        moved = np.abs(camera.places[index] - camera.places[max(index - 1, 0)])[:2]
        streak = moved * camera.resolution * self.settings.fps * SHUTTER_SECONDS
        kernel = (streak // 2 * 2 + 1).astype(int)
        return cv2.blur(pixels, kernel.tolist()) if kernel.max() > 1 else pixels

    def _measure(self, owners: Array, organs: list[_Organ]) -> Truth:
        margin = self._camera.margin
        # The roll moves a pixel by less than the margin, so an organ lies within this window.
        windows = as_boxes([organ.box for organ in organs]) - [2 * margin, 2 * margin, 0, 0]
        rows = []
        for organ, (left, top, right, bottom) in zip(
            organs, clip(windows, self.size).astype(int).tolist(), strict=True
        ):
            showing = owners[top:bottom, left:right] == organ.id
            if pixels := np.count_nonzero(showing):
                box = mask_box(showing) + np.tile([left, top], 2)
                facts = min(1, pixels / organ.area), organ.far, organ.metres, *organ.size_mm
                rows.append((*box, organ.id, organ.stage, *facts))
        table = np.array(rows, float).reshape(-1, 11)
        ids, stages = table[:, 4:6].astype(np.int64).T
        visibility, far, metres = table[:, 6:9].T
        return Truth(as_boxes(table[:, :4]), ids, stages, visibility, far > 0, metres, table[:, 9:])


def _composite(sheet: Array, owners: Array, picture: _Picture, corner: Array, scale: float) -> None:
    size = np.array(picture.owners.shape[::-1]) * scale
    left, top = np.maximum(corner, 0)
    right, bottom = np.minimum(corner + size.astype(int), owners.shape[::-1])
    if left >= right or top >= bottom:
        return
    x, y = left - corner[0], top - corner[1]
    if scale == 1:
        part = np.s_[y : y + bottom - top, x : x + right - left]
        pixels, clear = picture.pixels[part], picture.clear[part]
        labels, solid = picture.owners[part], picture.solid[part]
    else:
        zoom, extent = np.array([[scale, 0, -x], [0, scale, -y]]), (right - left, bottom - top)
        pixels = cv2.warpAffine(picture.pixels, zoom, extent)
        labels = cv2.warpAffine(picture.owners, zoom, extent, flags=cv2.INTER_NEAREST)
        clear, solid = transparency(pixels), (labels != EMPTY).view(np.uint8)
    paint_over(sheet[top:bottom, left:right], pixels, clear)
    cv2.copyTo(labels, solid, owners[top:bottom, left:right])


def _lay(depths: Array, card: Array, corner: Array, scale: float) -> None:
    """Put a card's depths, which are NaN where it is clear, over those behind it."""
    zoom = np.column_stack([scale * np.eye(2), corner])
    laid = cv2.warpAffine(
        card, zoom, depths.shape[::-1], flags=cv2.INTER_NEAREST, borderValue=np.nan
    )
    np.copyto(depths, laid, where=laid > 0)


def true_places(truths: Iterable[Truth]) -> dict[int, dict[str, float]]:
    """By id, the place and size of each organ that ever shows."""
    return {
        organ: {
            "metres": round(metres, 4),
            "width_mm": round(width, 2),
            "height_mm": round(height, 2),
        }
        for truth in truths
        for organ, metres, (width, height) in zip(
            truth.ids.tolist(), truth.metres.tolist(), truth.sizes_mm.tolist(), strict=True
        )
    }


def true_counts(truths: Iterable[Truth], stages: tuple[str, ...]) -> dict[str, int]:
    """By stage, the organs of the near row that the camera saw well enough to owe."""
    frames: Counter[tuple[int, int]] = Counter()
    for truth in truths:
        seen = (truth.visibility >= MIN_VISIBILITY) & ~truth.far
        frames.update(zip(truth.ids[seen].tolist(), truth.stages[seen].tolist(), strict=True))
    owed = Counter(stage for (_, stage), number in frames.items() if number >= MIN_FRAMES)
    return {name: owed[index] for index, name in enumerate(stages)}
