"""Turning an open WARC file into a finished one, by its writer or after its writer's death.

The steps are: cut and sync the file, write its index, drop its journal, rename it. Any of them may be repeated.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from crawler.base import disk
from crawler.pages import index
from crawler.pages.reader import Damaged, Reader


def seal(folder: Path, stem: str, lines: Iterable[bytes]) -> None:
    """Finish a synced file that the caller has locked. One without a capture is dropped."""
    if ordered := sorted(lines):
        with disk.replacing(folder / (stem + index.INDEX)) as file:
            file.writelines(ordered)
    for suffix in (index.JOURNAL, index.FINISH):
        (folder / (stem + suffix)).unlink(missing_ok=True)
    if ordered:
        (folder / (stem + index.OPEN)).rename(folder / (stem + index.WARC))
    else:
        (folder / (stem + index.OPEN)).unlink()
    disk.sync_folder(folder)


def _mend(folder: Path, stem: str, file: IO[bytes]) -> None:
    descriptor, name = file.fileno(), stem + index.WARC
    size = os.fstat(descriptor).st_size
    lines: list[bytes] = []
    end = 0
    with contextlib.suppress(FileNotFoundError), open(folder / (stem + index.JOURNAL), "rb") as journal:
        lines, end = index.sound_lines(journal, size)
    with contextlib.suppress(Damaged):
        for entry in index.scan(Reader(name, lambda at, count: os.pread(descriptor, count, at), end, size)):
            lines.append(entry.line())
            end = entry.end
    file.truncate(end)
    os.fsync(descriptor)
    seal(folder, stem, lines)


def recover(folder: Path) -> int:
    """Finish each open file in `folder` that no live writer holds, and count them."""
    count = 0
    for path in folder.glob("*" + index.OPEN):
        with disk.claimed(path) as file:
            if file:
                _mend(folder, path.name.removesuffix(index.OPEN), file)
                count += 1
    return count
