"""Counts against manual counts, as in the cabbage paper's Table 6."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from statistics import correlation, fmean


@dataclass(frozen=True)
class Agreement:
    manual: int
    counted: int

    @property
    def signed_error(self) -> float | None:
        """As a share of the manual count; above 0 is an overcount. None where that count is 0."""
        return (self.counted - self.manual) / self.manual if self.manual else None

    @property
    def accuracy(self) -> float | None:
        return None if self.signed_error is None else max(0.0, 1 - abs(self.signed_error))


@dataclass(frozen=True)
class StageScore:
    videos: dict[str, Agreement]

    @property
    def pooled(self) -> Agreement:
        """The paper's measure, in which one video's excess cancels another's shortfall."""
        return _sum(list(self.videos.values()))

    @property
    def per_video_accuracy(self) -> float | None:
        return _mean([video.accuracy for video in self.videos.values()])

    @property
    def manual(self) -> list[int]:
        return [video.manual for video in self.videos.values()]

    @property
    def counted(self) -> list[int]:
        return [video.counted for video in self.videos.values()]

    @property
    def bias(self) -> float:
        """In organs a video; above 0 is an overcount."""
        return fmean(self.counted) - fmean(self.manual)

    @property
    def rmse(self) -> float:
        return sqrt(fmean((video.counted - video.manual) ** 2 for video in self.videos.values()))

    @property
    def r_squared(self) -> float | None:
        """Of the best straight line. None under three videos, or where a count never varies."""
        if len(self.videos) < 3 or min(len(set(self.manual)), len(set(self.counted))) < 2:
            return None
        return correlation(self.manual, self.counted) ** 2


@dataclass(frozen=True)
class CountScores:
    stages: dict[str, StageScore]
    unused_columns: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, counts: Mapping[str, Mapping[str, tuple[int, int]]], unused: tuple[str, ...] = ()
    ) -> CountScores:
        """From stage → video → (manual, counted)."""
        stages = {
            stage: StageScore({video: Agreement(*pair) for video, pair in videos.items()})
            for stage, videos in counts.items()
        }
        return cls(stages, unused)

    @property
    def total(self) -> StageScore:
        """Each video's sum over the stages that were counted by hand in it."""
        parts: dict[str, list[Agreement]] = {}
        for stage in self.stages.values():
            for video, agreement in stage.videos.items():
                parts.setdefault(video, []).append(agreement)
        return StageScore({video: _sum(agreements) for video, agreements in parts.items()})

    @property
    def with_total(self) -> list[tuple[str, StageScore]]:
        """The stages, and then their total where there are several."""
        return [*self.stages.items(), *[("total", self.total)] * (len(self.stages) > 1)]

    @property
    def mean_pooled_accuracy(self) -> float | None:
        """Over the stages. This is the paper's headline figure."""
        return _mean([stage.pooled.accuracy for stage in self.stages.values()])

    @property
    def mean_per_video_accuracy(self) -> float | None:
        return _mean([stage.per_video_accuracy for stage in self.stages.values()])


def _sum(parts: list[Agreement]) -> Agreement:
    return Agreement(sum(part.manual for part in parts), sum(part.counted for part in parts))


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
