"""httpx's stock transport, on one Line that is already open: it can reach no address that the guard did not pass.

It speaks HTTP/2, and HTTP/1.1 when `transport = "httpx"`. h11 refuses heads that browsers accept, so it is shown only
a head's status and framing.
"""

import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

import httpcore
import httpx

from crawler.base.capture import Fault
from crawler.fetch.failures import DISCONNECTED, FetchError
from crawler.fetch.head import Head, parse_head, read_head
from crawler.fetch.line import Line

_UNUSED_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the line has done its own TLS


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except FetchError:
        raise
    except Exception as error:  # h2 and hpack raise their own kinds through httpx
        # Only the kind is told: the text may quote a header, and so a credential.
        raise FetchError(Fault.BROKEN, DISCONNECTED, type(error).__name__) from None


class StockTransport(httpx.AsyncHTTPTransport):
    def __init__(self, line: Line, http2: bool) -> None:
        self._http2, self._network = http2, _Network(line, http2)
        # The base class does only this, but has no argument for the backend.
        self._pool = httpcore.AsyncConnectionPool(
            _UNUSED_CONTEXT, http1=not http2, http2=http2, network_backend=self._network
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._network.head = None
        with _translated():
            response = await super().handle_async_request(request)
        head = _as_http1(response) if self._http2 else self._network.head
        if head is None:
            raise FetchError(Fault.BROKEN, DISCONNECTED, "a response that was not asked for")
        return httpx.Response(head.status, stream=_Stream(response), extensions={"head": head})


def _as_http1(response: httpx.Response) -> Head:
    lines = [f"HTTP/1.1 {response.status_code} {response.reason_phrase}"]
    lines += (b" ".join(b": ".join(field).splitlines()).decode("latin-1") for field in response.headers.raw)
    return parse_head("\n".join(lines))


class _Stream(httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _translated():
            async for piece in self._response.aiter_raw():
                yield piece


class _Network(httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    def __init__(self, line: Line, http2: bool) -> None:
        self._line, self._http2, self._given = line, http2, False
        self.head: Head | None = None

    async def connect_tcp(self, *_: Any, **__: Any) -> Self:
        if self._given:
            raise FetchError(Fault.BROKEN, DISCONNECTED)
        self._given = True
        return self

    async def start_tls(self, *_: Any, **__: Any) -> Self:
        return self

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        await self._line.send(buffer)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._http2 or self.head:
            return await self._line.receive()
        head, rest = await read_head(self._line)
        self.head = head
        lines = [b"HTTP/1.1 %d " % head.status]
        if head.chunked:
            lines.append(b"Transfer-Encoding: chunked")
        elif head.length is not None:
            lines.append(b"Content-Length: %d" % head.length)
        if not head.keep_alive:
            lines.append(b"Connection: close")
        return b"\r\n".join([*lines, b"", rest])

    async def aclose(self) -> None:
        self._line.close()
