"""Connections kept between requests: one for an origin, a bounded number, for a bounded time."""

import resource
from collections import OrderedDict

import trio

from crawler.fetch.dialer import Connection

IDLE_S = 15.0
MAX_IDLE = 4000


class Idle:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[float, Connection]] = OrderedDict()  # the oldest first
        self._most = min(MAX_IDLE, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
        self._any = trio.Event()

    def take(self, origin: str) -> Connection | None:
        kept = self._kept.pop(origin, None)
        return kept[1] if kept else None

    def keep(self, connection: Connection) -> None:
        if other := self.take(connection.origin):
            other.line.close()
        self._kept[connection.origin] = trio.current_time() + IDLE_S, connection
        self._any.set()
        if len(self._kept) > self._most:
            self._close_oldest()

    def shed(self) -> bool:
        """Close the older half, to free descriptors. False if there was nothing to close."""
        count = (len(self._kept) + 1) // 2
        for _ in range(count):
            self._close_oldest()
        return count > 0

    async def run(self) -> None:
        try:
            while True:
                await self._any.wait()
                await trio.sleep(IDLE_S / 10)
                now = trio.current_time()
                while self._kept and next(iter(self._kept.values()))[0] <= now:
                    self._close_oldest()
                if not self._kept:
                    self._any = trio.Event()
        finally:
            self._most = 0  # for fetches that end later
            while self._kept:
                self._close_oldest()

    def _close_oldest(self) -> None:
        self._kept.popitem(last=False)[1][1].line.close()
