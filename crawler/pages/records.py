"""A capture as WARC 1.1 bytes: a request record, then a response or revisit record, one gzip member each."""

import functools
import hashlib
import random
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from isal import isal_zlib

from crawler.base.capture import Capture
from crawler.base.settings import CrawlSettings

CHUNK_BYTES = 2**20
RECORD_END = b"\r\n\r\n"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
SAME_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
EARLIER_STATUS = "Orbweave-Earlier-Status"
EARLIER_FINGERPRINT = "Orbweave-Earlier-Fingerprint"
PURPOSE = "Orbweave-Purpose"  # why something that is not a page of the crawl was fetched
_GZIP = 31
_PACKED = (
    "image/jpeg", "image/png", "image/gif", "image/webp", "image/avif", "video/", "audio/mp", "audio/ogg", "font/woff",
    "application/zip", "application/gzip", "application/x-gzip", "application/x-xz", "application/zstd",
)  # fmt: skip
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".ljust(256)
# Each step moves the upper half of every group of bits up, until each 5 bits have a byte of their own.
_SPREAD = [
    (sum(((1 << 5 * half) - 1) << (16 * half * group + 5 * half) for group in range(16 // half)), 3 * half)
    for half in (16, 8, 4, 2, 1)
]


@dataclass(frozen=True, slots=True)
class Earlier:
    """What is known of a URL that was fetched before."""

    date: str  # the WARC-Date of its last whole response record, or "" when none may be referred to
    digest: bytes  # that record's payload SHA-1
    status: int  # the status last seen
    fingerprint: int


def labelled(sha1: bytes) -> str:
    """A SHA-1 as WARC writes it. base64.b32encode takes six times as long, and each capture needs three."""
    number = int.from_bytes(sha1)
    for mask, shift in _SPREAD:
        upper = number & mask
        number = number ^ upper | upper << shift
    return "sha1:" + number.to_bytes(32).translate(_BASE32).decode()


@functools.lru_cache(64)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def warc_date(seconds: float) -> str:
    """Always of one width, so that dates sort as text."""
    return f"{_second(int(seconds))}.{int(seconds % 1 * 1e6):06}Z"


def record_id() -> str:
    """A version 4 UUID, without the cost of a uuid.UUID."""
    h = random.randbytes(15).hex()
    return f"<urn:uuid:{h[:8]}-{h[8:12]}-4{h[12:15]}-a{h[15:18]}-{h[18:]}>"


def _header(fields: str, block_sha1: bytes, size: int) -> bytes:
    return f"WARC/1.1\r\n{fields}WARC-Block-Digest: {labelled(block_sha1)}\r\nContent-Length: {size}\r\n\r\n".encode()


def _small(fields: str, block: bytes) -> bytes:
    return isal_zlib.compress(_header(fields, hashlib.sha1(block).digest(), len(block)) + block + RECORD_END, 0, _GZIP)


def warcinfo(filename: str, began: float, settings: CrawlSettings) -> bytes:
    fields = (
        f"WARC-Type: warcinfo\r\nWARC-Record-ID: {record_id()}\r\nWARC-Date: {warc_date(began)}\r\n"
        f"WARC-Filename: {filename}\r\nContent-Type: application/warc-fields\r\n"
    )
    about = (
        f"software: {CrawlSettings().agent}\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n"
        f"http-header-user-agent: {settings.agent}\r\n"
    )
    return _small(fields, about.encode())


def revisit_profile(capture: Capture, earlier: Earlier | None) -> str:
    """Why the capture needs no body of its own, or "" if it does."""
    if earlier is None or not earlier.date:
        return ""
    if capture.status == 304:
        return NOT_MODIFIED
    same = capture.status == earlier.status and capture.digest == earlier.digest
    return SAME_PAYLOAD if same and not capture.truncated else ""


def _body_chunks(capture: Capture) -> Iterable[bytes]:
    body = capture.body
    if isinstance(body, bytes):
        return (body[at : at + CHUNK_BYTES] for at in range(0, len(body), CHUNK_BYTES))
    body.seek(0)
    return iter(lambda: body.read(CHUNK_BYTES), b"")


def _whole(fields: str, capture: Capture) -> Iterator[bytes]:
    sha1, size = hashlib.sha1(capture.response_head), len(capture.response_head)
    for chunk in _body_chunks(capture):
        sha1.update(chunk)
        size += len(chunk)
        if len(chunk) == CHUNK_BYTES:
            yield b""  # a chance to be cancelled
    head = _header(fields, sha1.digest(), size) + capture.response_head
    headers = capture.headers
    packed = headers.get("content-encoding", "identity") != "identity" or capture.media_type.startswith(_PACKED)
    if isinstance(capture.body, bytes) and len(capture.body) < CHUNK_BYTES:
        record = b"".join((head, capture.body, RECORD_END))
        yield zlib.compress(record, 0, _GZIP) if packed and size > 8192 else isal_zlib.compress(record, 1, _GZIP)
        return
    packer = zlib.compressobj(0, wbits=_GZIP) if packed else isal_zlib.compressobj(1, wbits=_GZIP)
    yield packer.compress(head)
    yield from map(packer.compress, _body_chunks(capture))
    yield packer.compress(RECORD_END) + packer.flush()
    if not isinstance(capture.body, bytes):
        capture.body.seek(0)


def encode(
    capture: Capture, date: str, digest: str, profile: str, earlier: Earlier | None, purpose: str = ""
) -> tuple[bytes, Iterable[bytes]]:
    """The request record, and the parts of the record that answers it. `digest` is that of the payload."""
    answer_id = record_id()
    shared = f"WARC-Date: {date}\r\nWARC-Target-URI: {capture.url}\r\n"
    request = _small(
        f"WARC-Type: request\r\nWARC-Record-ID: {record_id()}\r\n{shared}WARC-Concurrent-To: {answer_id}\r\n"
        "Content-Type: application/http;msgtype=request\r\n",
        capture.request_head,
    )
    fields = (
        f"WARC-Type: {'revisit' if profile else 'response'}\r\nWARC-Record-ID: {answer_id}\r\n{shared}"
        f"WARC-Payload-Digest: {digest}\r\n"
    )
    if capture.address:
        fields += f"WARC-IP-Address: {capture.address}\r\n"
    if profile != NOT_MODIFIED:
        fields += "Content-Type: application/http;msgtype=response\r\n"
    if purpose:
        fields += f"{PURPOSE}: {purpose}\r\n"
    if earlier:
        fields += f"{EARLIER_STATUS}: {earlier.status}\r\n{EARLIER_FINGERPRINT}: {earlier.fingerprint:016x}\r\n"
    if earlier and profile:
        fields += (
            f"WARC-Profile: {profile}\r\nWARC-Refers-To-Target-URI: {capture.url}\r\n"
            f"WARC-Refers-To-Date: {earlier.date}\r\n"
        )
        # Replay tools would serve the headers of a 304 with no body.
        return request, [_small(fields, b"" if profile == NOT_MODIFIED else capture.response_head)]
    if capture.truncated:
        fields += f"WARC-Truncated: {capture.truncated}\r\n"
    return request, _whole(fields, capture)
