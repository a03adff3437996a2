"""Simulated seasons as a camera would count them: weekly stages, and the kg picked."""

from datetime import date, timedelta

import numpy as np
from scipy.ndimage import gaussian_filter1d

from croptally.farm.forecast.weeks import Observation

STAGES = "flower", "green", "red"
MONDAY = date(2026, 1, 5)
LEAD_DAYS = 140  # of growth before the first filming


def season(seed, days_to_ripen=55, waves=0.4, plots=3, weeks=24, planted_late=False):
    """Flowering comes in `waves`, the weather sets the pace, and the camera misses many organs."""
    rng = np.random.default_rng(seed)
    days = np.arange(LEAD_DAYS + 7 * weeks)

    def drift(smoothing_days):
        values = gaussian_filter1d(rng.normal(size=len(days)), smoothing_days)
        return values / values.std()

    celsius = 19 + 1.5 * drift(4)
    grown = np.cumsum((celsius - 6) / 13)
    flowering = np.exp(waves * drift(7)) * (days >= (LEAD_DAYS - 7) * planted_late)
    seen = rng.uniform([0.3, 0.4, 0.7], [0.7, 0.8, 0.95])
    waits_days, records = rng.uniform(3, 8), []
    for plot in range(plots):
        born = np.repeat(days, rng.poisson(rng.uniform(20, 40) * flowering))
        ripe_at = grown[born] + rng.normal(days_to_ripen, days_to_ripen / 12, len(born))
        red = grown.searchsorted(ripe_at)
        picked = red + rng.uniform(0, 2 * waits_days, len(born))
        fruit_kg = 0.1 * np.exp(0.08 * drift(30))
        for day in range(LEAD_DAYS, len(days), 7):
            stage = np.where(day >= red, 2, day - born > 7)[(born <= day) & (day < picked)]
            counts = rng.binomial(np.bincount(stage, minlength=3), seen) * rng.lognormal(0, 0.08)
            kg = np.sum((day - 7 < picked) & (picked <= day)) * fruit_kg[day]
            records.append(
                Observation(
                    f"row {plot + 1}",
                    MONDAY + timedelta(day - LEAD_DAYS),
                    dict(zip(STAGES, counts.round().tolist(), strict=True)),
                    round(kg * rng.lognormal(0, 0.1), 2),
                    round(celsius[day - 6 : day + 1].mean(), 1),
                )
            )
    return records
