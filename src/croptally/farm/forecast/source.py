"""A forecast from whatever a user names."""

from pathlib import Path

from croptally.farm.forecast.outlook import Forecast
from croptally.farm.forecast.table import forecast_table


def forecast(source: str | Path, picks: str | Path | None = None) -> Forecast:
    """The kg of the next four weeks, from a table. `picks` is a sheet of the weights picked."""
    return forecast_table(Path(source), Path(picks) if picks else None)
