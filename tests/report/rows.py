"""A small run folder made by hand: coloured discs along a row, seen by a camera that slides."""

from datetime import UTC, datetime

import cv2
import numpy as np

from croptally.media.photos import encode_jpeg
from croptally.review.session import rebuild
from croptally.runs import layout
from croptally.runs.records import Footage, Organ, Result, View
from croptally.runs.scale import scaled

SIZE = 320, 180
STAGES = "green", "red"
COLOURS = (40, 220, 40), (230, 30, 30)
STEP, RADIUS = 100, 12  # the camera's travel between views, and the discs' size


def disc(number):
    """Where organ `number` is on the map."""
    return 60 * number, 50 + 40 * (number % 3)


def make_run(folder, organs=10, stages=STAGES, name="row.mp4", undetected=(), pose=None, **fields):
    """Even ids are at the first stage and odd ones at the second. Views are frames 1, 11, 21...

    `undetected` holds the (frame, organ) pairs that get no box, and `pose` gives a view's pose
    from its index, in place of the true one.
    """
    (folder / layout.VIEWS).mkdir(parents=True)
    (folder / layout.PICTURES).mkdir()
    numbers, views, rows = range(1, organs + 1), [], []
    for index in range(max(1, (disc(organs)[0] - SIZE[0] + 2 * STEP) // STEP + 1)):
        frame, boxes = 1 + 10 * index, {}
        image = np.full((SIZE[1], SIZE[0], 3), 90, np.uint8)
        for number in numbers:
            x, y = disc(number)[0] - STEP * index, disc(number)[1]
            cv2.circle(image, (x, y), RADIUS, COLOURS[number % 2], -1)
            if RADIUS <= x <= SIZE[0] - RADIUS and (frame, number) not in undetected:
                left, top, side = x - RADIUS, y - RADIUS, 2 * RADIUS
                boxes[number] = left, top, left + side, top + side
                rows.append(f"{frame},{number},{left},{top},{side},{side},0.9,{number % 2},1\n")
        layout.view_path(folder, frame).write_bytes(encode_jpeg(image, 90))
        affine = pose(index) if pose else (1, 0, STEP * index, 0, 1, 0)
        views.append(View(frame=frame, seconds=index / 3, pose=affine, boxes=boxes))
    for number in numbers:
        picture = np.full((layout.PICTURE_SIDE,) * 2 + (3,), COLOURS[number % 2], np.uint8)
        layout.picture_path(folder, number).write_bytes(encode_jpeg(picture, 80))
    result = make_result(organs, stages, name, views=views, **fields)
    (folder / layout.DETECTIONS).write_text("".join(rows))
    (folder / layout.RESULT).write_bytes(result.model_dump_json().encode())
    return rebuild(folder)


def make_result(organs=10, stages=STAGES, name="row.mp4", behind=(), ripe=False, **fields):
    """Organ 3 is doubtful. Those whose ids are in `behind` hang in a farther row.

    With `ripe`, their ripeness rises evenly with their id, from 0 to nearly 1.
    """
    defaults = {
        "version": "0",
        "created": datetime(2026, 5, 1, tzinfo=UTC),
        "complete": True,
        "footage": Footage(name=name, location="", size=SIZE, frames=60, keyframes=6, seconds=2),
        "model": None,
        "settings": {"method": "map", "map": {"travel": 0.1}, "deepsort": {"gallery": 100}},
        "stages": stages,
        "elapsed_seconds": 1,
        "organs": [
            Organ(
                id=number,
                stage=stages[number % 2],
                probabilities=(0.05, 0.95) if number % 2 else (0.95, 0.05),
                confidence=0.5 if number == 3 else 0.9,
                tracks=(number,),
                sightings=3,
                first_seconds=number / 5,
                last_seconds=number / 5 + 1,
                frame=1 + 10 * max(0, disc(number)[0] // STEP - 2),
                box=(0, 0, 2 * RADIUS, 2 * RADIUS),
                position=(number - 1) / max(1, organs - 1),
                along=(number - 2) / max(1, organs - 3),  # the camera starts at the second
                extent=(0.004 + number / 10_000, 0.004),
                map_point=disc(number),
                ripeness=round((number - 1) / organs, 3) if ripe else None,
            )
            for number in range(1, organs + 1)
        ],
    }
    found = defaults["organs"]
    defaults["organs"] = [organ for organ in found if organ.id not in behind]
    defaults["behind"] = [organ for organ in found if organ.id in behind]
    result = Result(**defaults | {"left_out": len(behind)} | fields)
    return scaled(result, result.row_metres)
