"""Taking a domain's captures out of the store.

Each is overwritten with a blank record of the same length, in a copy that then replaces the file. No offset moves, so
readers and cursors stay right. The index is cut last: after a crash it still names what a second run must remove.
"""

import contextlib
import struct
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from crawler.base import disk
from crawler.pages import index, records, tombstones
from crawler.pages.index import Entry
from crawler.pages.reader import Damaged
from crawler.pages.recovery import recover
from crawler.pages.shelf import Folder, Shelf
from crawler.pages.store import Store, Warc, domain_prefix, within

WAIT_FOR_WRITERS_S = 15.0
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_STORED_BYTES = 65535  # the most in one uncompressed deflate block, which costs 5 more


@dataclass(slots=True)
class Removal:
    captures: int = 0
    files: int = 0
    left: list[str] = field(default_factory=list)  # open files that still hold some


def blank(length: int) -> Iterator[bytes]:
    """A gzip member of exactly `length` bytes, holding a metadata record of spaces."""
    framed = length - len(_GZIP_HEADER) - 8
    blocks = -(-framed // (_STORED_BYTES + 5))
    total = framed - 5 * blocks
    start = (
        f"WARC/1.1\r\nWARC-Type: metadata\r\nWARC-Record-ID: {records.record_id()}\r\n"
        f"WARC-Date: {records.warc_date(time.time())}\r\nContent-Type: text/plain\r\nContent-Length: "
    )
    size = total - len(start) - len("0123456789ab\r\n\r\n") - len(records.RECORD_END)
    head, crc = f"{start}{size:012}\r\n\r\nremoved".encode(), 0
    yield _GZIP_HEADER
    for number in range(blocks):
        count, last = total * (number + 1) // blocks - total * number // blocks, number == blocks - 1
        ending = records.RECORD_END if last else b""
        data, head = head.ljust(count - len(ending)) + ending, b""
        crc = zlib.crc32(data, crc)
        yield struct.pack("<BHH", last, count, count ^ 0xFFFF) + data
    yield struct.pack("<II", crc, total & 0xFFFFFFFF)


def _copy_without(warc: Warc, doomed: list[Entry], out: IO[bytes]) -> None:
    spans = iter(sorted((int(entry.start), entry.end) for entry in doomed))
    start, end = next(spans)
    size, step = warc.size(), 8 * records.CHUNK_BYTES
    if max(entry.end for entry in doomed) > size:
        raise Damaged(f"{warc.name} is shorter than its index says")
    at = 0
    while at < size:
        base, chunk = at, memoryview(warc.read(at, step))
        while at < base + len(chunk):
            if at == start:
                out.writelines(blank(end - start))
                at, (start, end) = end, next(spans, (size, size))
            else:
                at += out.write(chunk[at - base : start - base])


def _doomed(warc: Warc, domain: str) -> list[Entry]:
    return [entry for entry in map(index.parse, warc.lines(domain_prefix(domain))) if within(domain, entry.url)]


def _purge(shelf: Shelf, path: str, stem: str, domain: str) -> int:
    warc = Warc(stem, False, [(shelf, path)])
    if not (doomed := _doomed(warc, domain)):
        return 0
    if not (kept := [line for line in warc.lines() if not within(domain, index.parse(line).url)]):
        shelf.delete(path + index.INDEX)
        shelf.delete(path + index.WARC)
        return len(doomed)
    if isinstance(shelf, Folder):
        with disk.replacing(shelf.path / (path + index.WARC)) as file:
            _copy_without(warc, doomed, file)
    else:
        with tempfile.NamedTemporaryFile(prefix="orbweave-") as file:
            _copy_without(warc, doomed, file)
            file.flush()
            shelf.put_file(path + index.WARC, Path(file.name))
    shelf.put(path + index.INDEX, b"".join(kept))
    return len(doomed)


def _finish_open_files(store: Store) -> None:
    """Finish those of dead writers, and ask live writers to finish theirs."""
    paths = {
        shelf.path / path
        for warc in store.warcs.values()
        for shelf, path in warc.places
        if isinstance(shelf, Folder) and (shelf.path / (path + index.OPEN)).exists()
    }
    deadline = time.monotonic() + WAIT_FOR_WRITERS_S
    try:
        for path in paths:
            Path(f"{path}{index.FINISH}").touch()
        while (waiting := [p for p in paths if Path(f"{p}{index.OPEN}").exists()]) and time.monotonic() < deadline:
            if not sum(map(recover, {path.parent for path in waiting})):
                time.sleep(0.05)
    finally:
        for path in paths:
            Path(f"{path}{index.FINISH}").unlink(missing_ok=True)


def remove(shelves: Sequence[Shelf], domain: str) -> Removal:
    """Remove every capture of `domain` and its subdomains, from every copy of a file."""
    done = Removal()
    folders = [shelf for shelf in shelves if isinstance(shelf, Folder)]
    _finish_open_files(local := Store(folders))
    places = (place for warc in local.warcs.values() for place in warc.places)
    homes = {Path(shelf.location, path).parent for shelf, path in places}
    # A pool's own folder is one that holds WARC files, or else the `pages` of a crawl or of a spool.
    for folder in homes | set(filter(Path.is_dir, (shelf.path / "pages" for shelf in folders))):
        tombstones.leave(folder, domain)
    # Folders first, and the rest listed afterwards: files move from the one to the other.
    for shelf in sorted(shelves, key=lambda shelf: shelf not in folders):
        for warc in Store([shelf]).warcs.values():
            for path in dict.fromkeys(path for _, path in warc.places):
                with contextlib.ExitStack() as stack:
                    if isinstance(shelf, Folder):
                        present = bool(stack.enter_context(disk.claimed(shelf.path / (path + index.WARC), wait=True)))
                    else:
                        present = not warc.is_open
                    if present and (count := _purge(shelf, path, warc.stem, domain)):
                        done.captures += count
                        done.files += 1
                    elif not present and warc.is_open and _doomed(Warc(warc.stem, True, [(shelf, path)]), domain):
                        done.left.append(f"{shelf.location}/{path}{index.OPEN}")
    return done
