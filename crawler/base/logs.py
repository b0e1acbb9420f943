"""Logs are JSON lines of ASCII, so that nothing from the web can split a line or steer a terminal."""

import contextlib
import itertools
import json
import sys
import time
from pathlib import Path
from typing import IO

_stream: IO[str] | None = None


def redirect(stream: IO[str]) -> None:
    """Log there, in a process whose standard error is for people."""
    global _stream
    _stream = stream


def timestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) + f".{int(at % 1 * 1000):03}Z"


def log(event: str, **fields: object) -> str:
    """Write a line to standard error, and return it."""
    line = json.dumps({"event": event, "time": timestamp(time.time()), **fields}, separators=(",", ":")) + "\n"
    with contextlib.suppress(OSError):  # a full disk is reported by whoever loses data to it
        print(line, end="", file=_stream or sys.stderr, flush=True)
    return line


class Trouble:
    """Logs when something starts and stops going wrong, not each time that it does."""

    def __init__(self, event: str, **fields: object) -> None:
        self._event, self._fields, self._last = event, fields, ""

    def note(self, error: object) -> None:
        if str(error) != self._last:
            self._last = str(error)
            log(self._event, **self._fields, error=self._last)

    def clear(self) -> None:
        if self._last:
            self._last = ""
            log(self._event, **self._fields, recovered=True)


class LogFile:
    """NAME.log, which is renamed NAME.1.log and so on as it fills; with `keep` 0 it only grows."""

    def __init__(self, path: Path, max_bytes: int, keep: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._max_bytes, self._keep = path, max_bytes, keep

    def write(self, lines: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(lines)
            if not self._keep or file.tell() < self._max_bytes:
                return
        names = [self._path, *(self._path.with_suffix(f".{n + 1}.log") for n in range(self._keep))]
        for newer, older in reversed(list(itertools.pairwise(names))):
            with contextlib.suppress(FileNotFoundError):
                newer.replace(older)
