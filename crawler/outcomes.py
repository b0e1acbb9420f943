"""What a spider learnt of a URL, as messages of bounded size."""

from collections.abc import Iterator

from crawler.base.capture import Capture, Failure
from crawler.base.text import printable
from crawler.pages.writer import Stored
from crawler.parse.reading import Reading
from crawler.wire import spider_pb2 as pb

PART_LINKS = 2000
_PART_BYTES = 300_000
_MAX_VALIDATOR = 256
_CUT = {"length": "cut at --max-size", "time": "cut at --timeout", "disconnect": "cut short by the server"}


def unfetched(task: pb.Task, failure: Failure) -> pb.Outcome:
    fault = pb.Fault.Name(failure.fault)
    message = pb.Failure(fault=fault, reason=failure.reason, detail=printable(failure.detail[:300]))
    return pb.Outcome(url=task.url, serial=task.serial, failure=message)


def outcome_parts(task: pb.Task, capture: Capture, stored: Stored, reading: Reading) -> Iterator[pb.Outcome]:
    """One message for most pages. A page with many links sends them ahead, in parts."""
    lists = {
        "pages": reading.pages,
        "requisites": reading.requisites,
        "sitemaps": reading.sitemaps,
        "feeds": reading.feeds,
    }

    def part(number: int, more: bool) -> pb.Outcome:
        return pb.Outcome(
            url=task.url, serial=task.serial, part=number, more=more, status=capture.status, page_type=reading.page_type
        )

    number, ahead = 0, {}
    for name, urls in lists.items():
        if len(urls) > PART_LINKS or (len(urls) > 64 and sum(map(len, urls)) > _PART_BYTES):
            ahead[name] = urls
    for name, urls in ahead.items():
        for some in _batches(urls):
            outcome = part(number, more=True)
            _add_links(outcome, name, some, reading)
            yield outcome
            number += 1
    outcome = part(number, more=False)
    for name, urls in lists.items():
        if urls and name not in ahead:
            _add_links(outcome, name, urls, reading)
    _describe(outcome, task, capture, stored, reading)
    yield outcome


def _batches(urls: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, url in enumerate(urls):
        if end - start == PART_LINKS or size > _PART_BYTES:
            yield urls[start:end]
            start, size = end, 0
        size += len(url)
    yield urls[start:]


def _add_links(outcome: pb.Outcome, name: str, urls: list[str], reading: Reading) -> None:
    getattr(outcome, name).extend(urls)
    if dates := reading.dates:
        outcome.dates.update({url: dates[url] for url in urls if url in dates})


def _describe(outcome: pb.Outcome, task: pb.Task, capture: Capture, stored: Stored, reading: Reading) -> None:
    headers, version = capture.headers, outcome.version
    outcome.file, outcome.size, outcome.media_type = stored.file, capture.size, printable(capture.media_type)
    outcome.sketch, outcome.modified = reading.sketch, reading.modified or 0
    if stored.revisit:
        outcome.revisit = True
        version.CopyFrom(task.earlier)
    else:
        version.status, version.digest = capture.status, capture.digest
        version.date = "" if capture.truncated else stored.date
        version.fingerprint = reading.fingerprint or int.from_bytes(capture.digest[:8])
        outcome.changed = (version.status, version.fingerprint) != (task.earlier.status, task.earlier.fingerprint)
    if 0 < len(etag := headers.get("etag", "")) <= _MAX_VALIDATOR and etag.isprintable():
        version.etag = etag
    if 0 < len(modified := headers.get("last-modified", "")) <= _MAX_VALIDATOR and modified.isprintable():
        version.last_modified = modified
    if reading.redirect:
        outcome.redirect, outcome.set_cookie = reading.redirect, "set-cookie" in headers
    if reading.soft_error:
        outcome.soft_error = True
    if reading.left_out:
        outcome.left_out.update(reading.left_out)
    if capture.truncated:
        outcome.notes.append(_CUT.get(capture.truncated, "cut short"))
    if reading.note:
        outcome.notes.append(reading.note)
    if reading.needs_script:
        outcome.notes.append("seems to need JavaScript")
