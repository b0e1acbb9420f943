"""Opens connections. The only code that does, and only to addresses that the guard has passed."""

import socket
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import httpx
import trio

from crawler.base.capture import Fault
from crawler.base.settings import CrawlSettings
from crawler.base.urls import split_origin
from crawler.fetch.failures import NO_DESCRIPTORS, TIMED_OUT, FetchError, unreachable
from crawler.fetch.guard import Guard
from crawler.fetch.http1 import Http1Transport
from crawler.fetch.line import Line, connect
from crawler.fetch.names import Names, preferring
from crawler.fetch.proxy import Proxy
from crawler.fetch.rate import Rate
from crawler.fetch.tls import Layer, Trust

CONNECT_S = 10.0  # for the socket, and as much again for a tunnel and for the TLS handshake
STAGGER_S = 0.25
MAX_ADDRESSES = 6
HANDSHAKES_AT_ONCE = 32
_TOO_SLOW = "connecting timed out"


@dataclass(slots=True)
class Connection:
    origin: str
    address: str
    line: Line
    transport: httpx.AsyncBaseTransport
    http2: bool


class Dialer:
    def __init__(self, settings: CrawlSettings, opened: Collection[tuple[str, int]], rate: Rate) -> None:
        self._settings, self._rate = settings, rate
        self._names, self._guard = Names(), Guard(settings.allow_net, opened)
        self._trust = Trust(settings.ca_file)
        self._proxy = Proxy(settings.proxy) if settings.proxy else None
        self._connect_s = min(CONNECT_S, settings.timeout)
        self._handshakes = trio.Semaphore(HANDSHAKES_AT_ONCE)

    async def addresses(self, origin: str) -> list[str]:
        _, host, port = split_origin(origin)
        return self._guard.allowed(host, port, await self._names.addresses(host))

    async def dial(self, origin: str, preferred: str) -> Connection:
        scheme, host, port = split_origin(origin)
        addresses = _alternating(preferring(preferred, await self.addresses(origin)))
        if self._proxy:
            line, address = await self._through(self._proxy, addresses, port)
        else:
            line, address = await self._open(addresses, port)
        self._names.prefer(host, address)
        try:
            http2 = scheme == "https" and await self._secure(line, host) == "h2"
            return Connection(origin, address, line, self._transport(line, http2), http2)
        except BaseException as error:
            line.close()
            if isinstance(error, OSError):  # from reading certificates or modules for the first time
                raise unreachable(error, "this machine") from None
            raise

    def _transport(self, line: Line, http2: bool) -> httpx.AsyncBaseTransport:
        if not http2 and self._settings.transport == "fast":
            return Http1Transport(line)
        from crawler.fetch.stock import StockTransport

        return StockTransport(line, http2)

    async def _secure(self, line: Line, host: str) -> str | None:
        """Start TLS, and give the protocol that the server chose."""
        context = self._trust.http2 if self._settings.http2 else self._trust.http1
        line.deadline = trio.current_time() + self._connect_s
        try:
            await line.start_tls(layer := Layer(context, host), self._handshakes)
        except FetchError as error:
            if error.failure.fault is not Fault.BROKEN:
                raise
            reason = _TOO_SLOW if error.failure.reason == TIMED_OUT else "no connection"
            raise FetchError(Fault.UNREACHABLE, reason, "the TLS handshake did not finish") from None
        return layer.state.selected_alpn_protocol()

    async def _open(self, addresses: Sequence[str], port: int) -> tuple[Line, str]:
        with trio.move_on_after(self._connect_s):
            try:
                if len(addresses) == 1:
                    return Line(await connect(addresses[0], port), self._rate), addresses[0]
                sock, address = await _race(addresses, port)
                return Line(sock, self._rate), address
            except OSError as error:
                raise unreachable(error, f"{addresses[0]} port {port}") from None
        raise FetchError(Fault.UNREACHABLE, _TOO_SLOW, f"{addresses[0]} port {port}")

    async def _through(self, proxy: Proxy, addresses: Sequence[str], port: int) -> tuple[Line, str]:
        for address in addresses[:-1]:
            line = await self._to_proxy(proxy)
            try:
                return await self._tunnel(proxy, line, address, port), address
            except FetchError:
                continue
        return await self._tunnel(proxy, await self._to_proxy(proxy), addresses[-1], port), addresses[-1]

    async def _to_proxy(self, proxy: Proxy) -> Line:
        """The operator chose the proxy, so the guard does not judge its address."""
        try:
            return (await self._open(_alternating(await self._names.addresses(proxy.host)), proxy.port))[0]
        except FetchError as error:
            raise error if error.failure.reason == NO_DESCRIPTORS else _proxy_trouble(error) from None

    async def _tunnel(self, proxy: Proxy, line: Line, address: str, port: int) -> Line:
        line.deadline = trio.current_time() + self._connect_s
        try:
            if proxy.scheme == "https":
                await line.start_tls(Layer(self._trust.http1, proxy.host), self._handshakes)
            await proxy.tunnel(line, address, port)
        except BaseException as error:
            line.close()
            if isinstance(error, OSError):
                raise unreachable(error, "this machine") from None
            if isinstance(error, FetchError) and error.failure.reason == TIMED_OUT:
                raise FetchError(Fault.UNREACHABLE, _TOO_SLOW, f"{address} port {port}, by the proxy") from None
            if isinstance(error, FetchError) and error.failure.fault is not Fault.UNREACHABLE:
                raise _proxy_trouble(error) from None
            raise
        return line


def _proxy_trouble(error: FetchError) -> FetchError:
    """Whatever is wrong with the proxy, it is no lasting fault of the site."""
    detail = ": ".join(filter(None, (error.failure.reason, error.failure.detail)))
    return FetchError(Fault.UNREACHABLE, "proxy unreachable", detail)


def _alternating(addresses: Sequence[str]) -> list[str]:
    """The first few, with one of the other family second, since a whole family is often out of reach (RFC 8305)."""
    other = [address for address in addresses if (":" in address) != (":" in addresses[0])]
    return list(dict.fromkeys([addresses[0], *other[:1], *addresses]))[:MAX_ADDRESSES]


async def _race(addresses: Sequence[str], port: int) -> tuple[socket.socket, str]:
    """The first address to answer. Each is tried when the one before has failed, or has had a head start."""
    winners: list[tuple[socket.socket, str]] = []
    errors: list[OSError] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        try:
            winners.append((await connect(address, port), address))
            nursery.cancel_scope.cancel()
        except OSError as error:
            errors.append(error)
            failed.set()

    try:
        async with trio.open_nursery() as nursery:
            for address in addresses:
                nursery.start_soon(attempt, address, failed := trio.Event())
                with trio.move_on_after(STAGGER_S):
                    await failed.wait()
        if not winners:
            raise errors[0]
        return winners.pop(0)
    finally:
        for sock, _ in winners:
            sock.close()
