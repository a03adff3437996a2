"""Whether real clips give the same total backwards, at double speed, and out and back.

python -m benchmarks.returns ../shared [--only WORD]
"""

import argparse
from pathlib import Path

import cv2

from benchmarks.harness import print_table
from croptally import Counter
from croptally.core.boxes import areas, centres, clip, from_centres, sides
from croptally.core.detections import Detections
from croptally.media.footage import open_footage
from croptally.tables.mot import read_mot
from croptally.tracking.map.pose import transform

# Name → footage, and a bundled model or a file of detections.
CLIPS = {
    "tomato-truss": ("tomato-truss.mp4", "tomato"),
    "strawberry-handheld": ("strawberry-handheld.mp4", "strawberry"),
    "strawberry-rail": ("strawberry-rail/frames", "strawberry"),
    "strawberry-rail, det.txt": ("strawberry-rail/frames", "strawberry-rail/det.txt"),
}
ZOOM, ROLL_DEGREES, SHIFT = 1.07, 1.0, 0.015  # of the way back


def reframed(pixels, found):
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), ROLL_DEGREES, ZOOM)
    matrix[:, 2] += SHIFT * width, -SHIFT * height
    if found is not None:
        whole = from_centres(transform(centres(found.boxes), matrix), ZOOM * sides(found.boxes))
        boxes = clip(whole, (width, height))
        found = Detections.of(boxes, found.scores, found.stages)[areas(boxes) > areas(whole) / 2]
    return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE), found


def totals(footage, model, given):
    """One pass, reversed, at double speed, and out on even frames and back on odd ones."""
    with open_footage(footage) as frames:
        jpegs = [cv2.imencode(".jpg", frame.rgb())[1] for frame in frames]
    order = range(len(jpegs))
    for out, back in (order, ()), (order[::-1], ()), (order[::2], ()), (order[::2], order[1::2]):
        counter = Counter(None, stages=given.stage_names) if given else Counter(model)
        for step, index in enumerate([*out, *back[::-1]]):
            pixels, found = cv2.imdecode(jpegs[index], 1), given.at(index + 1) if given else None
            if step >= len(out):
                pixels, found = reframed(pixels, found)
            counter.update(pixels, detections=found)
        yield counter.finish().total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--only", default="", help="the clips whose names hold this word")
    arguments = parser.parse_args()
    folder, rows = Path(arguments.shared, "data/clips"), []
    for name, (footage, model) in CLIPS.items():
        if arguments.only in name:
            given = read_mot(folder / model) if model.endswith(".txt") else None
            once, *others = totals(folder / footage, model, given)
            rows.append((name, str(once), *(f"{n} ({n / max(once, 1) - 1:+.1%})" for n in others)))
    print_table(("total", "one pass", "reversed", "double speed", "out and back"), rows)


if __name__ == "__main__":
    main()
