"""A stored response as a line of JSON. Many of them are spread over processes, in order and in bounded memory."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from crawler.base import urls
from crawler.base.capture import media_type
from crawler.base.errors import UserError
from crawler.base.kinds import PageType
from crawler.pages.reader import Record
from crawler.pages.records import EARLIER_FINGERPRINT, EARLIER_STATUS, labelled
from crawler.parse.reading import Reading, extract_text, interpret

T = TypeVar("T")
R = TypeVar("R")
MAX_BODY_BYTES = 2**25
_BATCH_PAGES, _BATCH_BYTES = 32, 2**20
_BATCHES_ALONE = 16  # a small export is over before a worker has started
_MAX_WORKERS = 8
_NOT_PAGES = (PageType.SITEMAP, PageType.ASSET)


@dataclass(slots=True)
class Page:
    url: str
    date: str
    status: int
    headers: dict[str, str]
    body: bytes
    digest: str
    truncated: bool
    earlier_status: int  # 0 on a first visit
    earlier_fingerprint: int
    position: tuple[str, int] = ("", 0)  # for a follower: the file's stem and the offset after the record

    @classmethod
    def of(cls, record: Record) -> "Page":
        fields, body = record.fields, record.read(MAX_BODY_BYTES + 1)
        return cls(
            record.url, record.date, record.status, record.headers, body[:MAX_BODY_BYTES],
            fields.get("warc-payload-digest", ""), "warc-truncated" in fields or len(body) > MAX_BODY_BYTES,
            int(fields.get(EARLIER_STATUS.lower(), "0")), int(fields.get(EARLIER_FINGERPRINT.lower(), "0"), 16),
        )  # fmt: skip


def is_robots(url: str, purpose: str) -> bool:
    return bool(purpose) or url == urls.origin_of(url) + "/robots.txt"


def exists(status: int) -> bool:
    return 200 <= status < 300


def is_gone(status: int) -> bool:
    return status in (301, 308, 404, 410)


def _read(page: Page) -> Reading:
    return interpret(page.url, page.status, page.headers, page.body)


def _line(page: Page, reading: Reading, **more: str) -> bytes:
    title, text = extract_text(page.url, page.headers, page.body)
    fields = {
        "url": page.url, "time": page.date, "status": page.status, **more, "type": reading.page_type.name.lower(),
        "media_type": media_type(page.headers), "digest": page.digest, "truncated": page.truncated, "title": title,
        "text": text, "links": list(reading.pages),
    }  # fmt: skip
    if reading.redirect:
        fields["location"] = reading.redirect
    return msgspec.json.encode(fields) + b"\n"


def any_line(page: Page) -> bytes:
    return b"" if (reading := _read(page)).page_type == PageType.SITEMAP else _line(page, reading)


def page_line(page: Page) -> bytes:
    return b"" if (reading := _read(page)).page_type in _NOT_PAGES else _line(page, reading)


def change_line(page: Page) -> bytes:
    """For a page that exists, or has just gone. Empty if it is as it was."""
    if (reading := _read(page)).page_type in _NOT_PAGES:
        return b""
    if not exists(page.status):
        return _line(page, reading, change="gone")
    if not exists(page.earlier_status):
        return _line(page, reading, change="new")
    if reading.fingerprint:
        same = reading.fingerprint == page.earlier_fingerprint
    else:  # the fingerprint is then the digest's first 8 bytes, of which 12 Base32 letters hold 60 bits
        same = page.digest[:17] == labelled(page.earlier_fingerprint.to_bytes(8, "big") + bytes(12))[:17]
    return b"" if same else _line(page, reading, change="changed")


def title_line(page: Page) -> bytes:
    """For the page list of a WACZ file."""
    title, _ = extract_text(page.url, page.headers, page.body)
    return msgspec.json.encode({"url": page.url, "ts": page.date, "title": title or page.url}) + b"\n"


def in_order(executor: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `executor.map`, which would take in all the items at once."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(frozen=True, slots=True)
class Rendered:
    lines: list[bytes]
    positions: dict[str, int]


def _render(job: tuple[Callable[[Page], bytes], list[Page]]) -> Rendered:
    line_of, pages = job
    return Rendered([line for page in pages if (line := line_of(page))], dict(page.position for page in pages))


def _batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        if (size := size + len(page.body)) >= _BATCH_BYTES or len(batch) == _BATCH_PAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _start_worker() -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()


def render(line_of: Callable[[Page], bytes], pages: Iterable[Page]) -> Generator[Rendered, None, None]:
    jobs = ((line_of, batch) for batch in _batches(pages))
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    yield from map(_render, itertools.islice(jobs, _BATCHES_ALONE if workers > 1 else None))
    if job := next(jobs, None):
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
            try:
                yield from in_order(pool, _render, itertools.chain([job], jobs), 3 * workers)
            except BrokenExecutor:
                raise UserError("a process that parses pages was killed, perhaps for want of memory") from None
