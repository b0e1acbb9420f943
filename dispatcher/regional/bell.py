"""Waking the tasks that wait for something to change."""

import trio


class Bell:
    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()

    def ring(self) -> None:
        self._lot.unpark_all()

    async def wait(self, at_most_s: float) -> None:
        with trio.move_on_after(max(at_most_s, 0)):
            await self._lot.park()
