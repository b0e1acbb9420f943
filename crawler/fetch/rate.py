"""A limit on the bytes a second that all the connections of a fetcher read. Readers take turns, in order."""

import socket

import trio

SLICE_S = 0.1  # one turn reads this much of the rate, so a new rate applies within about this time


class Rate:
    def __init__(self) -> None:
        self.bytes_per_s: float | None = None
        self._turn = trio.Lock()
        self._paid_at = 0.0

    async def read(self, sock: socket.socket, most: int) -> tuple[bytes, float]:
        """Bytes from a readable socket, and the seconds spent in the queue behind other readers."""
        asked = trio.current_time()
        async with self._turn:
            queued_s = trio.current_time() - asked
            await trio.sleep_until(self._paid_at)
            if self.bytes_per_s is None:
                return sock.recv(most), queued_s
            rate = max(self.bytes_per_s, 1)
            data = sock.recv(int(min(most, rate * SLICE_S + 1)))
            self._paid_at = max(self._paid_at, trio.current_time() - SLICE_S) + len(data) / rate
            return data, queued_s
