"""The pools that are alive: those that called lately and have not said that they are leaving."""

from collections.abc import Callable

SILENCE_S = 6


class Pools:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._seen: dict[str, float] = {}
        self._left: dict[str, float] = {}  # a call of theirs may still be on its way
        self.names: list[str] = []

    def see(self, pool: str, now: float) -> bool:
        if pool in self._left:
            return False
        self._seen[pool] = now
        self._update()
        return True

    def leave(self, pool: str, now: float) -> None:
        self._left[pool] = now
        self._seen.pop(pool, None)
        self._update()

    def expire(self, now: float) -> None:
        self._seen = {pool: at for pool, at in self._seen.items() if now - at < SILENCE_S}
        self._left = {pool: at for pool, at in self._left.items() if now - at < 60}
        self._update()

    def _update(self) -> None:
        if len(self._seen) != len(self.names):
            self.names = sorted(self._seen)
            self._changed()
