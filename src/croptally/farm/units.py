"""Columns that hold a length, an area or a weight, in whichever unit their heading gives."""

from collections.abc import Mapping

from croptally.core.errors import InputError
from croptally.tables.sheets import BLANKS, Sheet

METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "ft": 0.3048, "feet": 0.3048}
SQUARE_METRES = {
    "m2": 1.0,
    "sqm": 1.0,
    "sq m": 1.0,
    "ha": 1e4,
    "ft2": 0.09290304,
    "sq ft": 0.09290304,
}
KILOGRAMS = {"kg": 1.0, "kgs": 1.0, "g": 0.001, "lb": 0.45359237, "lbs": 0.45359237}
DATE_COLUMNS = "date", "day", "date picked", "pick date", "harvest date"
TEMPERATURE_COLUMNS = "mean temperature", "temperature", "mean temperature c", "temperature c"

Values = list[float | None]


def sizes(sheet: Sheet, nouns: set[str], units: Mapping[str, float]) -> tuple[str | None, Values]:
    """The column headed by one of the nouns, and its values in the first unit, its default."""
    for column in sheet.columns:
        words = [word for word in column.split() if word not in ("row", "in")]
        if nouns & set(words) and "per" not in words:
            unit = " ".join(w for w in words if w in units or w not in nouns) or next(iter(units))
            if unit not in units:
                names = [name for name in units if len(name) <= 3 and name != "sqm"]
                raise InputError(f"{sheet.path}: give '{column}' in {' or '.join(names)}")
            return column, _converted(sheet, column, unit, units)
    return None, sheet.numbers(None)


def is_weight(column: str) -> bool:
    return bool({*KILOGRAMS, "weight"} & set(column.split()))


def weights(sheet: Sheet, column: str) -> Values:
    """In kg. The unit must stand in the heading, or in every cell."""
    cells = [cell for cell in map(str.casefold, sheet.texts(column)) if cell not in BLANKS]
    written = {cell.lstrip("0123456789.,' ") for cell in cells}
    for unit in KILOGRAMS:
        if unit in column.split() or written == {unit}:
            return _converted(sheet, column, unit, KILOGRAMS)
    heading = sheet.headings[column]
    raise InputError(
        f"{sheet.path}: is '{heading}' in kg, g or lb? Put the unit in its heading, "
        f"as in '{heading} kg'"
    )


def _converted(sheet: Sheet, column: str, unit: str, units: Mapping[str, float]) -> Values:
    return [each and each * units[unit] for each in sheet.numbers(column, unit=unit)]
