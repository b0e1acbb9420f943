"""URLs in the one spelling that is stored, sent and fetched: WHATWG, without fragment, user name or password.

The functions that take such a URL slice it and do not parse it again.
"""

import enum
import re

import can_ada

MAX_URL_BYTES = 4096
_REPEATS = re.compile(r"((?:/[^/]+){1,8}?)\1{3}(?=/|$)")


class Unusable(enum.Enum):
    """Why some text is not a URL to crawl."""

    MALFORMED = "not a valid URL"
    SCHEME = "not http or https"
    TOO_LONG = f"longer than {MAX_URL_BYTES} bytes"
    REPEATS = "path repeats itself"


def canonical(text: str, base: can_ada.URL | None = None) -> str | Unusable:
    try:
        parsed = can_ada.parse(text) if base is None else base + text
    except (ValueError, TypeError):
        return Unusable.MALFORMED
    url = parsed.href
    if not url.startswith(("http://", "https://")):
        return Unusable.SCHEME
    if "@" in url:
        parsed.username = parsed.password = ""
        url = parsed.href
    url = url.partition("#")[0]
    if len(url) > MAX_URL_BYTES:
        return Unusable.TOO_LONG
    if url.count("/") > 5 and _REPEATS.search(parsed.pathname):
        return Unusable.REPEATS
    return url


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def split_origin(origin: str) -> tuple[str, str, int]:
    """(scheme, host, port). An IPv6 host keeps its brackets."""
    scheme, _, authority = origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if colon and port.isdigit():
        return scheme, host, int(port)
    return scheme, authority, 443 if scheme == "https" else 80


def host_of(url: str) -> str:
    return split_origin(origin_of(url))[1]
