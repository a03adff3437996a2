"""How still things at different depths move between two views, as a Gaussian belief.

A point at u (from the frame's middle, in frame lengths) moves by

    inverse_depth * (slide + approach * u) + turning(u)

Inverse depth is 1 at the row. The first term is the camera's travel, and so its parallax.
`turning` is a quadratic in u that is the same at every depth: pan, roll, zoom and perspective.
"""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.tracking.map.pose import Similarity

# The terms, all in pixels at u = 1.
SLIDE, APPROACH, PAN, ROLL, ZOOM, SKEW = slice(0, 2), 2, slice(3, 5), 5, 6, slice(7, 9)
TERMS = 15
# Columns: slide (2), approach, pan (2), roll, zoom, stretch and shear, and perspective (6).
_REPEATS = 2, 1, 2, 1, 1, 2, 6
ROBUST_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Anchors:
    """Points whose displacement was measured, with its error as in `organs.ORGAN`."""

    points: Array  # (n, 2)
    displacements: Array  # (n, 2)
    spread: Array  # (n,)
    lever: Array  # (n, 2)
    inverse_depth: Array  # (n,)
    inverse_depth_variance: Array  # (n,)

    @classmethod
    def traced(
        cls,
        points: Array,
        traces: Array,
        inverse_depth: Array,
        inverse_depth_variance: Array,
        size: Size,
    ) -> Anchors:
        """From optical flow, leaving out the points that it lost."""
        known = np.isfinite(traces[:, 0])
        traces = traces[known]
        spread, lever = trace_variance(traces, size), np.zeros_like(traces)
        return cls(
            points[known],
            traces,
            spread,
            lever,
            inverse_depth[known],
            inverse_depth_variance[known],
        )

    def __add__(self, other: Anchors | None) -> Anchors:
        if other is None:
            return self
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Anchors(*map(np.concatenate, pairs))


@dataclass(frozen=True, eq=False)
class Motion:
    size: Size
    terms: Array  # (TERMS,)
    covariance: Array  # (TERMS, TERMS)
    misfit: float = 0.0  # the variance, in pixels², that the anchors show and the terms cannot

    @classmethod
    def about(
        cls,
        size: Size,
        guess: Similarity,
        doubt: float,
        slide_doubt: float,
        approach_doubt: float = 0.0,
    ) -> Motion:
        """A belief around a guess. Doubts are in frame lengths; the first is of every term."""
        length = max(size)
        terms = np.zeros(TERMS)
        terms[SLIDE] = guess.shift.real, guess.shift.imag
        terms[APPROACH], terms[ROLL] = (guess.turn.real - 1) * length, guess.turn.imag * length
        sideways, forwards = abs(guess.shift), abs(terms[APPROACH])
        deviations = (
            np.array([0.0, 0.5, 0.7, 1.5, 0.7, 0.7, 1.0]) * doubt * length
            + np.array([0.0, 0.05, 0.15, 0.05, 0.05, 0.15, 0.3]) * sideways
            + np.array([0.1, 0.4, 0.05, 0.05, 0.1, 0.1, 0.3]) * forwards
        )
        deviations[:2] += slide_doubt * length, approach_doubt * length
        return cls(size, terms, np.diag(np.repeat(deviations, _REPEATS) ** 2))

    @property
    def similarity(self) -> Similarity:
        """The motion of the row itself, at the frame's middle."""
        terms, length = self.terms.tolist(), max(self.size)
        slide, pan, skew = (complex(*terms[part]) for part in (SLIDE, PAN, SKEW))
        # Along the slide, a slope of depth looks just like zoom or roll. So read both across it.
        skew *= slide.conjugate() ** 2 / (abs(slide) ** 2 + (0.001 * length) ** 2)
        turn = complex(terms[APPROACH] + terms[ZOOM] - skew.real, terms[ROLL] + skew.imag)
        return Similarity(1 + turn / length, slide + pan)

    @property
    def lasting(self) -> Similarity:
        """The part that will probably go on. The rest is shake, or the fit's own noise."""
        terms = self.terms.copy()
        terms[APPROACH:] *= 0.7
        return Motion(self.size, terms, self.covariance).similarity

    @property
    def slide_deviation(self) -> float:
        """Of the row's shift, in frame lengths."""
        covariance = self.covariance
        variance = covariance[0, 0] + covariance[3, 3] + 2 * covariance[0, 3]
        return float(max(variance, 0)) ** 0.5 / max(self.size)

    def seeming_inverse_depth(self, points: Array) -> Array:
        """How much nearer each point would have to be for travel to move it as turning does."""
        parallax, turning = self.parallax(points), self.predict(points, np.zeros(len(points)))[0]
        reach = dot(parallax, parallax) + (0.1 * self.terms[APPROACH]) ** 2 + 1e-9
        return (dot(turning, parallax) / reach).clip(-1, 1)

    def at_inverse_depth(self, inverse_depth: float) -> Motion:
        """The same motion, where things that were this near are at 1."""
        terms = self.terms.copy()
        terms[: APPROACH + 1] *= inverse_depth
        return Motion(self.size, terms, self.covariance, self.misfit)

    def shifted(self, shift: Array) -> Motion:
        """The belief after a jolt, which leaves the slide less sure."""
        terms, covariance = self.terms.copy(), self.covariance.copy()
        terms[SLIDE] += shift
        covariance[SLIDE, SLIDE] += np.eye(2) * (0.1**2 * shift @ shift)
        return Motion(self.size, terms, covariance)

    @property
    def shift_variance(self) -> float:
        return float(self.covariance[0, 0] + self.covariance[3, 3])

    def predict(self, points: Array, inverse_depth: Array) -> tuple[Array, Array]:
        """The points' displacements (n, 2), and their variances (n,)."""
        design = self._design(points, inverse_depth)
        variances = ((design @ self.covariance) * design).sum(1).reshape(-1, 2).mean(1)
        return (design @ self.terms).reshape(-1, 2), variances + self.misfit

    def parallax(self, points: Array) -> Array:
        """How much farther each point would move for one more unit of inverse depth."""
        return self.terms[SLIDE] + self.terms[APPROACH] * self._offsets(points)

    def nearing(self, inverse_depth: Array) -> Array:
        """The factor by which each inverse depth grows, as the camera approaches."""
        return (1 + inverse_depth * self.terms[APPROACH] / max(self.size)).clip(0.5, 2)

    def growth(self, inverse_depth: Array) -> Array:
        zoom = abs(self.similarity.turn) + (inverse_depth - 1) * self.terms[APPROACH] / max(
            self.size
        )
        return np.maximum(zoom, 0.1)

    def fitted(self, anchors: Anchors) -> Motion:
        """The belief after seeing the anchors. Those that disagree with the rest lose weight."""
        if not len(anchors.points):
            return self
        points, variance, spread = anchors.points, anchors.inverse_depth_variance, anchors.spread
        design, offsets = self._design(points, anchors.inverse_depth), self._offsets(points)
        precision = np.diag(1 / self.covariance.diagonal())
        surprise = anchors.displacements.ravel() - design @ self.terms
        terms, change = self.terms, np.zeros(TERMS)
        slopes = design.reshape(-1, 2, TERMS).copy()
        for round_ in range(ROBUST_ROUNDS + 1):
            lever = anchors.lever + terms[SLIDE] + terms[APPROACH] * offsets
            residuals = (surprise - design @ change).reshape(-1, 2)
            gain, along = give(spread, lever, variance), dot(lever, residuals)
            errors = (dot(residuals, residuals) - gain * along * along) / spread
            typical = max(1.0, float(np.sort(errors)[len(errors) // 2]) / 1.4)
            if round_ == ROBUST_ROUNDS:
                break
            # Inverse depth is refined along with the terms. Regressing on its noisy values instead
            # would shrink the slide at every step, until no parallax was left.
            if round_:
                inverse_depth = anchors.inverse_depth + gain * along
                slopes[:, 0, 0] = slopes[:, 1, 1] = inverse_depth
                slopes[:, :, APPROACH] = inverse_depth[:, None] * offsets
            weights = 1 / (spread * (typical + errors / 4))
            weighted = slopes - (gain[:, None] * lever)[:, :, None] * (lever[:, None] @ slopes)
            weighted = (weighted * weights[:, None, None]).reshape(-1, TERMS)
            covariance = np.linalg.inv(precision + weighted.T @ slopes.reshape(-1, TERMS))
            change = change + covariance @ (weighted.T @ residuals.ravel() - precision @ change)
            terms = self.terms + change
        return Motion(self.size, terms, covariance, (typical - 1) * float(spread.mean()))

    def _offsets(self, points: Array) -> Array:
        # A quadratic must not be followed far outside the frame.
        offsets = (points - np.divide(self.size, 2)) / max(self.size)
        return np.minimum(np.maximum(offsets, -0.7), 0.7)

    def _design(self, points: Array, inverse_depth: Array) -> Array:
        """(2n, TERMS): the x and the y displacement of each point, for a unit of each term."""
        offsets = self._offsets(points)
        x, y = offsets.T
        design = np.zeros((len(points), 2, TERMS))
        design[:, 0, 0] = design[:, 1, 1] = inverse_depth
        design[:, :, APPROACH] = inverse_depth[:, None] * offsets
        design[:, 0, 3] = design[:, 1, 4] = 1
        design[:, :, ZOOM] = offsets
        design[:, 0, ROLL], design[:, 1, ROLL] = -y, x
        design[:, 0, 7], design[:, 1, 7] = x, -y
        design[:, 0, 8], design[:, 1, 8] = y, x
        design[:, 0, 9:11] = design[:, 1, 12:14] = offsets * offsets
        design[:, 0, 11] = design[:, 1, 14] = x * y
        return design.reshape(-1, TERMS)


def trace_variance(traces: Array, size: Size) -> Array:
    return 0.02**2 * dot(traces, traces) + (0.001 * max(size)) ** 2


def give(spread: Array, lever: Array, inverse_depth_variance: Array) -> Array:
    """The change of inverse depth that best explains a residual r is give * (lever · r)."""
    return inverse_depth_variance / (spread + inverse_depth_variance * dot(lever, lever))


def mahalanobis(
    residuals: Array, spread: Array, lever: Array, inverse_depth_variance: Array
) -> Array:
    """Squared, under the covariance spread * I + inverse_depth_variance * lever leverᵀ."""
    explained = give(spread, lever, inverse_depth_variance) * dot(lever, residuals) ** 2
    return (dot(residuals, residuals) - explained) / spread


def squared_distances(first: Array, second: Array) -> Array:
    return dot(first, first)[:, None] + dot(second, second) - 2 * first @ second.T


def dot(first: Array, second: Array) -> Array:
    return first[:, 0] * second[:, 0] + first[:, 1] * second[:, 1]
