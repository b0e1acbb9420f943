"""What one fetch gives: a response as it will be archived, or the reason that there is none."""

import enum
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO


def media_type(headers: Mapping[str, str]) -> str:
    return _media_type(headers.get("content-type", "")[-1000:])


@functools.lru_cache(256)
def _media_type(value: str) -> str:
    return value.rpartition("\n")[2].partition(";")[0].strip().lower()[:100]


@dataclass(slots=True)
class Capture:
    url: str
    began: float  # seconds since the epoch
    address: str
    request_head: bytes  # as archived: without credentials, ending in an empty line
    response_head: bytes  # as archived: Transfer-Encoding renamed, ending in an empty line
    status: int
    headers: dict[str, str]  # lower-case names, Latin-1 values; repeated fields joined by "\n"
    body: bytes | IO[bytes]  # without chunk framing, still content-encoded; a temporary file when large
    size: int
    digest: bytes  # SHA-1 of the body
    response_s: float  # from sending the request to the end of the response's head
    truncated: str = ""  # a WARC-Truncated value: length, time, disconnect or unspecified

    @property
    def media_type(self) -> str:
        return media_type(self.headers)

    def close(self) -> None:
        if not isinstance(self.body, bytes):
            self.body.close()


class Fault(enum.IntEnum):
    """Whose trouble a failure is, and whether it may pass. The values are those of the wire."""

    UNREACHABLE = 1  # the origin's, passing: no connection, or no answer from the resolver
    BROKEN = 2  # this URL's, passing: a time-out or a broken connection before a whole head
    NO_NAME = 3  # the origin's, lasting
    REFUSED = 4  # the origin's, lasting: its certificate, or an address that is not public
    UNUSABLE = 5  # this URL's, lasting: not HTTP, or a head over the limit
    UNWANTED = 6  # left out by `types`


@dataclass(frozen=True, slots=True)
class Failure:
    fault: Fault
    reason: str  # one of a few fixed phrases, since URLs are counted by it
    detail: str = ""
