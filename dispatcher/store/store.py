"""Writes gathered into batches that commit whole. `get` sees them at once; a scan sees only what is committed."""

from collections.abc import Iterator
from typing import Protocol

import msgspec

encode = msgspec.msgpack.Encoder().encode
Row = tuple[bytes, bytes]


class Disk(Protocol):
    """An ordered, durable map."""

    def get(self, key: bytes, /) -> bytes | None: ...
    def scan(self, start: bytes, stop: bytes, limit: int) -> list[Row]: ...
    def write(self, changes: dict[bytes, bytes | None], sync: bool) -> None: ...


class Store:
    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self.pending: dict[bytes, bytes | None] = {}  # None deletes
        self.scan, self._get = disk.scan, disk.get

    def get(self, key: bytes) -> bytes | None:
        return self.pending[key] if key in self.pending else self._get(key)

    def slices(self, start: bytes, stop: bytes, size: int = 1000) -> Iterator[list[Row]]:
        """A long scan, each slice read only when it is asked for, so that other work can go between."""
        while rows := self.scan(start, stop, size):
            yield rows
            if len(rows) < size:
                return
            start = rows[-1][0] + b"\0"

    def rows(self, start: bytes, stop: bytes, size: int = 1000) -> Iterator[Row]:
        for rows in self.slices(start, stop, size):
            yield from rows

    def commit(self, sync: bool) -> None:
        self.disk.write(self.pending, sync)
        self.pending.clear()
