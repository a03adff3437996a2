"""The day on which a video was filmed."""

import datetime
import re
from contextlib import suppress
from pathlib import PurePath

DATE_IN_NAME = re.compile(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?=\D|\d{6}(?!\d)|$)")


def day_on_the_farm(
    recorded: datetime.datetime | None, longitude: float | None, path: PurePath
) -> datetime.date | None:
    """By the video's tag, or else by a date in its name or its folder's.

    Most cameras tag the time in UTC. The farm's day is then the sun's at the tagged place, or
    else this computer's.
    """
    if recorded and recorded.utcoffset() == datetime.timedelta():
        sun = None if longitude is None else datetime.timedelta(hours=longitude / 15)
        return recorded.astimezone(None if sun is None else datetime.timezone(sun)).date()
    if recorded:
        return recorded.date()
    for name in path.name, path.parent.name:
        if found := DATE_IN_NAME.search(name):
            with suppress(ValueError):
                return datetime.date(*map(int, found.group(1, 3, 4)))
    return None
