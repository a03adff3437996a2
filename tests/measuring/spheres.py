"""Round fruit before a true pinhole camera, which sways and turns as it goes."""

import cv2
import numpy as np

from croptally import Counter, Detections
from croptally.core.frames import Frame

SIZE, FOCAL = (320, 180), 256
INTRINSICS = FOCAL, FOCAL, 159.5, 89.5
PACE = 0.04  # metres a frame


class Spheres:
    """They hang from `start` to `end` metres along the row, and the camera begins at 0."""

    def __init__(self, seed, start=0.0, end=3.0, distance=1.0, thickness=0.25):
        rng = np.random.default_rng(seed)
        along = np.arange(start, end, 0.11)
        heights = np.resize([-0.17, 0, 0.17], len(along)) + rng.uniform(-0.03, 0.03, len(along))
        depths = distance + rng.uniform(-0.5, 0.5, len(along)) * thickness
        self.centres, self.widths = (
            np.c_[along, heights, depths],
            rng.uniform(0.04, 0.08, len(along)),
        )

    def seen_from(self, place, turn=(0.0, 0.0, 0.0)):
        """The boxes of those in view, and their centres on the camera's axes with their radii."""
        points = (self.centres - place) @ cv2.Rodrigues(np.array(turn))[0]
        near = points[:, 2] > 0.3
        points, radii = points[near], self.widths[near, None] / 2
        angles = np.arctan2(points[:, :2], points[:, 2:])
        halves = np.arcsin(radii / np.hypot(points[:, :2], points[:, 2:]))
        boxes = FOCAL * np.tan(np.c_[angles - halves, angles + halves]) + np.tile(SIZE, 2) / 2
        inside = (boxes[:, :2] > 0).all(1) & (boxes[:, 2:] < SIZE).all(1)
        return boxes[inside], np.c_[points, radii][inside]

    def truth(self, organs):
        """Each organ's true metres and millimetres, by the order along the row."""
        assert len(organs) == len(self.widths)
        return self.centres[:, 0], 1000 * self.widths


def detections(boxes):
    return Detections(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))


def path(*stops):
    """Places and turns, from 0 through these metres."""
    ends = np.r_[0, stops]
    gone = np.r_[0, abs(np.diff(ends)).cumsum()]
    along = np.interp(np.r_[np.arange(0, gone[-1], PACE), gone[-1]], gone, ends)
    for step, x in enumerate(along):
        sway = np.sin(step * np.array([0.5, 0.23, 0.37]))
        yield np.array([x, 0.01 * sway[0], 0.03 * sway[1]]), 0.01 * sway


def count_boxes(row, poses, **options):
    counter = Counter(None, stages=["fruit"], **options)
    for index, pose in enumerate(poses):
        counter.update(
            Frame(index, index / 30, SIZE), detections=detections(row.seen_from(*pose)[0])
        )
    return counter.finish()


def depth_image(balls, rng, holes=0.2):
    """Of these spheres before a wall, with noise and holes."""
    rays = np.dstack([*np.meshgrid(*(np.arange(side) + 0.5 - side / 2 for side in SIZE))]) / FOCAL
    rays = np.dstack([rays, np.ones(SIZE[::-1])])
    depth, squares = np.full(SIZE[::-1], 4.0), (rays**2).sum(2)
    for *centre, radius in balls:
        reach = rays @ centre
        room = reach**2 - squares * (np.dot(centre, centre) - radius**2)
        hit = room > 0
        depth[hit] = np.minimum(depth[hit], (reach[hit] - np.sqrt(room[hit])) / squares[hit])
    return (depth + rng.normal(0, 0.004, depth.shape)) * (rng.random(depth.shape) > holes)
