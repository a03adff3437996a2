"""Where a chart of the stages over the weeks has its lines and labels."""

import datetime
import math
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

MOST_DATE_LABELS = 5


class Chart(BaseModel):
    """Places are shares of the plot: x from its left edge, and y from its top."""

    lines: dict[str, list[tuple[float, float]]]  # by stage
    dates: list[tuple[float, datetime.date]]
    levels: list[tuple[float, float]]


def chart(days: Mapping[datetime.date, Mapping[str, float]], stages: Sequence[str]) -> Chart | None:
    if len(days) < 2:
        return None
    highest = max(max(counts.values()) for counts in days.values()) or 1
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(power * each for each in (1, 2, 5, 10) if power * each * 4 >= highest)
    steps = math.ceil(highest / step)
    first, span = min(days), max(days) - min(days)
    apart = math.ceil((span.days + 1) / MOST_DATE_LABELS)
    apart = math.ceil(apart / 7) * 7 if apart > 3 or span.days >= 7 else apart  # whole weeks
    return Chart(
        lines={
            stage: [
                ((day - first) / span, 1 - n[stage] / (step * steps)) for day, n in days.items()
            ]
            for stage in stages
        },
        dates=[
            (n / span.days, first + datetime.timedelta(n)) for n in range(0, span.days + 1, apart)
        ],
        levels=[(1 - i / steps, i * step) for i in range(steps + 1)],
    )
