"""The addresses of cameras and streams, and what may be shown of them."""

import os
import re

_URL = re.compile(
    r"""\s* (?P<scheme> [a-z][a-z0-9+.-]+ (?=:[/\\]) | (?:rtsp|rtmp|http)s? (?=[:;]|//) )
    (?P<marks> [:;]? [/\\]* )""",  # as mistyped too, or as a Path spells it: rtsp:/camera
    re.IGNORECASE | re.VERBOSE,
)
_LOGIN_ALONE = re.compile(r"[\w.-]{2,}:\S*@[\w.-]+(?::\d+|/|$)")
_SECRET = re.compile(r"@|\?|pass|pwd|token|key=|^\s*rt", re.IGNORECASE)


def is_url(source: str) -> bool:
    """Whether this is meant as an address, however it is spelt. A file of that name is none."""
    return bool(_URL.match(source) or _LOGIN_ALONE.match(source)) and not os.path.lexists(source)


def scheme_of(url: str) -> str:
    """In lower case; empty where the address does not start with one and ://."""
    parts = _URL.match(url)
    return parts["scheme"].lower() if parts and parts["marks"] == "://" else ""


def is_camera(source: str) -> bool:
    """A Linux device, or a camera's number where no file has that name."""
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return True
    return source.isdecimal() and len(source) <= 3 and not os.path.lexists(source)


def without_secrets(url: str) -> str:
    """The scheme, host and port, and the file's name if it has one.

    Cameras take passwords before the host, in the query and in the path, so all three go.
    """
    from croptally.media.photos import VIDEO_SUFFIXES  # the command's start-up needs no NumPy

    parts = _URL.match(url)
    start = f"{parts['scheme']}://" if parts else "url://"
    authority, rest = re.split(r"(?=[/\\?#]|\Z)", url[parts.end() if parts else 0 :], maxsplit=1)
    host = authority.rpartition("@")[2]
    # A password may hold / ? or #, or lack its @, and then what looks like the host is part of it.
    if "@" in rest or not re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?", host):
        return f"{start}..."
    name = re.search(r"/[\w%.-]+(\.\w+)$", re.split("[?#]", rest)[0])
    return start + host + (name[0] if name and name[1].lower() in VIDEO_SUFFIXES else "")


def concealed(word: str) -> str:
    """A word of a command line, with any address in it that may hold a secret made safe to show."""
    value = re.sub(r"^-[\w-]+=", "", word)
    if is_url(value) and _SECRET.search(value):
        return word.removesuffix(value) + without_secrets(value)
    return word
