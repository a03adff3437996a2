"""One constant-velocity Kalman filter for many boxes at once.

A box is measured as centre x, centre y, width and height. Their noises are independent, so the
usual 8×8 covariance is four 2×2 blocks, and every step is elementwise: no matrix is inverted.
Time is in frames, and noise is in proportion to the box.
"""

import numpy as np

from croptally.core.boxes import Array, centres, from_centres, sides

# Deviations, as shares of the box's side.
MEASUREMENT_NOISE = POSITION_NOISE = 1 / 20
VELOCITY_NOISE = 1 / 160
START_POSITION, START_VELOCITY = 2 * POSITION_NOISE, 10 * VELOCITY_NOISE
# The squared Mahalanobis distance within which 95% of true matches fall: χ² with 4 degrees.
GATE = 9.4877


class BoxFilter:
    def __init__(self) -> None:
        # Value, velocity, the value's variance, their covariance, the velocity's variance.
        self._state = np.zeros((5, 0, 4))

    @property
    def boxes(self) -> Array:
        values = self._state[0].astype(np.float32)
        return from_centres(values[:, :2], values[:, 2:])

    @property
    def velocities(self) -> Array:
        """Of the centres, in pixels a frame."""
        return self._state[1, :, :2]

    def add(self, boxes: Array, velocity: Array) -> None:
        """Start on more boxes, whose centres move at `velocity`."""
        new = np.zeros((5, len(boxes), 4))
        new[0] = _measured(boxes)
        new[1, :, :2] = velocity
        new[2] = START_POSITION**2 * _squared_sides(new[0])
        new[4] = START_VELOCITY**2 * _squared_sides(new[0])
        self._state = np.concatenate([self._state, new], 1)

    def keep(self, which: Array) -> None:
        self._state = self._state[:, which]

    def hold_size(self, which: Array) -> None:
        """Stop boxes from growing or shrinking. One that is unseen for long would else vanish."""
        self._state[1, which, 2:] = 0

    def predict(self, frames: float = 1.0) -> None:
        value, velocity, variance, covariance, velocity_variance = self._state
        scale = frames * _squared_sides(value)
        value += frames * velocity
        np.maximum(value[:, 2:], 1, out=value[:, 2:])
        variance += frames * (2 * covariance + frames * velocity_variance)
        variance += POSITION_NOISE**2 * scale
        covariance += frames * velocity_variance
        velocity_variance += VELOCITY_NOISE**2 * scale

    def correct(self, rows: Array, boxes: Array) -> None:
        state = self._state[:, rows]
        value, variance, covariance = state[0], state[2], state[3]
        gains = state[2:4] / (variance + MEASUREMENT_NOISE**2 * _squared_sides(value))
        state[:2] += gains * (_measured(boxes) - value)
        state[4] -= gains[1] * covariance
        state[2:4] *= 1 - gains[0]
        self._state[:, rows] = state

    def distances(self, boxes: Array) -> Array:
        """The squared Mahalanobis distance of every box from every state: (states, boxes)."""
        value, variance = self._state[0], self._state[2]
        spread = variance + MEASUREMENT_NOISE**2 * _squared_sides(value)
        total = np.zeros((len(value), len(boxes)))
        for part, measured in enumerate(_measured(boxes).T):
            total += (measured - value[:, part, None]) ** 2 / spread[:, part, None]
        return total


def _measured(boxes: Array) -> Array:
    return np.concatenate([centres(boxes), sides(boxes)], 1)


def _squared_sides(values: Array) -> Array:
    return np.maximum(values[:, (2, 3, 2, 3)], 1) ** 2
