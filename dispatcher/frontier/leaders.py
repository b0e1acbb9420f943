"""The hosts with the highest count of something, in bounded memory."""

import heapq

LISTED = 1000


class Leaders:
    """A host that was crowded out comes back when its count next changes."""

    def __init__(self) -> None:
        self._counts: dict[bytes, int] = {}
        self._floor = 0

    def note(self, key: bytes, count: int) -> None:
        if count > self._floor or (count and (key in self._counts or len(self._counts) < 2 * LISTED)):
            self._counts[key] = count
            if len(self._counts) > 4 * LISTED:
                kept = heapq.nlargest(2 * LISTED, self._counts.items(), key=lambda item: item[1])
                self._counts, self._floor = dict(kept), kept[-1][1]
        else:
            self._counts.pop(key, None)

    def top(self) -> list[tuple[int, str]]:
        """(minus the count, host), in order."""
        return sorted((-count, key[16:].decode()) for key, count in self._counts.items())[:LISTED]
