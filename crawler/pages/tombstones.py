"""When each domain's captures were last removed from a folder, so that no later revisit refers to one of them."""

import contextlib
import os
import time
from pathlib import Path

from crawler.base import disk
from crawler.pages.records import warc_date

_FILE = ".removed"


def leave(folder: Path, domain: str) -> None:
    with disk.replacing(path := folder / _FILE) as file:
        os.fchmod(file.fileno(), 0o644)  # root may remove from a service's folder
        file.write((path.read_bytes() if path.exists() else b"") + f"{warc_date(time.time())} {domain}\n".encode())


class Tombstones:
    def __init__(self, folder: Path) -> None:
        self._path, self._size = folder / _FILE, 0
        self._dates: dict[str, str] = {}

    def date(self, host: str) -> str:
        """The WARC date up to which captures of `host` may be gone, or ""."""
        with contextlib.suppress(FileNotFoundError):
            if (size := self._path.stat().st_size) != self._size:
                lines = (line.partition(" ") for line in self._path.read_text("utf-8").splitlines())
                self._size, self._dates = size, {domain: date for date, _, domain in lines}
        labels = host.split(".")
        return max(self._dates.get(".".join(labels[n:]), "") for n in range(len(labels)))
