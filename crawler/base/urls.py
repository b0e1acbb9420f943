"""URLs in the one spelling that is stored, sent and fetched: WHATWG, without fragment, user name or password.

The functions that take such a URL slice it and do not parse it again.
"""

import enum
import re
from typing import cast

import can_ada

MAX_URL_BYTES = 4096
_LONG_HOST = re.compile(r"[\0- ]*+(?:(?:https?|ftp|wss?|file):[/\\]++|[/\\]{2,}+)[^/\\?#]{1024}", re.IGNORECASE)
_REPEATS = re.compile(r"((?:/[^/]++){1,8}?)\1{3}(?=/|$)")


class Unusable(enum.Enum):
    """Why some text is not a URL to crawl."""

    MALFORMED = "not a valid URL"
    SCHEME = "not http or https"
    TOO_LONG = f"longer than {MAX_URL_BYTES} bytes"
    REPEATS = "path repeats itself"


def parse_url(text: str, base: can_ada.URL | None = None) -> can_ada.URL | None:
    """The URL as the standard reads it, whatever its scheme; None if it is not valid."""
    if len(text) > 1024 and _LONG_HOST.match(text):  # Punycode takes time by the square of the length
        return None
    try:
        return can_ada.parse(text) if base is None else base + text
    except (ValueError, TypeError):
        if "xn--" not in text.lower() and (base is None or isinstance(base, can_ada.URL)):
            return None
    # The standard accepts an xn-- label that is not valid Punycode. Only this slower binding of the parser knows it.
    import ada_url

    try:
        return cast(can_ada.URL, ada_url.URL(text, base.href if base else None))
    except ValueError:
        return None


def canonical(text: str, base: can_ada.URL | None = None) -> str | Unusable:
    parsed = parse_url(text, base)
    if parsed is None:
        return Unusable.MALFORMED
    url = parsed.href
    if not url.startswith(("http://", "https://")):
        return Unusable.SCHEME
    if "@" in url:
        parsed.username = parsed.password = ""
        url = parsed.href
    if "#" in url:
        url = url.partition("#")[0]
    if len(url) > MAX_URL_BYTES:
        return Unusable.TOO_LONG
    if url.count("/") > 5 and _repeats(parsed.pathname):
        return Unusable.REPEATS
    return url


def _repeats(path: str) -> bool:
    segments = path.split("/")
    return len(segments) - len(set(segments)) >= 3 and _REPEATS.search(path) is not None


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
