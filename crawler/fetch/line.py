"""One open connection, as bytes in and out, with its time limits. Every transport reads through it.

A read first lets the other tasks run. In a busy pool the bytes have come by then, which spares a timer and a wait.
"""

import errno
import math
import os
import socket
import ssl
from collections.abc import Awaitable, Callable

import trio
from trio.lowlevel import checkpoint, wait_readable, wait_writable

from crawler.base.capture import Fault
from crawler.fetch.failures import DISCONNECTED, TIMED_OUT, FetchError
from crawler.fetch.rate import Rate
from crawler.fetch.tls import Layer

SILENCE_S = 30.0
READ_BYTES = 2**18


async def connect(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    sock = socket.socket(family)
    try:
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if (code := sock.connect_ex((address.encode(), port))) == errno.EINPROGRESS:
            await wait_writable(sock)
            code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if code:
            raise OSError(code, os.strerror(code))
    except BaseException:
        sock.close()
        raise
    return sock


class Line:
    def __init__(self, sock: socket.socket, rate: Rate) -> None:
        self._sock, self._rate = sock, rate
        self._layers: list[Layer] = []
        self.deadline = math.inf  # on trio's clock; put off by the time spent queued behind other lines
        self.closed = False

    def close(self) -> None:
        self.closed = True
        self._sock.close()

    def is_quiet(self) -> bool:
        """Whether the other end has neither sent anything unread nor hung up."""
        try:
            self._sock.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    async def start_tls(self, layer: Layer, turns: trio.Semaphore) -> None:
        """The last message of the handshake stays behind, and leaves with the first request."""
        received = b""
        try:
            while True:
                asked = trio.current_time()
                async with turns:  # thousands of handshakes in one round of the scheduler would stall it for seconds
                    self.deadline += trio.current_time() - asked
                    if layer.shake(received):
                        break
                await self.send(layer.outgoing.read())
                if not (received := await self.receive()):
                    raise FetchError(Fault.BROKEN, DISCONNECTED, "closed during the TLS handshake")
        except ssl.SSLCertVerificationError as error:
            raise FetchError(Fault.REFUSED, "certificate refused", error.verify_message) from None
        except ssl.SSLError as error:
            raise FetchError(Fault.REFUSED, "TLS handshake failed", _cause(error)) from None
        self._layers.append(layer)

    async def send(self, data: bytes) -> None:
        try:
            for layer in reversed(self._layers):
                data = layer.seal(data)
            while data:
                try:
                    data = data[self._sock.send(data) :]
                except BlockingIOError:
                    await self._wait(wait_writable)
        except OSError as error:
            raise FetchError(Fault.BROKEN, DISCONNECTED, _cause(error)) from None

    async def receive(self) -> bytes:
        """Some bytes, or none at the end. As in browsers, TLS may end without notice."""
        layers = self._layers
        await checkpoint()
        hopeful = self._rate.bytes_per_s is None and trio.current_time() < self.deadline
        while not (layers and layers[-1].ended):
            try:
                if not hopeful:
                    await self._wait(wait_readable)
                hopeful = False
                if self._rate.bytes_per_s is None:
                    data = self._sock.recv(READ_BYTES)
                else:
                    data, queued_s = await self._rate.read(self._sock, READ_BYTES)
                    self.deadline += queued_s
                if not data:
                    break
                for layer in layers:
                    data = layer.open(data)
            except BlockingIOError:
                continue
            except OSError as error:
                raise FetchError(Fault.BROKEN, DISCONNECTED, _cause(error)) from None
            if data:
                return data
            if layers[-1].outgoing.pending:  # the server is renegotiating
                await self.send(b"")
        return b""

    async def _wait(self, ready: Callable[[socket.socket], Awaitable[None]]) -> None:
        silent_at = trio.current_time() + SILENCE_S
        with trio.CancelScope(deadline=min(self.deadline, silent_at)):
            return await ready(self._sock)
        detail = f"silent for {SILENCE_S:g} s" if silent_at < self.deadline else "longer than `timeout`"
        raise FetchError(Fault.BROKEN, TIMED_OUT, detail)


def _cause(error: OSError) -> str:
    return str(getattr(error, "reason", None) or error.strerror).replace("_", " ").lower()
