import numpy as np

from croptally.tracking.sort import kalman
from croptally.tracking.sort.kalman import BoxFilter


def as_box(x, y, w, h):
    return np.array([[x - w / 2, y - h / 2, x + w / 2, y + h / 2]])


def test_equals_the_textbook_filter_with_full_matrices():
    rng = np.random.default_rng(0)
    mean = np.array([100.0, 80, 30, 50, 2, -1, 0, 0])
    ours = BoxFilter()
    ours.add(as_box(*mean[:4]), mean[4:6])

    def noise(*shares):
        return np.diag(np.concatenate([share * mean[[2, 3, 2, 3]] for share in shares]) ** 2)

    covariance, observe = noise(kalman.START_POSITION, kalman.START_VELOCITY), np.eye(4, 8)
    for frames in rng.integers(1, 4, 30):
        move = np.eye(8) + frames * np.eye(8, k=4)
        drift = frames * noise(kalman.POSITION_NOISE, kalman.VELOCITY_NOISE)
        mean, covariance = move @ mean, move @ covariance @ move.T + drift
        ours.predict(frames)

        error = rng.normal(0, 1, 4)
        box = as_box(*mean[:4] + error)
        inverse = np.linalg.inv(observe @ covariance @ observe.T + noise(kalman.MEASUREMENT_NOISE))
        np.testing.assert_allclose(ours.distances(box), [[error @ inverse @ error]], 1e-6)

        gain = covariance @ observe.T @ inverse
        mean, covariance = mean + gain @ error, covariance - gain @ observe @ covariance
        ours.correct(np.array([0]), box)
        np.testing.assert_allclose(ours.boxes, as_box(*mean[:4]), 1e-5)


def test_learns_each_speed_apart():
    start = np.array([[0.0, 0, 40, 40], [500, 0, 540, 40]])
    speeds = np.array([[8, 0], [-3, 5]])
    ours = BoxFilter()
    ours.add(start, np.zeros(2))
    for frame in range(1, 60):
        ours.predict()
        ours.correct(np.arange(2), start + frame * np.tile(speeds, 2))
    np.testing.assert_allclose(ours.velocities, speeds, atol=0.02)


def test_a_box_without_area_stays_finite():
    ours, point = BoxFilter(), np.array([[5.0, 5, 5, 5]])
    ours.add(point, np.zeros(2))
    ours.predict(0)
    ours.correct(np.array([0]), point)
    assert np.isfinite(ours.distances(point)).all()
