"""Fetching footage over HTTP.

Python does it in FFmpeg's place: it checks certificates, and its headers tell a file from a live
stream on the one connection that some cameras allow.
"""

import urllib.request
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from croptally.core.errors import InputError

SILENCE_SECONDS = 3.0  # a source that sends nothing for this long is taken to be lost
_HEAD_BYTES = 4096


class Body:
    """A response, read as it arrives. A broken connection reads as its end."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response
        self.length = response.length
        self.is_multipart = response.headers.get_content_maintype() == "multipart"
        self._head = response.read(_HEAD_BYTES)
        # An MP4 that is not in fragments has an end, even where the server does not state it.
        whole_mp4 = self._head[4:8] == b"ftyp" and b"mvex" not in self._head
        self.is_file = not self.is_multipart and (self.length is not None or whole_mp4)

    def read(self, size: int) -> bytes:
        if self._head:
            data, self._head = self._head[:size], self._head[size:]
            return data
        try:
            return self._response.read1(size)
        except OSError, HTTPException, ValueError:
            return b""

    def close(self) -> None:
        self._response.close()


def refusal(status: int) -> str:
    hint = "; check the user name and password" if status in (401, 403) else ""
    return f"the server answered {status}{hint}"


def fetch(url: str, name: str) -> Body:
    """Errors carry `name`, and nothing of the URL."""
    try:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username is not None:
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, f"{parts.scheme}://{host}/", user, password)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),  # cameras are local, and a proxy would see the URL
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPDigestAuthHandler(passwords),
        )
        plain = parts._replace(netloc=host, path=quote(parts.path, "/%:@!$&'()*+,;=")).geturl()
        return Body(opener.open(plain, timeout=SILENCE_SECONDS))
    except HTTPError as error:
        cause = refusal(error.code)
    except OSError as error:
        reason = error.reason if isinstance(error, URLError) else error
        cause = getattr(reason, "strerror", None) or "no answer"
    except HTTPException, ValueError:
        cause = "not a valid address of an HTTP stream; in a password, write / ? # as %2F %3F %23"
    # Raised out here, so that it keeps no link to an error that quotes the URL.
    raise InputError(f"{name}: {cause}")
