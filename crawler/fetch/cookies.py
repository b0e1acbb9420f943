"""The cookies of one host (RFC 6265), within a fixed size. None goes to another host, whatever its Domain says."""

import math
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

MAX_COOKIES = 50
MAX_COOKIE_BYTES = 4096
MAX_JAR_BYTES = 8000  # many servers refuse a longer header line
CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class _Cookie(NamedTuple):
    value: str
    expires: float
    secure: bool


def split_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return (name.strip(" \t"), value.strip(" \t")) if equals else ("", name.strip(" \t"))


def join_pairs(pairs: list[tuple[str, str]]) -> str:
    return "; ".join(f"{name}={value}" if name else value for name, value in pairs)


class Jar:
    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str], _Cookie] = {}  # by path and name, the oldest first

    def store(self, set_cookie: str, target: str) -> None:
        """Take the Set-Cookie lines of the response to `target`."""
        now, cookies = time.time(), self._cookies
        for line in set_cookie.split("\n")[-MAX_COOKIES:]:
            pair, *rest = line.split(";")
            name, value = split_pair(pair)
            if len(pair) > MAX_COOKIE_BYTES or not (name or value) or CONTROLS.search(line):
                continue
            about = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
            if not (path := about.get("path", "")).startswith("/"):
                path = target.partition("?")[0].rpartition("/")[0] or "/"
            cookies.pop((path, name), None)
            if (expires := _expiry(about, now)) > now:
                cookies[path, name] = _Cookie(value, expires, "secure" in about)
        sizes = {key: len(key[0]) + len(key[1]) + len(cookie.value) + 3 for key, cookie in cookies.items()}
        total = sum(sizes.values())
        for key, size in sizes.items():
            if total <= MAX_JAR_BYTES and len(cookies) <= MAX_COOKIES:
                break
            del cookies[key]
            total -= size

    def pairs(self, target: str, secure: bool) -> list[tuple[str, str]]:
        """The names and values to send with a request, the longest path first."""
        now, asked = time.time(), target.partition("?")[0] + "/"
        return [
            (name, cookie.value)
            for (path, name), cookie in sorted(self._cookies.items(), key=lambda item: -len(item[0][0]))
            if cookie.expires > now
            and (secure or not cookie.secure)
            and asked.startswith(path if path.endswith("/") else path + "/")
        ]

    def values(self) -> list[str]:
        return [cookie.value for cookie in self._cookies.values()]


def _expiry(about: dict[str, str], now: float) -> float:
    if re.fullmatch(r"-?[0-9]+", about.get("max-age", "")):
        return now + float(about["max-age"])
    try:
        return mktime_tz(date) if (date := parsedate_tz(about.get("expires", ""))) else math.inf
    except (ValueError, OverflowError, IndexError):
        return math.inf
