"""When and where footage was taken, by its own tags. A tag that makes no sense is passed over."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from PIL.ExifTags import GPS, IFD, Base

from croptally.media.photos import open_photo

_UNSET_CLOCK_YEAR = 1990  # cameras without the time write 1904, 1970 or 1980


class Origin(NamedTuple):
    recorded: datetime | None
    latitude: float | None
    longitude: float | None


def video_origin(metadata: Mapping[str, str]) -> Origin:
    tags = {name.lower(): value for name, value in metadata.items()}
    # Apple's tag comes first: it keeps the local time, and outlives trimming and export.
    when = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
    where = tags.get("com.apple.quicktime.location.iso6709") or tags.get("location", "")
    degrees = re.match(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)", where)
    return _origin(when, *(map(float, degrees.groups()) if degrees else (0.0, 0.0)))


def photo_origin(path: Path) -> Origin:
    with open_photo(path) as image:
        exif = image.getexif()
        details, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    when = str(details.get(Base.DateTimeOriginal, "")).replace(":", "-", 2)

    def degrees(angle: int, side: int) -> float:
        whole, minutes, seconds = map(float, gps[angle])
        return (whole + minutes / 60 + seconds / 3600) * (-1 if gps[side] in ("S", "W") else 1)

    try:
        latitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef)
        longitude = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef)
    except KeyError, TypeError, ValueError:
        latitude = longitude = 0.0
    return _origin(when, latitude, longitude)


def _origin(when: str, latitude: float, longitude: float) -> Origin:
    try:
        moment = datetime.fromisoformat(when)
        recorded = moment if moment.year > _UNSET_CLOCK_YEAR else None
    except ValueError:
        recorded = None
    # A phone without a fix writes zeros.
    if (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180:
        return Origin(recorded, latitude, longitude)
    return Origin(recorded, None, None)
