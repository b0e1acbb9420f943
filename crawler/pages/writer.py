"""A pool's WARC files. A capture is in a file whole or not at all, and is durable once `sync` has returned.

Small captures are appended to one file from the event loop. A large one borrows a side file and is written and
synced in a thread, so that it holds up nothing else.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import trio

from crawler.base import disk
from crawler.base.capture import Capture
from crawler.base.settings import CrawlSettings
from crawler.pages import index, records
from crawler.pages.records import Earlier
from crawler.pages.recovery import seal

__all__ = ["Earlier", "Stored", "WarcWriter"]

MAX_INLINE_BYTES = 2**21
MAX_FILE_CAPTURES = 200_000  # an index is sorted in memory
_SYNC_EVERY_BYTES = 2**25  # a gigabyte of dirty pages would stall the syncs of other files
_TICK_S = 2.0


@dataclass(frozen=True, slots=True)
class Stored:
    file: str  # its name once finished
    date: str
    revisit: bool


def _append(file: IO[bytes], parts: Iterable[bytes], size: int) -> int:
    """Add all of `parts` to an unbuffered file of `size` bytes, or none. Returns the new size."""
    end = size
    try:
        for part in parts:
            end += len(part)
            while part:
                part = part[file.write(part) :]
    except BaseException:
        file.truncate(size)
        raise
    return end


class _OpenFile:
    """One appender at a time; `commit` and `finish` may come from other threads."""

    def __init__(self, folder: Path, label: str, settings: CrawlSettings) -> None:
        now = time.time()
        self._folder = folder
        self._stem = f"{label}-{time.strftime('%Y%m%d%H%M%S', time.gmtime(now))}-{os.urandom(6).hex()}"
        self._name = self._stem + index.WARC
        self._settings = settings
        self._deadline = time.monotonic() + settings.warc_age
        self._lock = threading.Lock()
        self._captures = self._journal_size = 0
        self._lost: OSError | None = None
        self.unsynced: list[bytes] = []  # index lines
        disk.make_folder(folder)
        self.file = disk.create_locked(self._path(index.OPEN))
        try:
            self._size = _append(self.file, [records.warcinfo(self._name, now, settings)], 0)
        except OSError:
            with self.file:
                self._path(index.OPEN).unlink()
            raise

    def _path(self, suffix: str) -> Path:
        return self._folder / (self._stem + suffix)

    @property
    def full(self) -> bool:
        return self._size >= self._settings.warc_size or self._captures >= MAX_FILE_CAPTURES

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._deadline or self._path(index.FINISH).exists()

    def add(
        self, capture: Capture, earlier: Earlier | None, profile: str, purpose: str, in_thread: bool = False
    ) -> Stored:
        date = records.warc_date(capture.began)
        digest = records.labelled(earlier.digest if earlier and profile else capture.digest)
        request, answer = records.encode(capture, date, digest, profile, earlier, purpose)
        parts = self._paced(request, answer) if in_thread else [b"".join((request, *answer))]
        start, offset = self._size, self._size + len(request)
        self._size = _append(self.file, parts, start)
        self._captures += 1
        entry = index.Entry(
            capture.url, index.REVISIT if profile else capture.media_type, str(capture.status), digest,
            str(self._size - offset), str(offset), self._name, date, str(start),
            earlier.date if earlier and profile else "", purpose,
        )  # fmt: skip
        self.unsynced.append(entry.line())
        if in_thread:
            self.commit()
        return Stored(self._name, date, bool(profile))

    def _paced(self, request: bytes, answer: Iterable[bytes]) -> Iterator[bytes]:
        yield request
        dirty = 0
        for part in answer:
            trio.from_thread.check_cancelled()
            yield part
            if (dirty := dirty + len(part)) >= _SYNC_EVERY_BYTES:
                self._sync()
                dirty = 0

    def _sync(self) -> None:
        # The kernel reports a failed write once, and a second fsync would pass without the data.
        if self._lost:
            raise self._lost
        try:
            os.fdatasync(self.file.fileno())
        except OSError as error:
            self._lost = error
            raise

    def commit(self) -> None:
        with self._lock:
            if not (lines := self.unsynced[:]):
                return
            self._sync()
            if not self._journal_size:
                disk.sync_folder(self._folder)
            # The journal is never synced: recovery makes anew whatever it lacks.
            with open(self._path(index.JOURNAL), "ab", buffering=0) as journal:
                self._journal_size = _append(journal, [b"".join(lines)], self._journal_size)
            del self.unsynced[: len(lines)]

    def finish(self) -> None:
        self.commit()
        try:
            lines = self._path(index.JOURNAL).read_bytes().splitlines(keepends=True) if self._captures else []
        except FileNotFoundError:  # an earlier try failed in its last steps, which recovery can repeat
            lines = None
        if lines is not None:
            seal(self._folder, self._stem, lines)
        self.file.close()


class WarcWriter:
    def __init__(self, folder: Path, settings: CrawlSettings, label: str) -> None:
        self._folder, self._settings, self._label = folder, settings, label
        self._main: _OpenFile | None = None
        self._sides: list[_OpenFile] = []  # those not in use
        self._retired: list[_OpenFile] = []
        self._wake = trio.Event()
        self._finishing = trio.Lock()
        self._large_threads = trio.CapacityLimiter(4)
        self._sync_threads = trio.CapacityLimiter(4)  # not trio's own, which slow name look-ups can use up

    def _open(self) -> _OpenFile:
        return _OpenFile(self._folder, self._label, self._settings)

    def _retire(self, file: _OpenFile) -> None:
        if file is self._main:
            self._main = None
        else:
            self._sides.remove(file)
        self._retired.append(file)
        self._wake.set()

    def _idle(self) -> list[_OpenFile]:
        return [*self._sides, self._main] if self._main else self._sides[:]

    async def add(self, capture: Capture, earlier: Earlier | None = None, *, purpose: str = "") -> Stored:
        """A capture with a `purpose`, such as "robots" for wherever a robots.txt redirects, is not exported."""
        profile = records.revisit_profile(capture, earlier)
        if profile or capture.size <= MAX_INLINE_BYTES:
            file = self._main = self._main or self._open()
            stored = file.add(capture, earlier, profile, purpose)
            if file.full:
                self._retire(file)
            return stored
        async with self._large_threads:
            file = self._sides.pop() if self._sides else self._open()
            try:
                return await trio.to_thread.run_sync(
                    file.add, capture, earlier, "", purpose, True, limiter=trio.CapacityLimiter(1)
                )
            finally:
                self._sides.append(file)
                if file.full or file.due:
                    self._retire(file)

    async def sync(self) -> None:
        for file in (*self._retired, self._main):
            if file and file.unsynced:
                await trio.to_thread.run_sync(file.commit, limiter=self._sync_threads)

    async def _finish_retired(self) -> None:
        async with self._finishing:
            while self._retired:
                await trio.to_thread.run_sync(self._retired[0].finish, limiter=self._sync_threads)
                del self._retired[0]

    async def run(self) -> None:
        """Finish the files that are full, old or asked for."""
        while True:
            with trio.move_on_after(min(_TICK_S, self._settings.warc_age)):
                await self._wake.wait()
            for file in self._idle():
                if file.due:
                    self._retire(file)
            self._wake = trio.Event()
            # With no room for an index the file is safe as it is, and the next round tries again.
            with contextlib.suppress(OSError):
                await self._finish_retired()

    async def close(self) -> None:
        """Finish every file, even when cancelled. What cannot be finished is left to `recover`."""
        for file in self._idle():
            self._retire(file)
        try:
            with trio.CancelScope(shield=True):
                await self._finish_retired()
        except OSError:
            for file in self._retired:
                file.file.close()
            self._retired.clear()
            raise
