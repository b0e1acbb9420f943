"""Our own httpx transport: HTTP/1.1 on one open Line. It closes the line if that cannot carry another request.

Both transports take the request's target from the `target` extension, since httpx.URL would spell it anew, and give
the response's Head as the `head` extension.
"""

import re
from collections.abc import AsyncIterator

import httpx

from crawler.base.capture import Fault
from crawler.fetch.failures import BAD_FRAMING, DISCONNECTED, FetchError
from crawler.fetch.head import Head, read_head
from crawler.fetch.line import Line

MAX_CHUNK_LINE_BYTES = 2**14
_CHUNK_SIZE = re.compile(rb"[ \t\r\n]*(?:0[xX])?([0-9a-fA-F]{1,32})[ \t]*(?:;[^\n]*)?\r?\n")
_TRAILERS = re.compile(rb"(?:[^\r\n]+\r?\n)*\r?\n")


def request_head(target: bytes, fields: list[tuple[bytes, bytes]]) -> bytes:
    return b"GET %b HTTP/1.1\r\n%b\r\n\r\n" % (target, b"\r\n".join(map(b": ".join, fields)))


class Http1Transport(httpx.AsyncBaseTransport):
    def __init__(self, line: Line) -> None:
        self._line = line

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await self._line.send(request_head(request.extensions["target"], request.headers.raw))
        head, rest = await read_head(self._line)
        stream = (_Chunked if head.chunked else _Plain)(self._line, head, rest)
        return httpx.Response(head.status, stream=stream, extensions={"head": head})


class _Stream(httpx.AsyncByteStream):
    def __init__(self, line: Line, head: Head, rest: bytes) -> None:
        self._line, self._head, self._rest = line, head, rest

    async def _more(self) -> bytes:
        if data := await self._line.receive():
            return data
        raise FetchError(Fault.BROKEN, DISCONNECTED)

    def _end(self, clean: bool) -> None:
        if not (clean and self._head.keep_alive):
            self._line.close()


class _Plain(_Stream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        data, self._rest, left = self._rest, b"", self._head.length
        if left is None:
            yield data
            while data := await self._line.receive():
                yield data
            self._end(clean=False)
            return
        while len(data) < left:
            yield data
            left -= len(data)
            data = await self._more()
        yield data[:left]
        self._end(clean=len(data) == left)


class _Chunked(_Stream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        data, self._rest, left = self._rest, b"", 0
        while True:
            at, pieces = 0, []
            while at < len(data):
                if left:
                    pieces.append(piece := data[at : at + left])
                    at, left = at + len(piece), left - len(piece)
                elif size := _CHUNK_SIZE.match(data, at):
                    at, left = size.end(), int(size[1], 16)
                    if not left:
                        yield b"".join(pieces)
                        # The body is whole. Some servers never end the trailers, so those are not waited for.
                        self._end(clean=bool(_TRAILERS.fullmatch(data, at)))
                        return
                else:
                    break
            yield b"".join(pieces)
            data = data[at:]
            if len(data) > MAX_CHUNK_LINE_BYTES or b"\n" in data.lstrip():
                raise FetchError(Fault.BROKEN, BAD_FRAMING)
            data += await self._more()
