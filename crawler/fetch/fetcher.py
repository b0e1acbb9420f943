"""One URL in, one Capture or Failure out. Once a whole head has arrived, the result is a Capture.

A connection belongs to one fetch at a time, and is kept only if its last response was read to the end.
"""

import contextlib
import math
import time
from collections.abc import AsyncIterator, Collection, Mapping
from pathlib import Path

import httpx
import trio

from crawler.base.capture import Capture, Failure, Fault
from crawler.base.settings import CrawlSettings, Credentials
from crawler.base.text import printable
from crawler.base.urls import origin_of
from crawler.fetch.dialer import Connection, Dialer
from crawler.fetch.failures import BAD_FRAMING, NO_DESCRIPTORS, TIMED_OUT, FetchError
from crawler.fetch.http1 import request_head
from crawler.fetch.identity import Identity
from crawler.fetch.idle import Idle
from crawler.fetch.line import Line
from crawler.fetch.rate import Rate
from crawler.fetch.spool import Body, Spool

# httpx.URL refuses hosts that browsers accept. A transport is tied to its connection, so it needs only the scheme.
_HTTP, _HTTPS = httpx.URL("http://origin.invalid/"), httpx.URL("https://origin.invalid/")
_NO_BODY = httpx.ByteStream(b"")
_TRUNCATIONS = {TIMED_OUT: "time", BAD_FRAMING: "unspecified"}


class Fetcher:
    def __init__(
        self,
        settings: CrawlSettings,
        origins: Mapping[str, Credentials],
        spool: Path,
        opened: Collection[tuple[str, int]] = (),
    ) -> None:
        """`opened` holds the (host, port) pairs that the guard lets through. Raises UserError for a bad setting."""
        self._settings = settings
        self._types = {kind.lower().removesuffix("/*") for kind in settings.types}
        self._rate, self._idle = Rate(), Idle()
        self._dialer = Dialer(settings, opened, self._rate)
        self._identity = Identity(settings.agent, origins)
        self._spool = Spool(spool, self._idle.shed)

    async def run(self) -> None:
        """Close connections that stay idle, and all of them when cancelled."""
        await self._idle.run()

    def set_rate(self, bytes_per_s: float | None) -> None:
        self._rate.bytes_per_s = bytes_per_s

    async def resolve(self, origin: str) -> str | Failure:
        """The address that a fetch would try first. No connection is made."""
        while True:
            try:
                return (await self._dialer.addresses(origin))[0]
            except FetchError as error:
                if not self._made_room(error):
                    return error.failure

    async def fetch(
        self,
        url: str,
        *,
        address: str = "",
        etag: str = "",
        modified: str = "",
        any_type: bool = False,
        max_size: int | None = None,
    ) -> Capture | Failure:
        """Fetch a canonical URL. Raises only Cancelled, and OSError when the spool cannot be written."""
        origin = origin_of(url)
        target = url[len(origin) :]
        sent, archived = self._identity.fields(origin, target, etag, modified)
        place, extensions = _HTTPS if url[4] == "s" else _HTTP, {"target": target.encode()}
        request = httpx.Request("GET", place, headers=sent, stream=_NO_BODY, extensions=extensions)
        began = time.time()
        try:
            connection, response, response_s = await self._ask(origin, address, request)
        except FetchError as error:
            return error.failure
        assert isinstance(response.stream, httpx.AsyncByteStream)
        line, pieces, body = connection.line, aiter(response.stream), Body(self._spool)
        result: Capture | Failure
        try:
            head = self._identity.received(origin, target, response.extensions["head"])
            heads = request_head(target.encode(), archived), head.archived.encode("latin-1")
            result = Capture(url, began, connection.address, *heads, head.status, head.fields, b"", 0, b"", response_s)
            if self._types and not any_type and self._is_unwanted(result):
                result = Failure(Fault.UNWANTED, "unwanted type", printable(result.media_type))
                await _abandon(line, pieces)
            else:
                most = self._settings.max_size if max_size is None else max_size
                result.truncated = await _read(line, pieces, body, most)
                result.body, result.size, result.digest = body.finish(), body.size, body.sha1.digest()
        except BaseException as error:
            line.close()
            body.discard()
            if isinstance(error, FetchError):  # no descriptor for the spool: better tried again than archived in part
                return error.failure
            raise
        if not line.closed:
            self._idle.keep(connection)
        return result

    async def _ask(self, origin: str, address: str, request: httpx.Request) -> tuple[Connection, httpx.Response, float]:
        if kept := self._idle.take(origin):
            try:
                if kept.http2 or kept.line.is_quiet():  # an HTTP/2 server may speak at any time
                    response, response_s = await self._send(kept, request)
                    if response.status_code != 408:  # the server's farewell to an idle connection crossed our request
                        return kept, response, response_s
            except FetchError as error:
                if error.failure.reason == TIMED_OUT:
                    raise
            kept.line.close()
        while True:
            try:
                connection = await self._dialer.dial(origin, address)
            except FetchError as error:
                if not self._made_room(error):
                    raise
            else:
                return connection, *await self._send(connection, request)

    async def _send(self, connection: Connection, request: httpx.Request) -> tuple[httpx.Response, float]:
        line, timeout_s = connection.line, self._settings.timeout
        line.deadline = trio.current_time() + timeout_s
        try:
            response = await connection.transport.handle_async_request(request)
        except BaseException:
            line.close()
            raise
        # Counted from the deadline, which leaves out the time spent queued for the rate.
        return response, max(0.0, trio.current_time() - (line.deadline - timeout_s))

    def _made_room(self, error: FetchError) -> bool:
        return error.failure.reason == NO_DESCRIPTORS and self._idle.shed()

    def _is_unwanted(self, capture: Capture) -> bool:
        kind = capture.media_type
        return capture.status < 300 and bool(kind) and self._types.isdisjoint((kind, kind.partition("/")[0]))


async def _read(line: Line, pieces: AsyncIterator[bytes], body: Body, max_size: int) -> str:
    """Fill `body`, and say why it was cut short, if it was."""
    try:
        async for piece in pieces:
            if len(piece) > (room := max_size - body.size):
                body.add(piece[:room])
                await _abandon(line, pieces)
                return "length"
            body.add(piece)
    except (FetchError, OSError) as error:
        if isinstance(error, OSError) or error.failure.reason == NO_DESCRIPTORS:  # from the spool
            await _abandon(line, pieces)
            raise
        line.close()
        return _TRUNCATIONS.get(error.failure.reason, "disconnect")
    return ""


async def _abandon(line: Line, pieces: AsyncIterator[bytes]) -> None:
    """Read no more from the network. If the whole body is here already, the connection is still good.

    Running the stream out also ends the generators within httpx, which closing the outermost would not.
    """
    line.deadline = -math.inf
    with contextlib.suppress(FetchError):
        async for _ in pieces:
            pass
        return
    line.close()
