"""WARC records read back, in bounded memory. A record counts only once its gzip member has ended and its CRC holds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from isal import isal_zlib

from crawler.base.errors import UserError
from crawler.pages.records import CHUNK_BYTES, NOT_MODIFIED, PURPOSE, RECORD_END

ReadAt = Callable[[int, int], bytes]  # (offset, size) -> that many bytes, or those before the end
MAX_HEAD_BYTES = 2**21
_STEP_BYTES = 2**14  # unpacks to 17 MB at worst
_EMPTY_LINE = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"\s*\S+\s+(\d{3})")


class Damaged(UserError):
    """The bytes at hand are not a whole record."""


@dataclass(slots=True)
class Record:
    offset: int
    fields: dict[str, str]  # lower-case names
    head: bytes  # of the HTTP response, if it holds one
    body: Iterator[bytes]  # the rest of the block; raises Damaged

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "")

    @property
    def is_capture(self) -> bool:
        return self.kind in ("response", "revisit") and self.url.startswith(("http://", "https://"))

    @property
    def url(self) -> str:
        return self.fields.get("warc-target-uri", "").strip("<>")

    @property
    def date(self) -> str:
        return self.fields.get("warc-date", "")

    @property
    def purpose(self) -> str:
        return self.fields.get(PURPOSE.lower(), "")

    @property
    def status(self) -> int:
        if self.fields.get("warc-profile") == NOT_MODIFIED:
            return 304
        found = _STATUS.match(self.head)
        return int(found[1]) if found else 0

    @property
    def headers(self) -> dict[str, str]:
        return _fields(self.head.decode("latin-1"))

    def read(self, limit: int) -> bytes:
        """The body's first `limit` bytes. The rest is checked and dropped."""
        kept = []
        for chunk in self.body:
            if limit > 0:
                kept.append(chunk[:limit])
                limit -= len(chunk)
        return b"".join(kept)


def _fields(head: str) -> dict[str, str]:
    """The fields below a first line, in the form of `Capture.headers`."""
    fields: dict[str, str] = {}
    name = ""
    for line in head.split("\n")[1:]:
        if name and line.startswith((" ", "\t")):
            fields[name] += " " + line.strip(" \t\r")
        elif ":" in line:
            name, _, value = line.partition(":")
            name, value = name.strip().lower(), value.strip(" \t\r")
            fields[name] = f"{fields[name]}\n{value}" if name in fields else value
    return fields


def _split_head(chunks: Iterator[bytes], data: bytes) -> tuple[bytes, bytes]:
    """(up to and with the first empty line, what was read beyond it)"""
    while not (found := _EMPTY_LINE.search(data)):
        if len(data) > MAX_HEAD_BYTES or (more := next(chunks, None)) is None:
            return data, b""
        data += more
    return data[: found.end()], data[found.end() :]


def _after(first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    yield first
    yield from rest


class Reader:
    """The records of the file `name` from `offset` to `end`. Once a body is read, `offset` is the next record's."""

    def __init__(self, name: str, read: ReadAt, offset: int, end: int) -> None:
        self.offset = offset
        self.name, self._read, self._end = name, read, end
        self._buffer = memoryview(b"")

    def __iter__(self) -> Iterator[Record]:
        while self.offset < self._end:
            record = self.record()
            yield record
            record.read(0)

    def record(self) -> Record:
        offset, chunks = self.offset, self._member()
        header, data = _split_head(chunks, b"")
        fields = _fields(header.decode(errors="replace"))
        size = fields.get("content-length", "")
        if not header.startswith(b"WARC/1.") or not size.isdecimal():
            raise self._damaged(offset, "has no WARC header")
        record = Record(offset, fields, b"", self._block(offset, _after(data, chunks), int(size)))
        if record.is_capture:
            record.head, data = _split_head(record.body, b"")
            record.body = _after(data, record.body)
        return record

    def _damaged(self, offset: int, how: str) -> Damaged:
        return Damaged(f"{self.name}: the record at byte {offset} {how}")

    def _member(self) -> Iterator[bytes]:
        unpacker, at = isal_zlib.decompressobj(31), self.offset
        while not unpacker.eof:
            if not self._buffer and at < self._end:
                self._buffer = memoryview(self._read(at, min(CHUNK_BYTES, self._end - at)))
            if not (step := self._buffer[:_STEP_BYTES]):
                raise self._damaged(self.offset, "is cut short")
            try:
                data = unpacker.decompress(step)
            except isal_zlib.error:  # type: ignore[misc]
                raise self._damaged(self.offset, "is damaged") from None
            used = len(step) - len(unpacker.unused_data)
            self._buffer, at = self._buffer[used:], at + used
            yield data
        self.offset = at

    def _block(self, offset: int, chunks: Iterator[bytes], size: int) -> Iterator[bytes]:
        ending = b""
        for chunk in chunks:
            ending = (ending + chunk[size : size + 5])[:5]
            yield chunk[:size]
            size = max(0, size - len(chunk))
        if ending != RECORD_END:
            raise self._damaged(offset, "is not as long as it says")
