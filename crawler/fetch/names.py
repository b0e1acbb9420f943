"""Host names to addresses, as the system resolves them. Only the resolver's own "no such name" is lasting."""

import os
import socket
from collections import OrderedDict

import trio

from crawler.base.capture import Fault
from crawler.fetch.failures import FetchError, unreachable

MAX_NAMES = 50_000
MAX_LOOKUPS = 64
LOOKUP_S = 20.0
KEEP_S = 600.0
KEEP_MISSING_S = 30.0


def _look_up(name: bytes) -> tuple[str, ...]:
    """The name's addresses in the system's order of preference; none if it does not exist."""
    try:
        return tuple(dict.fromkeys(str(row[4][0]) for row in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)))
    except OSError as error:
        # With no descriptor to ask with, glibc may give any error, even "no such name". Then this raises the true one.
        for end in os.pipe():
            os.close(end)
        if error.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
            return ()
        raise


def _literal(host: str) -> str:
    if host.startswith("["):
        return host[1:-1]
    try:
        socket.inet_pton(socket.AF_INET, host)
    except OSError:
        return ""
    return host


class Names:
    def __init__(self) -> None:
        self._known: OrderedDict[str, tuple[float, tuple[str, ...]]] = OrderedDict()
        # A lookup's time starts with its turn. One that timed out gives up its turn, but its thread runs on.
        self._turns = trio.Semaphore(MAX_LOOKUPS)
        self._threads = trio.CapacityLimiter(2 * MAX_LOOKUPS)

    async def addresses(self, host: str) -> tuple[str, ...]:
        if literal := _literal(host):
            return (literal,)
        until, addresses = self._known.get(host, (0.0, ()))
        if until <= trio.current_time():
            addresses = await self._ask(host)
            self._known[host] = trio.current_time() + (KEEP_S if addresses else KEEP_MISSING_S), addresses
            self._known.move_to_end(host)
            if len(self._known) > MAX_NAMES:
                self._known.popitem(last=False)
        if not addresses:
            raise FetchError(Fault.NO_NAME, "no such name", host)
        return addresses

    def prefer(self, host: str, address: str) -> None:
        """Put first the address that answered."""
        until, addresses = self._known.get(host, (0.0, ()))
        if address in addresses[1:]:
            self._known[host] = until, preferring(address, addresses)

    async def _ask(self, host: str) -> tuple[str, ...]:
        async with self._turns:
            try:
                with trio.fail_after(LOOKUP_S):
                    # As bytes, because Python's idna codec refuses names that browsers accept.
                    return await trio.to_thread.run_sync(
                        _look_up, host.encode(), abandon_on_cancel=True, limiter=self._threads
                    )
            except (socket.gaierror, trio.TooSlowError, RuntimeError):  # the last: no thread could be started
                raise FetchError(Fault.UNREACHABLE, "no answer from the resolver", host) from None
            except OSError as error:
                raise unreachable(error, "the resolver") from None


def preferring(address: str, addresses: tuple[str, ...] | list[str]) -> tuple[str, ...]:
    return tuple(sorted(addresses, key=address.__ne__))
