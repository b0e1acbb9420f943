"""The page store as readers see it: the WARC files on some shelves, and their indexes as one sorted whole.

A file is known by its name alone, so it can be read while it is finished or uploaded.
"""

import contextlib
import heapq
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from crawler.base import urls
from crawler.base.errors import UserError
from crawler.pages import index
from crawler.pages.index import Entry
from crawler.pages.reader import Damaged, Reader, Record
from crawler.pages.shelf import Folder, Shelf, ShelfError

_OURS = re.compile(r"(.*/)?([^/]*-\d{14}-[0-9a-f]{12})\.warc\.gz(\.open)?", re.DOTALL)
_PROBE_BYTES = 2**16  # holds the end of one index line and the whole of the next
_MERGE_BYTES = 2**24  # shared among the indexes being merged


@dataclass(slots=True)
class Warc:
    stem: str
    is_open: bool = True  # when it was listed
    places: list[tuple[Shelf, str]] = field(default_factory=list)  # (shelf, name without suffix) of each copy
    destinations: Sequence[Shelf] = ()  # where an upload may have taken it since

    @property
    def name(self) -> str:
        return self.stem + index.WARC

    def _find(self, suffixes: Iterable[str], offset: int, size: int) -> tuple[bytes, int] | None:
        for shelf, path in (*self.places, *((shelf, self.stem) for shelf in self.destinations)):
            for suffix in suffixes:
                if found := shelf.read(path + suffix, offset, size):
                    return found
        return None

    def _read(self, offset: int, size: int) -> tuple[bytes, int]:
        if found := self._find((index.OPEN, index.WARC) if self.is_open else (index.WARC,), offset, size):
            return found
        raise ShelfError(f"{self.name} was moved or deleted while it was being read")

    def read(self, offset: int, size: int) -> bytes:
        return self._read(offset, size)[0]

    def size(self) -> int:
        return self._read(0, 1)[1]

    def reader(self, offset: int, end: int) -> Reader:
        return Reader(self.name, self.read, offset, end)

    def _journal(self, offset: int, size: int) -> tuple[bytes, int]:
        shelf, path = self.places[0]
        return shelf.read(path + index.JOURNAL, offset, size) or (b"", 0)

    def synced_size(self) -> int:
        """How much of an open file its journal vouches for."""
        tail, _ = self._journal(max(0, self._journal(0, 1)[1] - _PROBE_BYTES), _PROBE_BYTES)
        return _last_end(tail)

    def lines(self, prefix: bytes = b"", block_bytes: int = _PROBE_BYTES) -> Iterator[bytes]:
        """The index lines that begin with `prefix`, sorted."""
        if not (found := self._find((index.INDEX,), 0, 1)):
            return iter(sorted(self._unindexed(prefix)))
        lines = itertools.dropwhile(prefix.__gt__, self._indexed(prefix, found[1], block_bytes))
        return itertools.takewhile(lambda line: line.startswith(prefix), lines)

    def _indexed(self, prefix: bytes, size: int, block_bytes: int) -> Iterator[bytes]:
        def read(offset: int, count: int) -> bytes:
            if not (found := self._find((index.INDEX,), offset, count)) or found[1] != size:
                raise ShelfError(f"the index of {self.name} changed while it was being read; try again")
            return found[0]

        low, high = 0, size if prefix else 0
        while high - low > _PROBE_BYTES:
            middle = (low + high) // 2
            probe = read(middle, _PROBE_BYTES)
            line_start = probe.find(b"\n") + 1
            if line_start and b"" < probe[line_start:] < prefix:
                low = middle + line_start
            else:
                high = middle
        rest = b""
        for offset in range(low, size, block_bytes):
            *lines, rest = (rest + read(offset, block_bytes)).split(b"\n")
            yield from (line + b"\n" for line in lines)
        if rest:
            yield rest

    def _unindexed(self, prefix: bytes) -> Iterator[bytes]:
        """From the journal as far as it goes, and then from the records."""
        journal = self._journal(0, self._journal(0, 1)[1] or 1)[0].partition(b"\0")[0]
        at = 0
        while (at := journal.find(prefix, at)) >= 0 and (end := journal.find(b"\n", at) + 1):
            if at == 0 or journal[at - 1] == ord("\n"):
                yield journal[at:end]
            at = end
        try:
            for entry in index.scan(self.reader(_last_end(journal[-_PROBE_BYTES:]), self.size())):
                if (line := entry.line()).startswith(prefix):
                    yield line
        except Damaged:
            if not self.is_open:  # an open file may end in half a record
                raise


def _last_end(journal_tail: bytes) -> int:
    for line in reversed(journal_tail.split(b"\n")[:-1]):
        with contextlib.suppress(Damaged):
            return index.parse(line).end
    return 0


def within(domain: str, url: str) -> bool:
    host = urls.host_of(url).rstrip(".")
    return host == domain or host.endswith("." + domain)


def domain_prefix(domain: str) -> bytes:
    """What the index line of each URL `within` the domain begins with, as do some others."""
    return index.host_key(domain).encode()


def is_passing(status: int) -> bool:
    """Whether a response says nothing about its page."""
    return status >= 500 or status in (304, 408, 429)


@dataclass(frozen=True, slots=True)
class Version:
    """A capture, with the response that holds its content: itself, a revisit's original, or None if that is missing."""

    entry: Entry
    content: Entry | None

    @property
    def status(self) -> int:
        return int((self.content or self.entry).status)


def current(history: list[Version], at: str = "") -> Version | None:
    """What a URL was at the WARC date `at`, or is now. A passing error hides nothing."""
    known = [version for version in history if not at or version.entry.date <= at]
    telling = [version for version in known if not (version.content and is_passing(version.status))]
    return (telling or known)[-1] if known else None


def _histories(lines: Iterable[bytes]) -> Iterator[list[Version]]:
    for _, sharing_key in itertools.groupby(lines, lambda line: line.partition(b" ")[0]):
        ordered = sorted(map(index.parse, sharing_key), key=lambda entry: (entry.url, entry.date))
        for _, sharing_url in itertools.groupby(ordered, lambda entry: entry.url):
            entries = list(sharing_url)
            responses = {entry.date: entry for entry in entries if not entry.refers_to}
            yield [Version(entry, responses.get(entry.refers_to) if entry.refers_to else entry) for entry in entries]


class Store:
    """One listing of the shelves."""

    def __init__(self, shelves: Sequence[Shelf]) -> None:
        remote = [shelf for shelf in shelves if not isinstance(shelf, Folder)]
        self.remote = bool(remote)
        self.warcs: dict[str, Warc] = {}
        self.foreign: list[str] = []  # WARC files that another program made or renamed
        # Folders first, so that a file which is uploaded meanwhile is seen in one place or the other.
        for shelf in sorted(shelves, key=remote.__contains__):
            for name in shelf.names():
                if found := _OURS.fullmatch(name):
                    warc = self.warcs.setdefault(found[2], Warc(found[2], True, [], [] if shelf in remote else remote))
                    # A finished copy is read before an open one, which a backup may hold.
                    warc.places.insert(0 if warc.is_open else len(warc.places), (shelf, (found[1] or "") + found[2]))
                    warc.is_open &= bool(found[3])
                elif name.endswith(index.WARC):
                    self.foreign.append(name)

    def lines(self, prefix: bytes = b"") -> Iterator[bytes]:
        block_bytes = max(2**12, min(2**18, _MERGE_BYTES // (len(self.warcs) or 1)))
        return heapq.merge(*(warc.lines(prefix, block_bytes) for warc in self.warcs.values()))

    def histories(self, domain: str = "") -> Iterator[list[Version]]:
        """Each URL's captures, oldest first."""
        if not domain:
            return _histories(self.lines())
        return (each for each in _histories(self.lines(domain_prefix(domain))) if within(domain, each[0].entry.url))

    def alike(self, url: str) -> dict[str, list[Version]]:
        """The history of `url`, and of those that differ from it only in scheme, www, case or the like."""

        def search(warc: Warc) -> list[bytes]:
            return list(warc.lines(f"{index.key(url)} ".encode()))

        if self.remote:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(16) as threads:
                found = list(threads.map(search, self.warcs.values()))
        else:
            found = list(map(search, self.warcs.values()))
        return {history[0].entry.url: history for history in _histories(itertools.chain(*found))}

    def record(self, entry: Entry) -> Record:
        if not (warc := self.warcs.get(entry.stem)):
            raise UserError(f"an index names {entry.filename}, which is not there; was it renamed?")
        record = warc.reader(int(entry.offset), entry.end).record()
        if record.url != entry.url:
            raise Damaged(f"{warc.name}: the record at byte {entry.offset} is not the one that the index names")
        return record
