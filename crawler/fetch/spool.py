"""Bodies as they arrive: in memory while they are small and few, and otherwise in anonymous files."""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from crawler.fetch.failures import lacks_descriptors, unreachable

MAX_BODY_BYTES = 2**20
MAX_HELD_BYTES = 2**26
SMALL_BYTES = 2**15  # never worth a descriptor


@dataclass(slots=True)
class Spool:
    folder: Path
    free_descriptors: Callable[[], bool]
    held_bytes: int = 0

    def new_file(self) -> IO[bytes]:
        self.folder.mkdir(parents=True, exist_ok=True)
        while True:
            try:
                return tempfile.TemporaryFile(dir=self.folder)
            except OSError as error:
                if not lacks_descriptors(error):
                    raise
                if not self.free_descriptors():
                    raise unreachable(error, "this machine") from None


class Body:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self.size = 0
        self.sha1 = hashlib.sha1(usedforsecurity=False)

    def add(self, piece: bytes) -> None:
        self.sha1.update(piece)
        self.size += len(piece)
        if self._file:
            self._file.write(piece)
            return
        pieces = self._pieces
        if pieces and len(pieces[-1]) < 1024:  # a body that drips in would cost far more than its size
            pieces[-1] += piece
        else:
            pieces.append(piece)
        self._spool.held_bytes += len(piece)
        if self.size > (SMALL_BYTES if self._spool.held_bytes > MAX_HELD_BYTES else MAX_BODY_BYTES):
            self._file = self._spool.new_file()
            self._spool.held_bytes -= self.size
            self._pieces = []
            self._file.writelines(pieces)

    def finish(self) -> bytes | IO[bytes]:
        """The content, which is the caller's from now on. A file is at its start."""
        if self._file:
            self._file.seek(0)
            return self._file
        self._spool.held_bytes -= self.size
        return b"".join(self._pieces)

    def discard(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # closing writes, and the disk may be full
                self._file.close()
        else:
            self._spool.held_bytes -= self.size
