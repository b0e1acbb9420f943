"""Hosts by the time they are ready. A host is here at most once, and taking it removes it."""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable

_READY = -math.inf
_SORTED_AT_ONCE = 500


class Schedule:
    def __init__(self, pool_of: Callable[[bytes], str]) -> None:
        self._pool_of = pool_of
        self._due: dict[bytes, float] = {}
        self._heap: list[tuple[float, int, bytes]] = []  # an entry that disagrees with _due is stale
        self._ready: defaultdict[str, deque[bytes]] = defaultdict(deque)
        self._order = itertools.count(1)
        self._sorted = False

    def offer(self, key: bytes, at: float) -> None:
        """Bring a host forward to `at`. Whoever takes it checks that it really is ready."""
        if at < self._due.get(key, math.inf):
            self._due[key] = at
            heapq.heappush(self._heap, (at, next(self._order), key))
            if len(self._heap) > 2 * len(self._due) + 1000:
                self._heap = [entry for entry in self._heap if self._due.get(entry[2]) == entry[0]]
                heapq.heapify(self._heap)

    def sort(self, now: float, is_warm: Callable[[bytes], bool]) -> None:
        """Hand the hosts that are due to their pools; warm ones, whose connections may be open, to the front."""
        for _ in range(_SORTED_AT_ONCE):
            if self.next_at() > now:
                return
            key = heapq.heappop(self._heap)[2]
            self._due[key], self._sorted = _READY, True
            queue = self._ready[self._pool_of(key)]
            queue.appendleft(key) if is_warm(key) else queue.append(key)

    def take(self, pool: str) -> bytes | None:
        if not (queue := self._ready.get(pool)):
            return None
        key = queue.popleft()
        del self._due[key]
        return key

    def regroup(self) -> None:
        """The pools have changed."""
        for queue in self._ready.values():
            for key in queue:
                del self._due[key]
                self.offer(key, 0)
        self._ready.clear()

    def next_at(self) -> float:
        """When the first host that is not yet with a pool is due."""
        heap = self._heap
        while heap and self._due.get(heap[0][2]) != heap[0][0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def newly_ready(self) -> bool:
        """Whether hosts that were handed to pools since the last call still wait there."""
        was, self._sorted = self._sorted, False
        return was and self.has_ready()

    def has_ready(self, pool: str | None = None) -> bool:
        return any(self._ready.values()) if pool is None else bool(self._ready.get(pool))
