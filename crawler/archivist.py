"""What becomes of a response: it is archived first and interpreted afterwards, and only then handed in.

Small responses wait a moment, and go through each step together: the processor's caches then hold one step's code,
which saves a fifth of the CPU, and the spider's next request is not held up.
"""

from collections.abc import Callable
from pathlib import Path

import trio

from crawler.base.capture import Capture
from crawler.base.kinds import Kind
from crawler.base.settings import CrawlSettings
from crawler.outcomes import outcome_parts
from crawler.pages.tombstones import Tombstones
from crawler.pages.writer import Earlier, Stored, WarcWriter
from crawler.parse.encodings import GZIP_MAGIC, decoded
from crawler.parse.reading import MAX_LINKS, Reading, interpret
from crawler.wire import spider_pb2 as pb

_SMALL_BYTES = 1 << 19  # a larger body is interpreted in a thread, one at a time
_BATCH, _BATCH_BYTES = 128, 4 << 20
_KINDS = tuple(Kind)
HandIn = Callable[[pb.Outcome], None]


class Archivist:
    def __init__(self, folder: Path, settings: CrawlSettings, label: str) -> None:
        self._folder, self._token = folder, settings.robots_token
        self.writer = WarcWriter(folder, settings, label)
        self.tombstones = Tombstones(folder)
        self._thread = trio.CapacityLimiter(1)
        self._waiting: list[tuple[pb.Task, Capture, bytes, Earlier | None, HandIn]] = []
        self._waiting_bytes = 0

    async def keep(self, task: pb.Task, capture: Capture, hand_in: HandIn) -> None:
        """The outcome is handed in by the next `flush` at the latest."""
        try:
            earlier = await self._earlier(task, capture) if task.HasField("earlier") else None
            if (content := _small_content(capture)) is None:
                stored = await self.writer.add(capture, earlier)
                reading = await trio.to_thread.run_sync(self._read, task, capture, None, limiter=self._thread)
                return _hand_in(task, capture, stored, reading, hand_in)
        finally:
            capture.close()
        self._waiting.append((task, capture, content, earlier, hand_in))
        self._waiting_bytes += capture.size + len(content) * (content is not capture.body)
        if len(self._waiting) >= _BATCH or self._waiting_bytes >= _BATCH_BYTES:
            await self.flush()
        return None

    async def flush(self) -> None:
        """Passes no checkpoint, so it cannot be cancelled halfway."""
        batch, self._waiting, self._waiting_bytes = self._waiting, [], 0
        stored = [await self.writer.add(capture, earlier) for _, capture, _, earlier, _ in batch]
        readings = [self._read(task, capture, content) for task, capture, content, _, _ in batch]
        for (task, capture, _, _, hand_in), where, reading in zip(batch, stored, readings, strict=True):
            _hand_in(task, capture, where, reading, hand_in)

    def _read(self, task: pb.Task, capture: Capture, content: bytes | None) -> Reading:
        headers = capture.headers
        if content is not None and "content-encoding" in headers:
            headers = headers | {"content-encoding": ""}
        return interpret(
            capture.url,
            capture.status,
            headers,
            capture.body if content is None else content,
            kind=_KINDS[task.kind],
            token=self._token,
            max_links=min(task.max_links or MAX_LINKS, MAX_LINKS),
            study=task.study,
        )

    async def _earlier(self, task: pb.Task, capture: Capture) -> Earlier:
        """If the bytes differ and the earlier version's words were never hashed, that is done now."""
        last = task.earlier
        differs = capture.status == last.status and capture.digest != last.digest
        if differs and last.fingerprint == int.from_bytes(last.digest[:8]) and "html" in (capture.media_type or "html"):
            from crawler.pages.recall import fingerprint_of

            where = (self._folder, task.earlier_file, task.url, last.date)
            found = await trio.to_thread.run_sync(fingerprint_of, *where, limiter=self._thread)
            last.fingerprint = found or last.fingerprint
        return Earlier(last.date, last.digest, last.status, last.fingerprint)


def _small_content(capture: Capture) -> bytes | None:
    """The body, unpacked, if that is small enough to be read without holding up the other spiders."""
    if not isinstance(body := capture.body, bytes):
        return None
    if "content-encoding" in capture.headers:
        body = decoded(capture.headers, body, _SMALL_BYTES + 1)
    return body if len(body) <= _SMALL_BYTES and not body.startswith(GZIP_MAGIC) else None


def _hand_in(task: pb.Task, capture: Capture, stored: Stored, reading: Reading, hand_in: HandIn) -> None:
    for part in outcome_parts(task, capture, stored, reading):
        hand_in(part)
