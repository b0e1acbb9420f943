"""A follower's place, saved only after the lines before it were delivered: a kill repeats some and misses none."""

import contextlib
import fcntl
import mmap
import os
import select
import stat
import struct
import termios
import time
from collections import deque
from pathlib import Path
from typing import IO

import msgspec

from crawler.base import disk
from crawler.base.errors import UserError

SAVE_EVERY_S = 1.0
PIPE_GRACE_S = 5.0  # what a pipe's reader has taken, it may still hold unprocessed


def _drop_torn_line(out: IO[bytes]) -> None:
    """A follower that was killed may have left half a line in the file that we append to."""
    with (
        contextlib.suppress(OSError, ValueError),  # unreadable or empty
        open(f"/dev/fd/{out.fileno()}", "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        start = data.rfind(b"\n") + 1
        if start < len(data) and b'{"url":'.startswith(data[start : start + 7]):
            out.truncate(start)


class _Saved(msgspec.Struct):
    offsets: dict[str, int]


class Cursor:
    """`offsets` is how far we have written; the file says how far the output's reader surely has."""

    def __init__(self, path: Path | None, out: IO[bytes]) -> None:
        self._path, self._out = path, out
        self._mode = os.fstat(out.fileno()).st_mode
        self._piped = stat.S_ISFIFO(self._mode) or stat.S_ISSOCK(self._mode)
        self.offsets: dict[str, int] = {}
        if path:
            try:
                self.offsets = msgspec.json.decode(path.read_bytes().strip() or b'{"offsets":{}}', type=_Saved).offsets
            except FileNotFoundError:
                self._save({})  # a place that cannot be written shows now
            except ValueError:
                raise UserError(f"{path} is not a cursor file; name a new file to start from the beginning") from None
            if stat.S_ISREG(self._mode):
                _drop_torn_line(out)
        self._marked, self._marked_at = dict(self.offsets), 0.0
        self._written = 0
        self._in_pipe: deque[tuple[int, dict[str, int]]] = deque()  # (bytes written by then, offsets)
        self._taken: deque[tuple[float, dict[str, int]]] = deque()  # (when seen to be read, offsets)

    def _save(self, offsets: dict[str, int]) -> None:
        if self._path:
            disk.make_folder(self._path.absolute().parent)
            with disk.replacing(self._path) as file:
                file.write(msgspec.json.encode(_Saved(offsets)))

    def write(self, lines: list[bytes]) -> None:
        self._written += self._out.write(b"".join(lines))
        self._out.flush()

    def _unread_bytes(self) -> int:
        poll = select.poll()
        poll.register(self._out, select.POLLERR)
        if poll.poll(0):
            raise BrokenPipeError
        request = termios.FIONREAD if stat.S_ISFIFO(self._mode) else termios.TIOCOUTQ
        return int(struct.unpack("i", fcntl.ioctl(self._out, request, bytes(4)))[0])

    def interrupted(self) -> None:
        """What is in a file is delivered. A pipe's reader may have been stopped along with us."""
        if not self._piped:
            self.tick(last=True)

    def tick(self, last: bool = False) -> None:
        """Save what has been delivered. The `last` call waits until a pipe is empty."""
        now = time.monotonic()
        if (last or now - self._marked_at >= SAVE_EVERY_S) and self.offsets != self._marked:
            self._marked, self._marked_at = dict(self.offsets), now
            if self._piped:
                self._in_pipe.append((self._written, self._marked))
            else:
                if stat.S_ISREG(self._mode):
                    os.fsync(self._out.fileno())
                self._save(self._marked)
        if not self._piped:
            return
        unread = self._unread_bytes()
        while last and unread and self._path:
            time.sleep(0.02)
            unread = self._unread_bytes()
        while self._in_pipe and self._in_pipe[0][0] <= self._written - unread:
            self._taken.append((now, self._in_pipe.popleft()[1]))
        safe = None
        while self._taken and (last or now - self._taken[0][0] >= PIPE_GRACE_S):
            safe = self._taken.popleft()[1]
        if safe is not None:
            self._save(safe)
