"""The pages that are new, changed or gone since a cursor: an offset in each WARC file.

Of an open file only the synced part is read, which recovery never cuts.
"""

import contextlib
import heapq
import time
from collections.abc import Callable, Iterator, Sequence

from crawler.pages import index, render
from crawler.pages.cursor import Cursor
from crawler.pages.reader import Damaged, Record
from crawler.pages.render import Page
from crawler.pages.shelf import Shelf, ShelfError
from crawler.pages.store import Store, Warc, within

POLL_S, REMOTE_POLL_S = 0.25, 2.0
_DONE = -1


class _Round:
    """One pass over what the files hold beyond `offsets`. `reached` is where it leaves each."""

    def __init__(self, store: Store, offsets: dict[str, int], domain: str, warn: Callable[[str], None]) -> None:
        self._store, self._offsets, self._domain, self._warn = store, dict(offsets), domain, warn
        self.reached: dict[str, int] = {}

    def pages(self) -> Iterator[Page]:
        """By time, so that the versions of a URL come in order. A file is not touched before its turn."""
        heap: list[tuple[str, str, Page | None, Iterator[Page]]] = []
        for stem, warc in self._store.warcs.items():
            if self._offsets.get(stem) != _DONE:
                # All ends are taken first: a version written later must not overtake one in a file already passed.
                heap.append((stem.split("-")[-2], stem, None, self._of(warc, warc.is_open and warc.synced_size())))
        heapq.heapify(heap)
        while heap:
            _, stem, page, rest = heapq.heappop(heap)
            if page:
                yield page
            if page := next(rest, None):
                heapq.heappush(heap, ("".join(filter(str.isdigit, page.date)), stem, page, rest))

    def _of(self, warc: Warc, synced: int) -> Iterator[Page]:
        offset, end = self._offsets.get(warc.stem, 0), synced if warc.is_open else warc.size()
        while offset < end:
            reader = warc.reader(offset, end)
            try:
                for record in reader:
                    page = self._news(record) if record.is_capture else None
                    record.read(0)
                    if record.kind != "request":
                        offset = reader.offset
                    if page:
                        page.position = warc.stem, offset
                        yield page
                break
            except Damaged as error:
                self._warn(f"skipped: {error}")
                starts = (int(index.parse(line).start) for line in warc.lines())
                offset = min((start for start in starts if start > offset), default=end)
        self.reached[warc.stem] = offset if warc.is_open else _DONE

    def _news(self, record: Record) -> Page | None:
        """The record as a page, unless its fields already show that it is no news."""
        if render.is_robots(record.url, record.purpose) or (self._domain and not within(self._domain, record.url)):
            return None
        page = Page.of(record)
        if record.kind == "revisit":
            return self._returned(page) if page.status == 304 and not render.exists(page.earlier_status) else None
        just_gone = render.is_gone(page.status) and page.earlier_status and not render.is_gone(page.earlier_status)
        return page if render.exists(page.status) or just_gone else None

    def _returned(self, revisit: Page) -> Page | None:
        """A page that is back after an error, as it was before."""
        for version in self._store.alike(revisit.url).get(revisit.url, ()):
            if version.entry.date == revisit.date and version.content and render.exists(version.status):
                page = Page.of(self._store.record(version.content))
                page.date, page.earlier_status = revisit.date, revisit.earlier_status
                return page
        return None


def changes(shelves: Sequence[Shelf], cursor: Cursor, domain: str, for_ever: bool, warn: Callable[[str], None]) -> None:
    trouble = ""
    while True:
        pause_s = REMOTE_POLL_S
        try:
            store = Store(shelves)
            this = _Round(store, cursor.offsets, domain, warn)
            with contextlib.closing(render.render(render.change_line, this.pages())) as batches:
                for batch in batches:
                    cursor.write(batch.lines)
                    cursor.offsets |= batch.positions
                    cursor.tick()
            cursor.offsets |= this.reached
            trouble, pause_s = "", REMOTE_POLL_S if store.remote else POLL_S
        except ShelfError as error:
            if not for_ever:
                raise
            if not trouble:
                warn(trouble := f"{error}; trying again")
        cursor.tick(last=not for_ever)
        if not for_ever:
            return
        time.sleep(pause_s)
