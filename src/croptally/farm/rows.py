"""Naming rows, and saying which row a filming shows."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from croptally.core.errors import InputError, LimitError
from croptally.farm.records import MAX_ROWS, Filming, Record, Row, RowKey, spelling

PLACE = "house", "row", "side", "date"  # what tells one filming from another


class Rows:
    """Changes a record's rows. Each house, variety and row keeps its first spelling."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._spellings: dict[tuple[str, str], str] = {}
        self._by_name: defaultdict[str, dict[str, str]] = defaultdict(dict)  # house → row
        for row in record.rows.values():
            self._by_name[spelling(row.name)][self.spelt("house", row.house)] = row.name
            self.spelt("variety", row.variety)

    def spelt(self, kind: str, name: str) -> str:
        return self._spellings.setdefault((kind, spelling(name)), name)

    def find(self, house: str, name: str) -> Row | None:
        """The house may be left out where only one has such a row."""
        houses, house = self._by_name[spelling(name)], self.spelt("house", house)
        if not house and "" not in houses and houses:
            if len(houses) > 1:
                raise InputError(f"{' and '.join(houses)} each have a row {name}; name its house")
            (house,) = houses
        return self._record.rows[house, houses[house]] if house in houses else None

    def describe(self, house: str, name: str, **facts: Any) -> Row:
        """Add a row, or change some of its facts."""
        known = self.find(house, name)
        if not known and len(self._record.rows) >= MAX_ROWS:
            raise LimitError(f"a farm may have {MAX_ROWS} rows")
        if "variety" in facts:
            facts["variety"] = self.spelt("variety", facts["variety"])
        before = dict(known) if known else {"house": self.spelt("house", house), "name": name}
        try:
            row = Row(**before | facts)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"row {name}: {fault['loc'][0]}: {fault['msg']}") from None
        self._record.rows[row.key] = row
        self._by_name[spelling(name)][row.house] = row.name
        return row

    def label(
        self,
        filming: Filming,
        house: str = "",
        row: str = "",
        side: str | None = None,
        date: datetime.date | None = None,
        **facts: Any,
    ) -> Filming:
        """The filming with what is said here in place of what was known. `facts` are its row's."""
        told: dict[str, Any] = {"date": date or filming.date, "confirmed": True}
        if side is not None:
            told["side"] = self.spelt("side", side)
        if row or filming.row:
            place = self.describe(
                house or ("" if row else filming.house), row or filming.row, **facts
            )
            told |= {"house": place.house, "row": place.name}
        else:
            told |= {
                "house": house or filming.house,
                "variety": facts.get("variety", filming.variety),
            }
        labelled = filming.but(**told, metres=facts.get("metres", filming.metres))
        moved = any(getattr(labelled, f) != getattr(filming, f) for f in PLACE)
        return labelled.but(unsettled=filming.unsettled or moved)


@contextmanager
def relabelling(record: Record) -> Iterator[Rows]:
    """Forgets the bare rows that all filmings leave, as when a mistyped name is put right."""

    def filmed() -> set[RowKey]:
        return {(each.house, each.row) for each in record.filmings.values()} & record.rows.keys()

    before = filmed()
    yield Rows(record)
    if before - filmed():
        record.recall()
    for row in [record.rows[key] for key in before - filmed() if key in record.rows]:
        if not (row.stems or row.area_m2 or row.plots):
            del record.rows[row.key]
