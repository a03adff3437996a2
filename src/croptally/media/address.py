"""The addresses of cameras and streams, and what may be shown of them."""

import re
from pathlib import Path

from croptally.media.photos import VIDEO_SUFFIXES

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]+)://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def is_camera(source: str) -> bool:
    """A Linux device, or a camera's number where no file has that name."""
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return True
    return source.isdecimal() and len(source) <= 3 and not Path(source).exists()


def without_secrets(url: str) -> str:
    """The scheme, host and port, and the file's name if it has one.

    Cameras take passwords before the host, in the query and in the path, so all three go.
    """
    parts = _URL.match(url)
    assert parts
    scheme, authority, rest = parts.groups()
    if "@" in rest:  # a password may hold / ? or #, and then what looks like the host is part of it
        return f"{scheme}://..."
    name = re.search(r"/[\w%.-]+$", re.split("[?#]", rest)[0])
    shown = name[0] if name and Path(name[0]).suffix.lower() in VIDEO_SUFFIXES else ""
    return f"{scheme}://{authority.rpartition('@')[2]}{shown}"
