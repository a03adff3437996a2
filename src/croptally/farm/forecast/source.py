"""A forecast from whatever a user names."""

from pathlib import Path

from croptally.farm.forecast.outlook import Forecast
from croptally.farm.forecast.table import forecast_table


def forecast(source: str | Path, picks: str | Path | None = None) -> Forecast:
    """The kg of the next four weeks, from a farm or a table.

    `picks` is a sheet of the weights picked, which a farm then keeps.
    """
    if not Path(source).is_dir():
        return forecast_table(Path(source), Path(picks) if picks else None)
    from croptally.farm.farm import open_farm  # slow to import, and a table has no use for it

    farm = open_farm(source).update(picks=picks, reports=False) if picks else open_farm(source)
    made = farm.forecast()
    return made.model_copy(update={"warnings": (*farm.unused, *made.warnings)})
